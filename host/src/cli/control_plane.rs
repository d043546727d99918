use crate::dev::control_plane::ControlPlane;
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::path::PathBuf;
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
    let mut stop = std::pin::pin!(super::stop_signal()?);
    let plane = tokio::select! {
        plane = ControlPlane::start(&args.folder, None) => plane?,
        () = &mut stop => return Ok(ExitCode::FAILURE),
    };
    let work = async {
        let Some((program, arguments)) = args.command.split_first() else {
            super::print(format!(
                "ready: KUBECONFIG={}\n",
                plane.kubeconfig.display()
            ))?;
            tokio::io::copy(&mut tokio::io::stdin(), &mut tokio::io::sink()).await?;
            return Ok(ExitCode::SUCCESS);
        };
        let status = Command::new(program)
            .args(arguments)
            .env("KUBECONFIG", &plane.kubeconfig)
            .status()
            .await;
        let status = status.with_context(|| format!("cannot run {}", program.display()))?;
        Ok(ExitCode::from(
            status
                .code()
                .and_then(|code| u8::try_from(code).ok())
                .unwrap_or(1),
        ))
    };
    let result = tokio::select! {
        result = work => result,
        () = stop => Ok(if args.command.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }),
    };
    plane.stop().await;
    result
}
