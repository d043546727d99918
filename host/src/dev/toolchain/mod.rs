//! Builds a project's component: one recipe for each language.

mod python;
pub mod rust;
mod typescript;

use super::project::{Language, Project};
use super::scaffold;
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use std::fs::{File, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Command;

/// The module arrives by rename, since a host may be following it. A failure leaves the old one.
pub async fn build(project: &Project) -> Result<()> {
    let folder = project.generated("build");
    let lock = std::fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("lock")));
    let lock = lock.with_context(|| format!("cannot write in {}", folder.display()))?;
    // `build` and `dev` may run side by side.
    while let Err(TryLockError::WouldBlock) = lock.try_lock() {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    scaffold::vendor(project)?;
    let output = folder.join(format!("{}.wasm", project.name));
    match project.language {
        Language::Rust => rust::build(project, &output).await,
        Language::Python => python::build(project, &output).await,
        Language::Typescript => typescript::build(project, &output).await,
    }?;
    std::fs::rename(&output, project.module())
        .with_context(|| format!("cannot write {}", project.module().display()))
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?)
        .filter_map(|folder| std::path::absolute(folder.join(program)).ok())
        .find(|path| {
            path.metadata()
                .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
        })
}

fn require(program: &str, package: &str) -> Result<()> {
    ensure!(
        on_path(program).is_some(),
        "{program} is not on PATH: install {package}"
    );
    Ok(())
}

/// All that the tool prints goes to stderr, which keeps stdout for results.
pub async fn run(command: &mut Command) -> Result<()> {
    finish(command.stdout(std::io::stderr())).await.map(drop)
}

async fn output_of(command: &mut Command) -> Result<String> {
    finish(command.stdout(Stdio::piped())).await
}

async fn finish(command: &mut Command) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let child = command.stdin(Stdio::null()).process_group(0).spawn();
    let child = child.with_context(|| format!("cannot run {program}"))?;
    let mut group = Group(child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)));
    let output = child.wait_with_output().await?;
    group.0 = None;
    ensure!(
        output.status.success(),
        "{program} failed ({})",
        output.status
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Ends a tool, and all that it started, when a build is abandoned.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}
