//! A program that runs beside a test.

use std::process::{Child, Command, Stdio};
use tempfile::NamedTempFile;

/// Dropping it kills the process.
pub struct Daemon {
    process: Child,
    log: NamedTempFile,
}

impl Daemon {
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        command.stdin(Stdio::null()).stdout(Stdio::null());
        let process = command.stderr(log.reopen().unwrap()).spawn();
        let process = process.unwrap_or_else(|error| {
            panic!("cannot run {command:?}: {error}. Run the tests with `make test`")
        });
        Self { process, log }
    }

    /// What it has written to stderr so far.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _already_exited = self.process.kill().and_then(|()| self.process.wait());
    }
}
