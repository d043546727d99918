use super::log;
use super::options::{Output, SandboxOptions};
use super::progress::during;
use crate::capability::CAPABILITIES;
use crate::controller::{Guest, Revision};
use crate::dev::project::Project;
use crate::dev::toolchain;
use crate::rollout::{Renderer, fetch};
use anyhow::{Context, Result, bail};
use oarlock_api::{LogLevel, Plugin, documents};
use oarlock_contract::grants::Grants;
use oarlock_policy::Policy;
use oarlock_sandbox::{self as sandbox, World};
use oarlock_text::escape_controls;
use serde_json::json;
use std::path::PathBuf;
use std::process::ExitCode;

/// Builds a project's component, NAME.wasm, and checks plugin.yaml against it.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  oarlock build\n  oarlock build shouter -o json")]
pub struct Args {
    /// The project, or a folder in it.
    #[arg(default_value = ".")]
    folder: PathBuf,
    /// What to print.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(log::Format::Text, LogLevel::Warn);
    let project = Project::find(&args.folder)?;
    let stop = super::stop_signal()?;
    tokio::select! {
        result = build_and_check(&project, &args) => result,
        () = stop => bail!("the build was interrupted"),
    }
}

pub async fn build(project: &Project) -> Result<()> {
    during(
        format!("Building {}", project.name),
        toolchain::build(project),
    )
    .await
}

async fn build_and_check(project: &Project, args: &Args) -> Result<ExitCode> {
    build(project).await?;
    let wasm = fetch::read_module(&project.module()).await?;
    let (size, digest) = (wasm.len(), sandbox::digest(&wasm));
    let program = during(
        "Compiling the module",
        args.sandbox.start()?.load(wasm, &digest),
    )
    .await?;
    let plugin = own_plugin(project)?;
    let missing = missing_grants(Guest::new(program, &digest, &plugin.spec.config), plugin).await;
    let missing = missing.context("the module is built, but cannot run with plugin.yaml")?;
    if missing != Grants::default() {
        eprintln!("warning: the module needs more than plugin.yaml grants. Add to spec.grants:");
        serde_saphyr::to_string(&missing)?
            .lines()
            .for_each(|line| eprintln!("    {}", escape_controls(line)));
    }
    let module = project.module().display().to_string();
    super::print(match args.output {
        Output::Text => format!("Built {module} ({} KiB)\n", size.div_ceil(1024)),
        Output::Json => {
            format!(
                "{:#}\n",
                json!({"module": module, "sha256": digest, "size": size, "missingGrants": missing})
            )
        }
    })
}

/// The document may also hold the renderers that the plugin calls.
fn own_plugin(project: &Project) -> Result<Plugin> {
    let runs_it = |plugin: &Plugin| {
        plugin.name == project.name
            || plugin
                .spec
                .module
                .file
                .as_ref()
                .is_some_and(|file| project.folder.join(file) == project.module())
    };
    let plugin = documents::read_plugins(&project.document())?
        .into_iter()
        .find(runs_it);
    plugin.with_context(|| {
        format!(
            "no Plugin in plugin.yaml has `module: {{file: {}.wasm}}`",
            project.name
        )
    })
}

async fn missing_grants(guest: Guest, Plugin { spec, .. }: Plugin) -> Result<Grants> {
    if guest.program.world == World::Renderer {
        Renderer::describe(guest, spec.limits).await?;
        return Ok(Grants::default());
    }
    let needs = Revision::describe(guest, &spec.limits)
        .await?
        .description
        .needs;
    let policy = Policy {
        needs: CAPABILITIES.rules(needs, Vec::new())?.into(),
        grants: CAPABILITIES.rules(spec.grants, spec.namespaces)?.into(),
        subject: None,
    };
    Ok(CAPABILITIES.missing_grants(&policy))
}
