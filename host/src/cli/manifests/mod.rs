//! `oarlock manifests`: prints all that a module needs in a cluster.

pub mod conversion;
mod delivery;
mod warnings;

use super::identity::IdentityOptions;
use super::module::{Argument, Described, Finder, Module, RegistryOptions};
use super::name;
use super::options::{ClusterOptions, SandboxOptions};
use super::rbac::{Printer, RoleOptions, Scopes};
use super::{inspect, output, plugins};
use crate::log;
use anyhow::{Result, bail, ensure};
use conversion::ConversionOptions;
use oarlock_api::{LogLevel, Plugin};
use oarlock_contract::names::is_dns_label;
use oarlock_text::escape_controls;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Prints all that a module needs, for kubectl to apply: its CRDs, roles and a Plugin.
///
/// A module in a registry is pinned by digest. One in a file is printed too, in ConfigMaps.
/// For a TenantPlugin, all is in its namespace, and the CRDs are left out. Warnings go to standard
/// error: read them before you apply the output.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  oarlock manifests registry.example/team/my:1.0 > my.yaml\n  \
    oarlock manifests my.wasm -f plugin.yaml | kubectl apply --server-side -f -\n  \
    oarlock manifests my.wasm --tenant team-a | kubectl apply -f -"
)]
pub struct Args {
    /// A file, REGISTRY/REPOSITORY:TAG, or plugin/NAME for what a Plugin in the cluster runs.
    module: Argument,
    /// A Plugin or TenantPlugin document to keep as it is, but for the source of its module.
    /// [default: one that grants what the module needs]
    #[arg(short = 'f', long = "filename", value_name = "FILE")]
    document: Option<PathBuf>,
    /// The plugin's configuration, as YAML or JSON, or plugin/NAME.
    #[arg(long, value_name = "FILE", conflicts_with = "document")]
    config: Option<Argument>,
    /// The Plugin's name. Of several in a document, it chooses one. [default: the module's]
    #[arg(long, value_parser = name::parse_dns_label)]
    name: Option<String>,
    /// Confines the plugin, and its roles, to these namespaces.
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    #[arg(value_parser = name::parse_dns_label, conflicts_with = "tenant")]
    namespaces: Vec<String>,
    #[command(flatten)]
    identity: IdentityOptions,
    /// The Secret with the login for the registry, in the tenant's namespace or else the host's.
    #[arg(long, value_name = "NAME", value_parser = name::parse_object_name)]
    pull_secret: Option<String>,
    /// Leaves the CRDs out.
    #[arg(long)]
    skip_crds: bool,
    #[command(flatten)]
    roles: RoleOptions,
    #[command(flatten)]
    conversion: ConversionOptions,
    #[command(flatten)]
    registry: RegistryOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    log::start(LogLevel::Warn);
    let written = match &args.document {
        Some(path) => Some(plugin_in(path, args.name.as_deref())?),
        None => None,
    };
    let finder = Finder::new(&args.registry, &args.cluster, None);
    let mut module = finder.module(&args.module, args.config.as_ref()).await?;
    if let Some(written) = &written {
        module.config = Some(written.spec.config.clone());
        module.plugin = Some(written.clone());
    }
    let sandbox = args.sandbox.start_to_describe(&module.wasm)?;
    let program = module.compile(&sandbox).await?;
    // It is kept, so that reading the CRDs does not load it again.
    let described = module.describe(program.clone()).await?;
    let mut crds = match module.crds(&sandbox).await {
        // This is how to install a module whose CRDs are refused.
        Err(_) if args.skip_crds => Vec::new(),
        crds => crds?,
    };

    let mut plugin = plugin(&args, &module, &described)?;
    let config_maps = delivery::deliver(&module, &mut plugin, &args)?;
    let mut scopes = Scopes::default();
    if matches!(args.module, Argument::Plugin(_)) {
        scopes.discover(finder.cluster().await?, &plugin).await?;
    }
    scopes.add_carried(&crds);
    if args.skip_crds {
        crds.clear();
    }
    let mut remarks = Vec::new();
    if plugin.id().is_tenant() {
        remarks.extend(crds.drain(..).map(|crd| warnings::not_for_a_tenant(&crd)));
    }
    let address = args.conversion.address(&args.roles);
    let converted = conversion::set(&mut crds, &described, &plugin.name, &address)?;
    remarks.extend(converted);
    remarks.extend(warnings::lines(&plugin, &described, &crds)?);
    let roles = Printer::new(&args.roles, &scopes).print(&plugin)?;
    remarks.extend(roles.warnings.iter().map(|text| format!("warning: {text}")));

    // In the order in which they are needed, so that the host finds all in place.
    let mut text = output::yaml_stream(&crds)?;
    text += &roles.yaml;
    text += &output::yaml_stream(&config_maps)?;
    let mut document = inspect::Document::of(&plugin)?;
    if written.is_some() && !plugin.annotations.is_empty() {
        document.metadata["annotations"] = json!(plugin.annotations);
    }
    text += &output::yaml(&document)?;

    for line in remarks {
        eprintln!("{}", escape_controls(&line));
    }
    output::print(text)?;
    Ok(ExitCode::SUCCESS)
}

fn plugin_in(path: &Path, name: Option<&str>) -> Result<Plugin> {
    let paths = [path.to_owned()];
    let mut found = plugins::in_documents(&paths)?;
    ensure!(!found.is_empty(), plugins::none_in(&paths));
    if found.len() > 1 {
        found.retain(|(_, plugin)| Some(plugin.name.as_str()) == name);
    }
    match found.pop() {
        Some((_, plugin)) => Ok(plugin),
        None => bail!(
            "{} holds several Plugins: give the name of one with --name",
            path.display()
        ),
    }
}

/// One that is written or live keeps its grants, which may be narrower than the needs.
fn plugin(args: &Args, module: &Module, described: &Described) -> Result<Plugin> {
    let mut plugin = match &module.plugin {
        Some(given) => given.clone(),
        None => module.plugin_for(described)?,
    };
    plugin.spec.config = module.config.clone().unwrap_or_default();
    if let Some(name) = &args.name {
        plugin.name = name.clone();
    }
    ensure!(
        is_dns_label(&plugin.name),
        "the module's name cannot name a Plugin: give one with --name"
    );
    if !args.namespaces.is_empty() {
        plugin.spec.namespaces = args.namespaces.clone();
        plugin.spec.namespace_selector = None;
    }
    args.identity.apply(&mut plugin, &args.roles.namespace)?;
    Ok(plugin)
}
