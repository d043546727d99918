//! A running `oarlock control-plane`.

use super::dist;
use std::io::{BufRead, BufReader, read_to_string};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

/// Statics are never dropped, so a shell removes the folder once the closing of stdin has ended the servers.
const SCRIPT: &str = r#""$1" control-plane "$2" 2>"$2/stderr" || (cat "$2/stderr" >&2); [ -e "$2/keep" ] || rm -rf "$2""#;

pub struct ControlPlane {
    pub kubeconfig: PathBuf,
    shell: Child,
}

impl ControlPlane {
    pub fn start() -> Self {
        Self::start_in(
            tempfile::Builder::new()
                .prefix("oarlock-control-plane-")
                .tempdir()
                .unwrap()
                .keep(),
        )
    }

    /// Kills etcd and the API server, and starts them again with the same data and ports.
    pub fn restart(self) -> Self {
        let folder = self.kubeconfig.parent().unwrap().to_owned();
        std::fs::write(folder.join("keep"), "").unwrap();
        drop(self);
        std::fs::remove_file(folder.join("keep")).unwrap();
        Self::start_in(folder)
    }

    fn start_in(folder: PathBuf) -> Self {
        let mut shell = Command::new("sh")
            .args(["-c", SCRIPT, "sh"])
            .args([&dist("oarlock"), &folder])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            // Ctrl-C must not end the shell before it has cleaned up.
            .process_group(0)
            .spawn()
            .unwrap();
        let mut ready = String::new();
        BufReader::new(shell.stdout.as_mut().unwrap())
            .read_line(&mut ready)
            .unwrap();
        assert!(
            !ready.is_empty(),
            "the control plane did not start: {:?}",
            shell.stderr.take().map(read_to_string)
        );
        Self {
            kubeconfig: folder.join("kubeconfig"),
            shell,
        }
    }
}

impl Drop for ControlPlane {
    fn drop(&mut self) {
        // Waiting closes stdin first.
        self.shell.wait().unwrap();
    }
}
