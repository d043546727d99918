//! A running `oarlock run`.

use super::{
    Cluster, Folder, Line, Log, Value, dist, eventually, json, line, merge, name_of, text,
};
use rustix::process::{Pid, Signal, kill_process};
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const TAIL_LINES: usize = 60;

/// A subcommand that compiles modules. All tests share one compile cache.
pub fn oarlock(subcommand: &str) -> Command {
    let mut command = Command::new(dist("oarlock"));
    command.args([
        subcommand,
        "--cache-dir",
        concat!(env!("CARGO_TARGET_TMPDIR"), "/compile-cache"),
    ]);
    command.env_remove("RUST_LOG").stdin(Stdio::null());
    command
}

/// Runs a command that must succeed.
pub fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// The Plugin that `oarlock inspect` prints for a module, which grants just what it needs.
pub fn printed_plugin(module: &Path, config: Value) -> Value {
    let folder = Folder::with(&[]);
    let config = folder.write("config.json", config.to_string());
    let document = stdout_of(
        oarlock("inspect")
            .arg(module)
            .args(["-o", "plugin", "--config"])
            .arg(config),
    );
    merge(
        serde_saphyr::from_str(&document).unwrap(),
        json!({"spec": {"module": {"file": module}}}),
    )
}

/// Dropping it kills the process. If the test is failing, that prints the end of the log.
pub struct Host {
    /// What the host follows: write here to add, swap and remove plugins.
    pub folder: Folder,
    /// JSON lines, at the debug level.
    pub log: Log,
    process: Child,
}

impl Host {
    /// Starts a host and waits until all these Plugins run.
    pub async fn start(cluster: &Cluster, plugins: &[&Value]) -> Self {
        let host = Self::spawn(cluster.kubeconfig(), Folder::with(plugins));
        for plugin in plugins {
            host.log
                .wait_for(&line("revision is running").plugin(name_of(plugin)))
                .await;
        }
        host
    }

    /// Starts a host and does not wait.
    pub fn spawn(kubeconfig: &Path, folder: Folder) -> Self {
        Self::spawn_with(kubeconfig, folder, [""; 0])
    }

    /// The same, with more flags.
    pub fn spawn_with(
        kubeconfig: &Path,
        folder: Folder,
        flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Self {
        Self::spawn_command(Self::command(kubeconfig, &folder).args(flags), folder)
    }

    /// The command line that [`Self::spawn`] runs.
    pub fn command(kubeconfig: &Path, folder: &Folder) -> Command {
        let mut command = oarlock("run");
        command
            .arg("-f")
            .arg(folder.path())
            .arg("--kubeconfig")
            .arg(kubeconfig);
        command.args(["--log-format", "json", "--log-level", "debug"]);
        command
    }

    /// Starts a host with a command line of the test's own.
    pub fn spawn_command(command: &mut Command, folder: Folder) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        Self {
            folder,
            log: Log::follow(process.stderr.take().unwrap()),
            process,
        }
    }

    /// Adds or replaces a Plugin, and waits for the line that says that its new revision runs.
    pub async fn swap(&self, plugin: &Value) -> Value {
        let log = self.log.after_now();
        self.folder.put(plugin);
        log.wait_for(&line("revision is running").plugin(name_of(plugin)))
            .await
    }

    /// The status and body that the `probes` or `metrics` server gives.
    pub async fn get(&self, server: &str, path: &str) -> (u16, String) {
        let serving = self.log.wait_for(&line(&format!("serving {server}"))).await;
        let mut stream = TcpStream::connect(text(&serving["address"])).await.unwrap();
        stream
            .write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes())
            .await
            .unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        (
            head.split(' ').nth(1).unwrap().parse().unwrap(),
            body.to_owned(),
        )
    }

    /// The text of `/metrics`, once it has all these lines.
    pub async fn metrics_with(&self, lines: &[&str]) -> String {
        eventually(async || {
            let (status, body) = self.get("metrics", "/metrics").await;
            assert_eq!(status, 200, "{body}");
            match lines
                .iter()
                .find(|wanted| !body.lines().any(|line| line == **wanted))
            {
                Some(missing) => Err(format!("{missing} is not in:\n{body}")),
                None => Ok(body),
            }
        })
        .await
    }

    /// No call was denied, no reconcile failed, and the API server forbade nothing.
    pub fn assert_no_failures(&self) {
        self.assert_nothing_was_forbidden();
        for message in ["call denied", "reconcile failed"] {
            assert_eq!(self.log.all(&line(message)), [Value::Null; 0]);
        }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// Sends SIGTERM.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    /// Waits until the process has exited and its log is complete.
    pub async fn exit_status(&mut self) -> ExitStatus {
        eventually(async || {
            let status = self
                .process
                .try_wait()
                .unwrap()
                .filter(|_| self.log.has_ended());
            status.ok_or_else(|| "the host still runs".to_owned())
        })
        .await
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _already_exited = self.process.kill().and_then(|()| self.process.wait());
        if std::thread::panicking() {
            let lines = self.log.all(&Line::default());
            eprintln!("The host's log ends:");
            for line in &lines[lines.len().saturating_sub(TAIL_LINES)..] {
                eprintln!("{:.1000}", line.to_string());
            }
        }
    }
}
