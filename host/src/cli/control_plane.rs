//! `oarlock control-plane`, a hidden subcommand that gives tests and demos a cluster.

use super::output;
use super::signal::stop_signal;
use crate::dev::control_plane::ControlPlane;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use tokio::process::Command;

/// Runs etcd and kube-apiserver on loopback: for as long as a command, or else until stdin closes.
#[derive(clap::Args)]
pub struct Args {
    /// Where their data, their logs and the kubeconfig go.
    folder: PathBuf,
    /// A command to run with KUBECONFIG set.
    #[arg(last = true)]
    command: Vec<OsString>,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let mut stop = std::pin::pin!(stop_signal()?);
    let plane = tokio::select! {
        plane = ControlPlane::start(&args.folder, None) => plane?,
        () = &mut stop => return Ok(ExitCode::FAILURE),
    };
    let result = match args.command.split_first() {
        Some((program, arguments)) => tokio::select! {
            result = run_command(program, arguments, &plane.kubeconfig) => result,
            () = stop => Ok(ExitCode::FAILURE),
        },
        None => tokio::select! {
            result = wait_for_end_of_stdin(&plane.kubeconfig) => result,
            () = stop => Ok(ExitCode::SUCCESS),
        },
    };
    plane.stop().await;
    result
}

async fn run_command(
    program: &OsStr,
    arguments: &[OsString],
    kubeconfig: &Path,
) -> Result<ExitCode> {
    let status = Command::new(program)
        .args(arguments)
        .env("KUBECONFIG", kubeconfig)
        .status()
        .await
        .with_context(|| format!("cannot run {}", program.display()))?;
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    Ok(code.map_or(ExitCode::FAILURE, ExitCode::from))
}

async fn wait_for_end_of_stdin(kubeconfig: &Path) -> Result<ExitCode> {
    output::print(format!("ready: KUBECONFIG={}\n", kubeconfig.display()))?;
    tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
    Ok(ExitCode::SUCCESS)
}
