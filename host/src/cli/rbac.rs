//! `oarlock rbac`: prints the roles that follow from the grants of some Plugins.

use super::module::{self, Argument, Finder, RegistryOptions};
use super::options::{ClusterOptions, SandboxOptions};
use super::output::{self, yaml};
use super::{error, plugins};
use crate::cluster::{self, Cluster};
use crate::crds::{self, Crd};
use anyhow::{Context, Result, ensure};
use oarlock_api::{Plugin, documents};
use oarlock_contract::names::{is_dns_label, is_dns_subdomain};
use oarlock_policy::rbac;
use oarlock_text::escape_controls;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub const DEFAULT_INSTALLATION: &str = "oarlock";
pub const DEFAULT_NAMESPACE: &str = "oarlock-system";

const RBAC: &str = "rbac.authorization.k8s.io";
const AGGREGATE_TO: &str = "oarlock.dev/aggregate-to";

/// Prints the roles that the host needs in order to serve the grants of some Plugins.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("plugins").required(true).multiple(true))]
#[command(
    after_help = "Examples:\n  oarlock rbac -f my.yaml | kubectl apply -f -\n  \
    oarlock rbac plugin/my"
)]
pub struct Args {
    /// Plugins in the cluster, as plugin/NAME. Or modules, as files or REGISTRY/REPOSITORY:TAG,
    /// whose needs then count as grants.
    #[arg(value_name = "MODULE", group = "plugins")]
    targets: Vec<Argument>,
    /// A file of Plugin documents, or a folder of such files. CRDs there, and in the Plugins'
    /// module files, tell the scope of their kinds. Repeatable.
    #[arg(short = 'f', long = "filename", value_name = "FILE_OR_DIR")]
    #[arg(group = "plugins")]
    paths: Vec<PathBuf>,
    /// The modules' configuration.
    #[arg(long, value_name = "FILE", requires = "targets")]
    config: Option<Argument>,
    #[command(flatten)]
    roles: RoleOptions,
    #[command(flatten)]
    registry: RegistryOptions,
    #[command(flatten)]
    cluster: ClusterOptions,
    #[command(flatten)]
    sandbox: SandboxOptions,
}

/// How roles reach the host.
#[derive(clap::Args)]
pub struct RoleOptions {
    /// Adds delete wherever patch is granted. Some clusters demand it of a plugin that changes an
    /// existing object's owners.
    #[arg(long)]
    changes_owners: bool,
    /// The full name of the Helm release, whose ClusterRole aggregates the ones printed.
    #[arg(long, value_name = "NAME", default_value = DEFAULT_INSTALLATION, value_parser = parse_installation)]
    pub installation: String,
    /// Binds ClusterRoles to the service account instead, for a host that is installed without the
    /// chart.
    #[arg(long)]
    bind: bool,
    /// The host's service account [default: the installation's name]
    #[arg(long, value_name = "NAME", value_parser = parse_object_name)]
    service_account: Option<String>,
    /// The namespace of the host and its service account.
    #[arg(short, long, default_value = DEFAULT_NAMESPACE, value_parser = parse_dns_label)]
    pub namespace: String,
}

/// The name becomes a label's value, and a part of object names.
fn parse_installation(name: &str) -> Result<String, &'static str> {
    if name.len() > 63 || !is_dns_subdomain(name) {
        return Err("it must be up to 63 lower-case letters, digits, `-` and `.`");
    }
    Ok(name.to_owned())
}

pub fn parse_object_name(name: &str) -> Result<String, &'static str> {
    if !is_dns_subdomain(name) {
        return Err("it must be the bare name: lower-case letters, digits, `-` and `.`");
    }
    Ok(name.to_owned())
}

pub fn parse_dns_label(name: &str) -> Result<String, &'static str> {
    if !is_dns_label(name) {
        return Err("it must be up to 63 lower-case letters, digits and `-`");
    }
    Ok(name.to_owned())
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let documents = plugins::in_documents(&args.paths)?;
    let mut scopes = Scopes::default();
    for path in &args.paths {
        for file in documents::files_in(path)? {
            for document in documents::read_all(&file)? {
                scopes.add_crds(&document);
            }
        }
    }
    let mut all = Vec::new();
    for (file, plugin) in documents {
        if let Some(module) = &plugin.spec.module.file {
            let path = file.with_file_name("").join(module);
            let learning = scopes.ask_module(&path, &plugin, &args.sandbox).await;
            if let Err(cause) = learning {
                error::warn(&cause.context("the scopes of a module's kinds are unknown"));
            }
        }
        all.push(plugin);
    }
    let finder = Finder::new(&args.registry, &args.cluster, None);
    for target in &args.targets {
        let config = args.config.as_ref();
        let (plugin, module) = plugins::named_by(target, config, &finder, &args.sandbox).await?;
        if matches!(target, Argument::Plugin(_)) {
            scopes.discover(finder.cluster().await?, &plugin).await?;
        }
        if let Some(module) = module {
            scopes.add_carried(&module.crds(&args.sandbox.start()?).await?);
        }
        all.push(plugin);
    }
    ensure!(!all.is_empty(), plugins::none_in(&args.paths));

    let mut text = String::new();
    for plugin in &all {
        text += &roles_of(&args.roles, plugin, &scopes)?;
    }
    if text.is_empty() {
        eprintln!(
            "No role is needed, since spec.grants has no kube, admission or conversion rule."
        );
    }
    output::print(text)?;
    Ok(ExitCode::SUCCESS)
}

/// The roles and bindings for one Plugin, as YAML.
pub fn roles_of(args: &RoleOptions, plugin: &Plugin, scopes: &Scopes) -> Result<String> {
    let Plugin { name, spec, .. } = plugin;
    let scope = |group: &str, plural: &str| scopes.is_namespaced(group, plural);
    let mut roles = rbac::derive(
        &spec.grants.kube,
        spec.known_namespaces(),
        args.changes_owners,
        scope,
    );
    roles.allow_webhooks(name, &spec.grants);
    if spec.namespace_selector.is_some() {
        roles.allow_selecting_namespaces();
    }

    if !spec.known_namespaces().is_empty() {
        for (_, plural) in (roles.cluster.keys()).filter(|kind| scopes.claimed.contains(*kind)) {
            let note =
                format!("{plural}: the whole cluster, since the module's CRD has that scope");
            roles.excess.insert(note);
        }
    }

    let mut text = String::new();
    if !roles.excess.is_empty() {
        text += &format!("# For {name}, RBAC has to allow more than the grants do:\n");
        for note in &roles.excess {
            text += &format!("#   {}\n", escape_controls(note));
        }
    }
    let cluster_rules = roles.cluster_rules();
    if !cluster_rules.is_empty() {
        text += &role(args, name, None, cluster_rules)?;
    }
    for (namespace, permissions) in &roles.by_namespace {
        text += &role(args, name, Some(namespace), rbac::rules(permissions))?;
    }
    Ok(text)
}

/// Whether a custom kind is namespaced, by group and plural.
#[derive(Default)]
pub struct Scopes {
    known: BTreeMap<(String, String), bool>,
    /// Those for which there is only a module's word.
    claimed: BTreeSet<(String, String)>,
}

impl Scopes {
    /// Notes the scope of a CRD, or of each CRD in a list.
    fn add_crds(&mut self, document: &Value) {
        if let Value::Array(items) = &document["items"] {
            for item in items {
                self.add_crds(item);
            }
        }
        let spec = &document["spec"];
        if document["kind"] == "CustomResourceDefinition"
            && let Some(group) = spec["group"].as_str()
            && let Some(plural) = spec["names"]["plural"].as_str()
            && let Some(scope) = spec["scope"].as_str()
        {
            let resource = (group.to_owned(), plural.to_owned());
            self.known.insert(resource, scope == "Namespaced");
        }
    }

    /// A CRD that was given in a file counts first.
    pub fn add_carried(&mut self, crds: &[Crd]) {
        for crd in crds {
            if self.is_namespaced(crd.group(), crd.plural()).is_none() {
                self.add_crds(crd.object());
                self.claimed
                    .insert((crd.group().into(), crd.plural().into()));
            }
        }
    }

    /// Reads the CRDs of a Plugin's module, if its file is here and a scope is still unknown.
    async fn ask_module(
        &mut self,
        path: &Path,
        plugin: &Plugin,
        sandbox: &SandboxOptions,
    ) -> Result<()> {
        let is_unknown = |(group, resource): (&String, &String)| {
            let plural = resource.split('/').next().unwrap_or_default();
            self.is_namespaced(group, plural).is_none()
        };
        let mut kinds = plugin.spec.grants.kube.iter().flat_map(rbac::kinds);
        if !path.is_file() || !kinds.any(is_unknown) {
            return Ok(());
        }
        let module = module::in_file(path).await?;
        if crds::may_be_in(&module.wasm) {
            self.add_carried(&module.crds(&sandbox.start()?).await?);
        }
        Ok(())
    }

    /// Asks the cluster for the scope of each kind that a Plugin's grants name.
    pub async fn discover(&mut self, cluster: &Cluster, plugin: &Plugin) -> Result<()> {
        for (group, resource) in plugin.spec.grants.kube.iter().flat_map(rbac::kinds) {
            let (plural, _) = resource.split_once('/').unwrap_or((resource, ""));
            let is_pattern = group.contains('*') || plural.contains('*');
            if is_pattern || self.is_namespaced(group, plural).is_some() {
                continue;
            }
            let found = match cluster.discovery.resolve_any_version(group, plural).await {
                Err(cluster::Error::UnknownKind(_)) => continue,
                found => found.with_context(|| format!("cannot find the scope of {plural}"))?,
            };
            let kind = (group.clone(), plural.to_owned());
            self.known.insert(kind, found.namespaced);
        }
        Ok(())
    }

    /// None if the kind is neither built in nor among the CRDs.
    fn is_namespaced(&self, group: &str, plural: &str) -> Option<bool> {
        let resource = (group.to_owned(), plural.to_owned());
        rbac::built_in_scope(group, plural).or_else(|| self.known.get(&resource).copied())
    }
}

/// A role, and its binding unless it is aggregated. Only ClusterRoles can be.
fn role(
    args: &RoleOptions,
    plugin: &str,
    namespace: Option<&str>,
    rules: Vec<Value>,
) -> Result<String> {
    let api_version = format!("{RBAC}/v1");
    let name = format!("{}-plugin-{plugin}", args.installation);
    let (kind, metadata) = match namespace {
        Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
        None => ("ClusterRole", json!({"name": name})),
    };
    let mut role = json!({
        "apiVersion": api_version,
        "kind": kind,
        "metadata": metadata,
        "rules": rules,
    });
    if namespace.is_none() && !args.bind {
        role["metadata"]["labels"] = json!({AGGREGATE_TO: args.installation});
        return yaml(&role);
    }
    let account = args.service_account.as_ref().unwrap_or(&args.installation);
    let binding = json!({
        "apiVersion": api_version,
        "kind": format!("{kind}Binding"),
        "metadata": metadata,
        "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": args.namespace}],
    });
    Ok(yaml(&role)? + &yaml(&binding)?)
}
