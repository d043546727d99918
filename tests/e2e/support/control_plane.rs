//! A running `oarlock control-plane`.

use super::{audit, dist};
use std::fs;
use std::io::{BufRead, BufReader, read_to_string};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

/// Statics are never dropped, so a shell removes the folder once the closing of stdin has ended the
/// servers.
const SCRIPT: &str = r#"
"$1" control-plane "$2" 2>"$2/stderr" || (cat "$2/stderr" >&2)
[ -e "$2/keep" ] || rm -rf "$2"
"#;

/// Dropping it stops the servers.
pub struct ControlPlane {
    folder: PathBuf,
    shell: Child,
}

impl ControlPlane {
    pub fn start() -> Self {
        let folder = tempfile::TempDir::with_prefix("oarlock-control-plane-").unwrap();
        Self::start_in(folder.keep())
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// Kills etcd and the API server, and starts them again with the same data and ports.
    /// `meanwhile` is given their folder.
    pub fn restart(self, meanwhile: impl FnOnce(&Path)) -> Self {
        let folder = self.folder.clone();
        let marker = folder.join("keep");
        fs::write(&marker, "").unwrap();
        drop(self);
        fs::remove_file(&marker).unwrap();
        meanwhile(&folder);
        Self::start_in(folder)
    }

    fn start_in(folder: PathBuf) -> Self {
        let mut shell = Command::new("sh")
            .args(["-c", SCRIPT, "sh"])
            .args([&dist("oarlock"), &folder])
            .env("PATH", audit::enable(&folder))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Ctrl-C must not end the shell before it has cleaned up.
            .process_group(0)
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(shell.stdout.as_mut().unwrap());
        let mut ready = String::new();
        stdout.read_line(&mut ready).unwrap();
        assert!(
            !ready.is_empty(),
            "the control plane did not start: {:?}",
            shell.stderr.take().map(read_to_string)
        );
        Self { folder, shell }
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // Waiting closes stdin first.
        self.shell.wait().unwrap();
    }
}
