//! `oarlock componentize`, a hidden subcommand for building plugins outside a project.

use crate::dev::toolchain::rust::componentize;
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// Makes a component of a module that was built for wasm32-wasip1.
#[derive(clap::Args)]
pub struct Args {
    /// What cargo built.
    module: PathBuf,
    /// Where to write the component.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    componentize(&args.module, &args.output)?;
    Ok(ExitCode::SUCCESS)
}
