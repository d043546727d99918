use super::log;
use super::options::SandboxOptions;
use crate::capability::CAPABILITIES;
use crate::controller::{DescribeError, Guest, Revision};
use crate::rollout::{Renderer, fetch};
use anyhow::{Context, Result};
use oarlock_api::{self as api, Limits, LogLevel, documents};
use oarlock_contract::describe::{Description, Trigger, Watch};
use oarlock_contract::grants::Grants;
use oarlock_sandbox::{self as sandbox, World};
use oarlock_text::escape_controls;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Shows what a module watches and needs, or prints a Plugin document for it.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  oarlock inspect my.wasm --config config.yaml -o plugin > my.yaml"
)]
pub struct Args {
    /// The component.
    module: PathBuf,
    /// The plugin's configuration or its Plugin document, as YAML or JSON. Watches and needs may depend on it.
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// What to print.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    /// A summary.
    Text,
    /// The module's description.
    Json,
    /// A Plugin, to be saved beside the module, that grants exactly what it needs.
    Plugin,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(log::Format::Text, LogLevel::Warn);
    let guest = load(&args.module, args.config.as_deref(), &args.sandbox).await?;
    let config = serde_json::from_str(&guest.config)?;
    let facts = match describe(guest).await {
        Err(error @ DescribeError::Config(_)) if args.config.is_none() => {
            Err(error).context("pass --config FILE")?
        }
        facts => facts?,
    };
    super::print(match args.output {
        Output::Text => facts
            .summary
            .iter()
            .map(|line| escape_controls(line) + "\n")
            .collect(),
        Output::Json => format!("{:#}\n", facts.description),
        Output::Plugin => document(&facts.name, &args.module, &config, facts.needs)?,
    })
}

pub async fn load(module: &Path, config: Option<&Path>, options: &SandboxOptions) -> Result<Guest> {
    let config = config
        .map(documents::read_config)
        .transpose()?
        .unwrap_or_default();
    let wasm = fetch::read_module(module).await?;
    let digest = sandbox::digest(&wasm);
    let program =
        super::progress::during("Compiling the module", options.start()?.load(wasm, &digest)).await;
    let program = program.with_context(|| module.display().to_string())?;
    Ok(Guest::new(program, &digest, &config))
}

/// What a module of either world says about itself.
struct Facts {
    name: String,
    description: Value,
    summary: Vec<String>,
    needs: Grants,
}

async fn describe(guest: Guest) -> Result<Facts, DescribeError> {
    if guest.program.world == World::Controller {
        let description = Revision::describe(guest, &Limits::default())
            .await?
            .description;
        let (json, summary) = (json!(description), summary(&description));
        return Ok(Facts {
            name: description.name,
            description: json,
            summary,
            needs: description.needs,
        });
    }
    let description = Renderer::describe(guest, Limits::default())
        .await?
        .description;
    let summary = vec![
        format!("{} {}", description.name, description.version),
        String::new(),
        format!("Renders {}", description.format),
        String::new(),
        "Warning: A renderer sees the keys in its input, and decides what a machine runs at boot."
            .into(),
    ];
    Ok(Facts {
        description: json!(description),
        name: description.name,
        summary,
        needs: Grants::default(),
    })
}

fn summary(description: &Description) -> Vec<String> {
    let mut lines = vec![
        format!("{} {}", description.name, description.version),
        String::new(),
    ];
    lines.push(format!(
        "Reconciles {}",
        describe_watch(&description.primary)
    ));
    lines.extend(
        description
            .resync_ms
            .map(|period| format!("Resyncs every {} s", period / 1000)),
    );
    lines.extend(
        description
            .watches
            .iter()
            .map(|watch| format!("Watches {}", describe_watch(watch))),
    );
    lines.extend([String::new(), "Needs:".into()]);
    lines.extend(
        serde_saphyr::to_string(&description.needs)
            .unwrap_or_default()
            .lines()
            .map(|line| format!("  {line}")),
    );
    lines.extend(
        CAPABILITIES
            .warnings(&description.needs)
            .into_iter()
            .flat_map(|warning| [String::new(), format!("Warning: {warning}")]),
    );
    lines
}

fn describe_watch(watch: &Watch) -> String {
    let trigger = watch.trigger.as_ref().map(|trigger| match trigger {
        Trigger::Owner { .. } => "by owner".into(),
        Trigger::Label { key } => format!("by the label {key}"),
        Trigger::Index { path } => format!("by the index {path}"),
        Trigger::Map {} => "through map".into(),
    });
    let parts = [
        Some(format!("{} ({})", watch.plural, watch.api_version)),
        watch
            .namespace
            .as_ref()
            .map(|namespace| format!("in {namespace}")),
        watch
            .label_selector
            .as_ref()
            .map(|selector| format!("with labels {selector}")),
        watch
            .field_selector
            .as_ref()
            .map(|selector| format!("with fields {selector}")),
        watch.metadata_only.then(|| "metadata only".into()),
        trigger,
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn document(
    name: &str,
    module: &Path,
    config: &Map<String, Value>,
    mut grants: Grants,
) -> Result<String> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Document<'a> {
        api_version: &'a str,
        kind: &'a str,
        metadata: Value,
        spec: Spec<'a>,
    }
    #[derive(Serialize)]
    struct Spec<'a> {
        module: Value,
        config: &'a Map<String, Value>,
        grants: Grants,
    }
    let comments: String = CAPABILITIES
        .warnings(&grants)
        .iter()
        .map(|warning| format!("# {warning}\n"))
        .collect();
    let Grants {
        kube,
        pki,
        etcd,
        http,
        render,
    } = &mut grants;
    kube.iter_mut().for_each(|rule| rule.optional = false);
    pki.iter_mut().for_each(|rule| rule.optional = false);
    etcd.iter_mut().for_each(|rule| rule.optional = false);
    http.iter_mut().for_each(|rule| rule.optional = false);
    render.iter_mut().for_each(|rule| rule.optional = false);
    let name = name
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let spec = Spec {
        module: json!({"file": module.file_name().map(|name| name.to_string_lossy())}),
        config,
        grants,
    };
    let document = Document {
        api_version: api::API_VERSION,
        kind: api::KIND,
        metadata: json!({"name": name.trim_matches('-')}),
        spec,
    };
    Ok(super::yaml(&document)?.replacen("---\n", &format!("---\n{comments}"), 1))
}
