//! Runs the tools of a toolchain.

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use std::process::Stdio;
use tokio::process::{Child, Command};

/// Fails with what to install, unless the program is on PATH.
pub fn require(program: &str, package: &str) -> Result<()> {
    ensure!(
        which::which(program).is_ok(),
        "{program} is not on PATH: install {package}"
    );
    Ok(())
}

/// All that the tool prints goes to stderr, which keeps stdout for results.
pub async fn run(command: &mut Command) -> Result<()> {
    run_to_end(command.stdout(std::io::stderr())).await?;
    Ok(())
}

/// Runs the tool, and returns its stdout.
pub async fn output_of(command: &mut Command) -> Result<String> {
    run_to_end(command.stdout(Stdio::piped())).await
}

async fn run_to_end(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let child = command
        .stdin(Stdio::null())
        .process_group(0)
        .spawn()
        .with_context(|| format!("cannot run {program}"))?;
    let guard = KillGroupOnDrop::new(&child);
    let output = child.wait_with_output().await?;
    guard.disarm();
    ensure!(
        output.status.success(),
        "{program} failed ({})",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Ends a tool, and all that it started, when a build is abandoned.
struct KillGroupOnDrop {
    leader: Option<Pid>,
}

impl KillGroupOnDrop {
    fn new(child: &Child) -> Self {
        let id = child.id().and_then(|id| i32::try_from(id).ok());
        Self {
            leader: id.and_then(Pid::from_raw),
        }
    }

    /// Once the tool has been reaped, its id may belong to another process.
    fn disarm(mut self) {
        self.leader = None;
    }
}

impl Drop for KillGroupOnDrop {
    fn drop(&mut self) {
        if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
