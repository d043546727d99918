//! `oarlock render`: runs a renderer on one input.

use super::options::SandboxOptions;
use super::{load, output};
use crate::log;
use crate::rollout::Renderer;
use anyhow::{Result, bail, ensure};
use oarlock_api::{Limits, LogLevel, documents};
use oarlock_sandbox::World;
use oarlock_text::escape_controls;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Runs a renderer with no cluster. Its output goes to stdout; its log and errors go to stderr in
/// full.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  oarlock render dist/plugins/cloud-config.wasm \
    --input plugins/etcdadm-input/samples/init.json"
)]
pub struct Args {
    /// The renderer.
    module: PathBuf,
    /// The input, as JSON or YAML.
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// The renderer's configuration or its Plugin document, as JSON or YAML.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(LogLevel::Debug);
    let config = args.config.as_deref();
    let rendered = render(&args.module, &args.input, config, &args.sandbox).await?;
    output::print(rendered)?;
    Ok(ExitCode::SUCCESS)
}

/// What the renderer makes of the input file.
pub async fn render(
    module: &Path,
    input: &Path,
    config: Option<&Path>,
    sandbox: &SandboxOptions,
) -> Result<Vec<u8>> {
    let input = Value::Object(documents::read_mapping(input)?);
    let guest = load::guest(module, config, sandbox).await?;
    ensure!(
        guest.program.world == World::Renderer,
        "{} is a controller, not a renderer",
        module.display()
    );
    let renderer = Renderer::describe(guest, Limits::default()).await?;
    let keeps_log = true;
    match renderer.render(input.to_string(), keeps_log).await? {
        Ok(output) => Ok(output),
        Err(error) => bail!(
            "{} at {:?}: {}",
            error.code,
            error.path,
            escape_controls(&error.message)
        ),
    }
}
