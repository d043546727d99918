//! `oarlock inspect`: prints what a module says about itself.

use super::identity::{self, IdentityOptions};
use super::manifests::conversion;
use super::module::{Argument, Described, FinderOptions, Module};
use super::options::SandboxOptions;
use super::rbac::DEFAULT_NAMESPACE;
use super::{output, plugins, progress};
use crate::capability::CAPABILITIES;
use crate::crds::Crd;
use crate::log;
use anyhow::{Context, Result, ensure};
use oarlock_api::{self as api, LogLevel, Plugin};
use oarlock_contract::describe::{Controller, Description, Trigger, Watch};
use oarlock_contract::grants::Grants;
use oarlock_contract::render::RendererDescription;
use oarlock_contract::webhook::{AdmissionHook, Conversion, HookResource};
use oarlock_sandbox::Sandbox;
use oarlock_text::escape_controls;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::process::ExitCode;

pub const RENDERER_WARNING: &str =
    "A renderer sees the keys in its input, and decides what a machine runs at boot.";

/// Shows what a module watches and needs, or prints a Plugin document for it.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock inspect my.wasm --config config.yaml -o plugin > my.yaml\n  \
    oarlock inspect registry.example/team/my:1.0\n  oarlock inspect plugin/etcd-cluster"
)]
pub struct Args {
    /// A file, REGISTRY/REPOSITORY:TAG, or plugin/NAME for what a Plugin in the cluster runs.
    module: Argument,
    /// The plugin's configuration or its Plugin document, as YAML or JSON, or plugin/NAME. Watches
    /// and needs may depend on it.
    #[arg(long, value_name = "FILE")]
    config: Option<Argument>,
    /// What to print.
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,
    #[command(flatten)]
    identity: IdentityOptions,
    #[command(flatten)]
    finder: FinderOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    /// A summary.
    Text,
    /// The module's description.
    Json,
    /// A Plugin that grants exactly what it needs. Save it beside a module's file.
    Plugin,
    /// The CustomResourceDefinitions that it carries.
    Crds,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(LogLevel::Warn);
    ensure!(
        matches!(args.output, Output::Plugin) || !args.identity.is_given(),
        "--account and --tenant are for a document: add -o plugin"
    );
    let finder = args.finder.finder();
    let module = finder.module(&args.module, args.config.as_ref()).await?;
    let sandbox = args.sandbox.start_to_describe(&module.wasm)?;
    let mut crds = match args.output {
        Output::Text | Output::Crds => {
            progress::during("Reading the CRDs", module.crds(&sandbox)).await?
        }
        Output::Json | Output::Plugin => Vec::new(),
    };
    if let Output::Crds = args.output {
        set_conversions(&mut crds, &module, &sandbox).await?;
        return print_crds(&crds);
    }
    let program = module.compile(&sandbox).await?;
    let described = module.describe(program).await?;
    match (args.output, &described) {
        (Output::Text, Described::Controller(description)) => {
            let mut lines = controller_summary(description);
            lines.extend(crds_summary(&crds, &description.needs));
            if let Some(plugin) = &module.plugin {
                lines.extend(grants_summary(description, plugin)?);
            }
            output::print_lines(&lines)?
        }
        (Output::Text, Described::Renderer(renderer)) => {
            let mut lines = renderer_summary(&renderer.description);
            lines.extend(crds_summary(&crds, &Grants::default()));
            output::print_lines(&lines)?
        }
        (Output::Json, Described::Controller(description)) => {
            output::print_json(&json!(description))?
        }
        (Output::Json, Described::Renderer(renderer)) => {
            output::print_json(&json!(renderer.description))?
        }
        (Output::Plugin | Output::Crds, _) => {
            let mut plugin = module.plugin_for(&described)?;
            args.identity.apply(&mut plugin, DEFAULT_NAMESPACE)?;
            output::print(document(&plugin)?)?
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn renderer_summary(description: &RendererDescription) -> Vec<String> {
    vec![
        format!("{} {}", description.name, description.version),
        String::new(),
        format!("Renders {}", description.format),
        String::new(),
        format!("Warning: {RENDERER_WARNING}"),
    ]
}

fn controller_summary(description: &Description) -> Vec<String> {
    let mut lines = vec![
        format!("{} {}", description.name, description.version),
        String::new(),
    ];
    for controller in description.all_controllers() {
        let summary = work_summary(&controller);
        if controller.name.is_empty() {
            lines.extend(summary);
        } else {
            lines.push(format!("Controller {}:", controller.name));
            lines.extend(summary.iter().map(|line| format!("  {line}")));
        }
    }
    for timer in &description.timers {
        let period = timer.period_ms as f64 / 1000.0;
        lines.push(format!("Timer {}: runs every {period} s", timer.name));
    }
    lines.extend(description.admission.iter().map(hook_summary));
    lines.extend(description.conversions.iter().map(conversion_summary));
    if !description.has_primary() {
        let cached = description.watches.iter().map(watch_summary);
        lines.extend(cached.map(|watch| format!("Watches {watch}")));
    }

    lines.push(String::new());
    lines.push("Needs:".into());
    lines.extend(indented(&description.needs));
    for warning in CAPABILITIES.warnings(&description.needs) {
        lines.push(String::new());
        lines.push(format!("Warning: {warning}"));
    }
    lines
}

/// Gives the CRDs that the module converts the setting that `oarlock manifests` prints by default.
async fn set_conversions(crds: &mut [Crd], module: &Module, sandbox: &Sandbox) -> Result<()> {
    if !crds.iter().any(Crd::has_several_versions) {
        return Ok(());
    }
    let program = module.compile(sandbox).await?;
    let described = match module.describe(program).await {
        // No field can be lost, so a configuration is not asked for.
        Err(_) if crds.iter().all(|crd| crd.check_unconverted().is_ok()) => return Ok(()),
        result => result.context("cannot tell which of its CRDs the module converts")?,
    };
    let plugin = module.plugin_for(&described)?.name;
    let address = conversion::default_address();
    for note in conversion::set(crds, &described, &plugin, &address)? {
        eprintln!("{note}. For another host or Plugin, use `oarlock manifests`");
    }
    Ok(())
}

fn print_crds(crds: &[Crd]) -> Result<ExitCode> {
    if crds.is_empty() {
        eprintln!("The module carries no CRD.");
    }
    for warning in crds.iter().flat_map(Crd::warnings) {
        eprintln!("warning: {warning}");
    }
    output::print(output::yaml_stream(crds)?)?;
    Ok(ExitCode::SUCCESS)
}

fn crds_summary(crds: &[Crd], needs: &Grants) -> Vec<String> {
    if crds.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![String::new(), "CRDs:".into()];
    lines.extend(crds.iter().map(|crd| format!("  {}", crd.summary())));
    for warning in crd_warnings(crds, needs) {
        lines.push(String::new());
        lines.push(format!("Warning: {warning}"));
    }
    lines
}

/// A kind that the plugin does not use may be another project's, whose schema it would replace.
pub fn crd_warnings(crds: &[Crd], needs: &Grants) -> Vec<String> {
    let mut warnings = Vec::new();
    for crd in crds {
        let name = crd.name();
        warnings.extend(crd.warnings());
        let mut converted = needs.conversion.iter().flat_map(|rule| &rule.crds);
        if converted.any(|converted| converted == name) {
            continue;
        }
        if !is_used(crd, needs) {
            warnings.push(format!(
                "The plugin does not use the CRD {name}: check that it is not another project's."
            ));
        }
        if let Err(loss) = crd.check_unconverted() {
            warnings.push(format!("It cannot be installed: {loss}."));
        }
    }
    warnings
}

/// Whether a `kube` or `admission` rule names its kind.
fn is_used(crd: &Crd, needs: &Grants) -> bool {
    let names_kind = |groups: &[String], resources: &[String]| {
        let mut plurals = resources.iter().filter_map(|each| each.split('/').next());
        groups.iter().any(|group| group == crd.group())
            && plurals.any(|plural| plural == crd.plural() || plural == "*")
    };
    let mut kube = needs.kube.iter();
    let mut admission = needs.admission.iter();
    kube.any(|rule| names_kind(&rule.api_groups, &rule.resources))
        || admission.any(|rule| names_kind(&rule.api_groups, &rule.resources))
}

/// How the grants of a Plugin in the cluster meet the needs.
fn grants_summary(description: &Description, plugin: &Plugin) -> Result<Vec<String>> {
    let name = format!("{} {}", plugin.id().kind(), plugin.name);
    let missing = plugins::missing_grants(description.needs.clone(), &plugin.spec)?;
    let mut lines = vec![String::new()];
    if missing == Grants::default() {
        lines.push(format!("The {name} grants all that is required."));
    } else {
        lines.push(format!("The {name} does not grant:"));
        lines.extend(indented(&missing));
    }
    Ok(lines)
}

pub fn indented(rules: &Grants) -> Vec<String> {
    let yaml = serde_saphyr::to_string(rules).unwrap_or_default();
    yaml.lines().map(|line| format!("  {line}")).collect()
}

fn work_summary(controller: &Controller) -> Vec<String> {
    let mut lines = vec![format!("Reconciles {}", watch_summary(&controller.primary))];
    if let Some(most) = controller.concurrency {
        lines.push(format!("Takes at most {most} at once"));
    }
    if let Some(period) = controller.resync_ms {
        lines.push(format!("Resyncs every {} s", period / 1000));
    }
    for watch in &controller.watches {
        lines.push(format!("Watches {}", watch_summary(watch)));
    }
    lines
}

fn hook_summary(hook: &AdmissionHook) -> String {
    let does = if hook.mutating {
        "mutates"
    } else {
        "validates"
    };
    let kind = |resource: &HookResource| format!("{} ({})", resource.plural, resource.api_version);
    let kinds = Vec::from_iter(hook.resources.iter().map(kind)).join(", ");
    let operations = hook.operations.iter().map(|operation| operation.as_str());
    let operations = Vec::from_iter(operations).join(" or ");
    let mut line = format!("Hook {}: {does} {kinds}, on {operations}", hook.name);
    if let Some(selector) = &hook.label_selector {
        line += &format!(", with labels {selector}");
    }
    line
}

fn conversion_summary(conversion: &Conversion) -> String {
    let versions = conversion.versions.join(" and ");
    format!("Converts {} between {versions}", conversion.crd())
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
    if !watch.names.is_empty() {
        parts.push(format!("named {}", watch.names.join(" or ")));
    }
    if watch.filter {
        parts.push("through filter".into());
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

/// A Plugin or TenantPlugin document. Structs keep its fields in the order in which people write
/// them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Document<'a> {
    api_version: &'a str,
    kind: &'a str,
    pub metadata: Value,
    spec: Spec<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Spec<'a> {
    module: &'a api::Module,
    config: &'a Map<String, Value>,
    /// Those that differ from their defaults.
    #[serde(flatten)]
    others: Map<String, Value>,
    grants: &'a Grants,
}

fn other_fields(plugin: &Plugin) -> Result<Map<String, Value>> {
    // A TenantPlugin names its namespace only once, so that it is easy to move.
    let mut plugin = plugin.clone();
    identity::leave_namespace(&mut plugin);
    let spec = &plugin.spec;
    let plainest = json!({"module": spec.module, "config": spec.config, "grants": spec.grants});
    let defaults = json!(serde_json::from_value::<api::PluginSpec>(plainest)?);
    let mut fields: Map<String, Value> = serde_json::from_value(json!(spec))?;
    fields.retain(|name, value| defaults[name] != *value);
    if let Some(Value::Object(account)) = fields.get_mut("serviceAccount") {
        account.retain(|_, value| value != "");
    }
    Ok(fields)
}

impl<'a> Document<'a> {
    pub fn of(plugin: &'a Plugin) -> Result<Self> {
        let spec = &plugin.spec;
        let mut metadata = json!({"name": plugin.name});
        if let Some(namespace) = &plugin.namespace {
            metadata["namespace"] = json!(namespace);
        }
        if !plugin.labels.is_empty() {
            metadata["labels"] = json!(plugin.labels);
        }
        Ok(Self {
            api_version: api::API_VERSION,
            kind: plugin.id().kind(),
            metadata,
            spec: Spec {
                module: &spec.module,
                config: &spec.config,
                others: other_fields(plugin)?,
                grants: &spec.grants,
            },
        })
    }
}

/// The warnings about its grants are comments.
fn document(plugin: &Plugin) -> Result<String> {
    let mut text = String::from("---\n");
    for warning in CAPABILITIES.warnings(&plugin.spec.grants) {
        text += &format!("# {}\n", escape_controls(&warning));
    }
    text += &serde_saphyr::to_string(&Document::of(plugin)?)?;
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each of its versions has one field.
    fn boats(fields: [&str; 2]) -> Crd {
        let version = |name: &str, field: &str| {
            let schema = json!({"type": "object", "properties": {field: {"type": "integer"}}});
            json!({
                "name": name,
                "served": true,
                "storage": name == "v1",
                "schema": {"openAPIV3Schema": schema},
            })
        };
        let object = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": "boats.example.com"},
            "spec": {
                "group": "example.com",
                "names": {"kind": "Boat", "plural": "boats"},
                "scope": "Namespaced",
                "versions": [version("v1", fields[0]), version("v2", fields[1])],
            },
        });
        Crd::new(object).unwrap()
    }

    fn only_hooks() -> Description {
        let hook = json!({
            "name": "fill",
            "mutating": true,
            "resources": [{"apiVersion": "example.com/v2", "plural": "boats"}],
            "operations": ["create", "update"],
            "labelSelector": "moored",
        });
        let conversion =
            json!({"group": "example.com", "plural": "boats", "versions": ["v1", "v2"]});
        let fields =
            json!({"name": "a", "version": "1", "admission": [hook], "conversions": [conversion]});
        let mut description: Description = serde_json::from_value(fields).unwrap();
        description.expand();
        description
    }

    #[test]
    fn a_module_with_only_hooks_shows_them_and_what_they_amount_to() {
        let lines = controller_summary(&only_hooks());
        let expected = [
            "Hook fill: mutates boats (example.com/v2), on create or update, with labels moored",
            "Converts boats.example.com between v1 and v2",
            "",
        ];
        assert_eq!(lines[2..5], expected);
        assert!(lines.concat().contains("Warning: A mutating hook"));
    }

    #[test]
    fn versions_that_differ_need_a_conversion() {
        let mut needs = only_hooks().needs;
        let differing = [boats(["size", "length"])];
        assert_eq!(crd_warnings(&differing, &needs), [""; 0]);

        needs.conversion.clear();
        assert_eq!(crd_warnings(&[boats(["size"; 2])], &needs), [""; 0]);
        let warnings = crd_warnings(&differing, &needs);
        assert_eq!(warnings.len(), 1, "{warnings:?}");
        assert!(warnings[0].contains("does not convert"), "{warnings:?}");
    }
}
