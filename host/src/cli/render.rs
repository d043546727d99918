//! `oarlock render`: runs a renderer on one input.

use super::module::{Argument, Described, FinderOptions, Module};
use super::options::SandboxOptions;
use super::output;
use crate::log;
use anyhow::{Result, anyhow, bail, ensure};
use oarlock_api::{LogLevel, documents};
use oarlock_contract::errors::in_plain_words;
use oarlock_contract::render::RenderError;
use oarlock_sandbox::World;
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
    /// The renderer: a file, REGISTRY/REPOSITORY:TAG, or plugin/NAME.
    module: Argument,
    /// The input, as JSON or YAML.
    #[arg(long, value_name = "FILE")]
    input: PathBuf,
    /// The renderer's configuration or its Plugin document, as JSON or YAML, or plugin/NAME.
    #[arg(long, value_name = "FILE")]
    config: Option<Argument>,
    #[command(flatten)]
    finder: FinderOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(LogLevel::Debug);
    let finder = args.finder.finder();
    let module = finder.module(&args.module, args.config.as_ref()).await?;
    output::print(render(&module, &args.input, &args.sandbox).await?)?;
    Ok(ExitCode::SUCCESS)
}

/// What the renderer makes of the input file.
pub async fn render(module: &Module, path: &Path, sandbox: &SandboxOptions) -> Result<Vec<u8>> {
    let input = documents::read_one(path)?;
    let program = module.compile(&sandbox.start()?).await?;
    let is_controller = || anyhow!("{} is a controller, not a renderer", module.argument);
    // A controller would first complain of its configuration.
    ensure!(program.world == World::Renderer, is_controller());
    let Described::Renderer(renderer) = module.describe(program).await? else {
        return Err(is_controller());
    };
    let keeps_log = true;
    match renderer.render(input.to_string(), keeps_log).await? {
        Ok(output) => Ok(output),
        Err(refusal) => bail!("cannot render {}: {}", path.display(), explain(&refusal)),
    }
}

pub fn explain(refusal: &RenderError) -> String {
    let RenderError { code, path, .. } = refusal;
    let message = in_plain_words(&refusal.message);
    if path.is_empty() {
        format!("{code}: {message}")
    } else {
        format!("{code} at {path:?}: {message}")
    }
}
