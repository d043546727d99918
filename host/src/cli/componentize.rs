//! `oarlock componentize`, a hidden subcommand for building plugins outside a project.

use crate::dev::crds;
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
    /// A file of CRDs for it to carry. Repeatable.
    #[arg(long, value_name = "FILE")]
    crds: Vec<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    componentize(&args.module, &args.output)?;
    crds::embed(&args.output, &args.crds, &Default::default())?;
    Ok(ExitCode::SUCCESS)
}
