use anyhow::{Context, Result};
use std::path::PathBuf;
use std::process::ExitCode;
use wit_component::ComponentEncoder;

/// Makes a component of a module that was built for wasm32-unknown-unknown.
#[derive(clap::Args)]
pub struct Args {
    /// What cargo built.
    module: PathBuf,
    /// Where to write the component.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let module = std::fs::read(&args.module).with_context(|| format!("cannot read {}", args.module.display()))?;
    let encode = || ComponentEncoder::default().validate(true).module(&module)?.encode();
    let component = encode().with_context(|| format!("cannot make a component of {}", args.module.display()))?;
    std::fs::write(&args.output, component).with_context(|| format!("cannot write {}", args.output.display()))?;
    Ok(ExitCode::SUCCESS)
}
