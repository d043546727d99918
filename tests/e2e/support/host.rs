//! A running `oarlock run`.

use super::audit::AuditLog;
use super::roles::ServiceAccount;
use super::{Cluster, Folder, Line, Log, Value, ensure, eventually, line, name_of, oarlock, text};
use rustix::process::{Pid, Signal, kill_process};
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const TAIL_LINES: usize = 60;

/// Dropping it kills the process. If the test is failing, that prints the end of the log.
pub struct Host {
    /// What the host follows: write here to add, swap and remove plugins.
    pub folder: Folder,
    /// JSON lines, at the debug level.
    pub log: Log,
    process: Child,
    /// Only a host with roles of its own has one.
    audit_log: Option<AuditLog>,
}

impl Host {
    /// Starts a host and waits until all these Plugins run.
    pub async fn start(cluster: &Cluster, plugins: &[&Value]) -> Self {
        let host = Self::spawn(cluster.kubeconfig(), Folder::with(plugins));
        host.wait_until_running(plugins).await;
        host
    }

    /// As [`Self::start`], with only the roles of these Plugins. A swap does not change the roles.
    pub async fn start_with_roles(cluster: &Cluster, plugins: &[&Value]) -> Self {
        Self::start_with_roles_and_flags(cluster, plugins, &[]).await
    }

    /// The same, with more flags.
    pub async fn start_with_roles_and_flags(
        cluster: &Cluster,
        plugins: &[&Value],
        flags: &[String],
    ) -> Self {
        let folder = Folder::with(plugins);
        let account = ServiceAccount::for_plugins(cluster, &folder).await;
        let mut host = Self::spawn_with(&account.kubeconfig, folder, flags);
        host.audit_log = Some(account.audit_log);
        host.wait_until_running(plugins).await;
        host
    }

    async fn wait_until_running(&self, plugins: &[&Value]) {
        for plugin in plugins {
            let running = line("revision is running").plugin(name_of(plugin));
            self.log.wait_for(&running).await;
        }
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
            audit_log: None,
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
        let request = format!("GET {path} HTTP/1.0\r\n\r\n");
        stream.write_all(request.as_bytes()).await.unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).await.unwrap();
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        (status, body.to_owned())
    }

    /// The text of `/metrics`, once it has all these lines.
    pub async fn metrics_with(&self, lines: &[&str]) -> String {
        eventually(async || {
            let (status, body) = self.get("metrics", "/metrics").await;
            assert_eq!(status, 200, "{body}");
            for wanted in lines {
                if !body.lines().any(|line| line == *wanted) {
                    return Err(format!("{wanted} is not in:\n{body}"));
                }
            }
            Ok(body)
        })
        .await
    }

    pub fn audit_log(&self) -> &AuditLog {
        let audit_log = self.audit_log.as_ref();
        audit_log.expect("only a host with roles is audited")
    }

    /// What the API server has answered with 403, by its own record, each as `VERB URI`.
    pub fn forbidden_requests(&self) -> Vec<String> {
        self.audit_log().forbidden_requests()
    }

    /// This also finds a refusal that a plugin or the host got over, or whose text was withheld.
    #[track_caller]
    pub fn assert_nothing_was_forbidden(&self) {
        if self.audit_log.is_some() {
            let forbidden = self.forbidden_requests();
            assert!(
                forbidden.is_empty(),
                "the API server forbade {forbidden:#?}"
            );
        }
        // No role limits an administrator, but admission may still refuse one.
        assert!(
            !self.log.mentions("forbidden"),
            "the API server refused a request"
        );
    }

    /// For a test in which reconciles fail. The Events for that are in the chart's role for the host.
    pub fn assert_only_failure_events_were_forbidden(&self) {
        let mut forbidden = self.forbidden_requests();
        forbidden.retain(|request| !request.starts_with("create /apis/events.k8s.io/"));
        assert_eq!(forbidden, [""; 0]);
    }

    /// No host call was denied, no reconcile failed, and the API server forbade nothing.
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
            ensure(self.log.has_ended(), "the host's log is still open")?;
            let status = self.process.try_wait().unwrap();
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
