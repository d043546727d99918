//! `oarlock inspect`: prints what a module says about itself.

use super::options::SandboxOptions;
use super::{load, output};
use crate::capability::CAPABILITIES;
use crate::controller::{DescribeError, Guest, Revision};
use crate::log;
use crate::rollout::Renderer;
use anyhow::{Context, Result};
use oarlock_api::{self as api, Limits, LogLevel};
use oarlock_contract::describe::{Description, Trigger, Watch};
use oarlock_contract::grants::Grants;
use oarlock_sandbox::World;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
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
    /// The plugin's configuration or its Plugin document, as YAML or JSON. Watches and needs may
    /// depend on it.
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
    log::start(LogLevel::Warn);
    let guest = load::guest(&args.module, args.config.as_deref(), &args.sandbox).await?;
    let config = serde_json::from_str(&guest.config)?;
    let facts = match describe(guest).await {
        Ok(facts) => facts,
        Err(error @ DescribeError::Config(_)) if args.config.is_none() => {
            return Err(error).context("pass --config FILE");
        }
        Err(error) => return Err(error.into()),
    };
    match args.output {
        Output::Text => output::print_lines(&facts.summary)?,
        Output::Json => output::print_json(&facts.description)?,
        Output::Plugin => {
            output::print(document(&facts.name, &args.module, &config, facts.needs)?)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// What a module of either world says about itself.
struct Facts {
    name: String,
    description: Value,
    summary: Vec<String>,
    needs: Grants,
}

async fn describe(guest: Guest) -> Result<Facts, DescribeError> {
    match guest.program.world {
        World::Controller => describe_controller(guest).await,
        World::Renderer => describe_renderer(guest).await,
    }
}

async fn describe_controller(guest: Guest) -> Result<Facts, DescribeError> {
    let description = Revision::describe(guest, &Limits::default())
        .await?
        .description;
    Ok(Facts {
        description: json!(description),
        summary: controller_summary(&description),
        name: description.name,
        needs: description.needs,
    })
}

async fn describe_renderer(guest: Guest) -> Result<Facts, DescribeError> {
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

fn controller_summary(description: &Description) -> Vec<String> {
    let mut lines = vec![
        format!("{} {}", description.name, description.version),
        String::new(),
        format!("Reconciles {}", watch_summary(&description.primary)),
    ];
    if let Some(period) = description.resync_ms {
        lines.push(format!("Resyncs every {} s", period / 1000));
    }
    for watch in &description.watches {
        lines.push(format!("Watches {}", watch_summary(watch)));
    }

    lines.push(String::new());
    lines.push("Needs:".into());
    let needs = serde_saphyr::to_string(&description.needs).unwrap_or_default();
    for line in needs.lines() {
        lines.push(format!("  {line}"));
    }
    for warning in CAPABILITIES.warnings(&description.needs) {
        lines.push(String::new());
        lines.push(format!("Warning: {warning}"));
    }
    lines
}

fn watch_summary(watch: &Watch) -> String {
    let mut parts = vec![format!("{} ({})", watch.plural, watch.api_version)];
    if let Some(namespace) = &watch.namespace {
        parts.push(format!("in {namespace}"));
    }
    if let Some(selector) = &watch.label_selector {
        parts.push(format!("with labels {selector}"));
    }
    if let Some(selector) = &watch.field_selector {
        parts.push(format!("with fields {selector}"));
    }
    if watch.metadata_only {
        parts.push("metadata only".into());
    }
    if let Some(trigger) = &watch.trigger {
        parts.push(match trigger {
            Trigger::Owner { .. } => "by owner".into(),
            Trigger::Label { key } => format!("by the label {key}"),
            Trigger::Index { path } => format!("by the index {path}"),
            Trigger::Map {} => "through map".into(),
        });
    }
    parts.join(", ")
}

/// A Plugin document. Structs keep its fields in the order in which people write them.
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

/// A Plugin that grants exactly these needs, with the warnings about them as comments.
fn document(
    name: &str,
    module: &Path,
    config: &Map<String, Value>,
    needs: Grants,
) -> Result<String> {
    let mut text = String::from("---\n");
    for warning in CAPABILITIES.warnings(&needs) {
        text += &format!("# {warning}\n");
    }
    let name = name
        .to_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let file = module.file_name().map(|name| name.to_string_lossy());
    let document = Document {
        api_version: api::API_VERSION,
        kind: api::KIND,
        metadata: json!({"name": name.trim_matches('-')}),
        spec: Spec {
            module: json!({"file": file}),
            config,
            grants: as_grants(&needs)?,
        },
    };
    text += &serde_saphyr::to_string(&document)?;
    Ok(text)
}

/// Only a need can be optional. This goes through JSON so that it holds for every capability.
fn as_grants(needs: &Grants) -> serde_json::Result<Grants> {
    let mut lists: BTreeMap<String, Vec<Map<String, Value>>> =
        serde_json::from_value(json!(needs))?;
    for rule in lists.values_mut().flatten() {
        rule.remove("optional");
    }
    serde_json::from_value(json!(lists))
}
