use super::yaml;
use crate::supervisor::files::Files;
use anyhow::Result;
use oarlock_api::{Plugin, documents};
use oarlock_contract::names::is_dns_subdomain;
use oarlock_policy::rbac::{self, Permissions};
use oarlock_text::escape_controls;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitCode;

const RBAC: &str = "rbac.authorization.k8s.io";
const AGGREGATE_TO: &str = "oarlock.dev/aggregate-to";

/// Prints the roles that the host needs in order to serve the grants of some Plugins.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  oarlock rbac -f my.yaml -f my.crds.yaml | kubectl apply -f -")]
pub struct Args {
    /// A file of Plugin documents, or a folder of such files. CRDs there tell the scope of their kinds. Repeatable.
    #[arg(
        short = 'f',
        long = "filename",
        value_name = "FILE_OR_DIR",
        required = true
    )]
    paths: Vec<PathBuf>,
    /// Adds delete wherever patch is granted. Some clusters demand it of a plugin that changes an existing object's owners.
    #[arg(long)]
    changes_owners: bool,
    /// The full name of the Helm release, whose ClusterRole aggregates the ones printed.
    #[arg(long, value_name = "NAME", default_value = "oarlock", value_parser = installation)]
    installation: String,
    /// Binds ClusterRoles to the service account instead, for a host that is installed without the chart.
    #[arg(long)]
    bind: bool,
    /// The host's service account [default: the installation's name]
    #[arg(long, value_name = "NAME")]
    service_account: Option<String>,
    /// The namespace of that service account.
    #[arg(short, long, default_value = "oarlock-system")]
    namespace: String,
}

/// The name becomes a label's value, and a part of object names.
fn installation(name: &str) -> Result<String, &'static str> {
    let is_valid = name.len() <= 63 && is_dns_subdomain(name);
    is_valid
        .then(|| name.to_owned())
        .ok_or("it must be up to 63 lower-case letters, digits, `-` and `.`")
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (mut inputs, mut scopes) = (Vec::new(), Scopes::default());
    for path in &args.paths {
        inputs.push(Files::open(path)?);
        for file in documents::files_in(path)? {
            documents::read_all(&file)?
                .iter()
                .for_each(|document| scopes.learn(document));
        }
    }
    let mut output = String::new();
    for (_, Plugin { name, spec, .. }) in inputs.iter().flat_map(Files::plugins) {
        let scope = |group: &str, plural: &str| scopes.get(group, plural);
        let roles = rbac::derive(
            &spec.grants.kube,
            &spec.namespaces,
            args.changes_owners,
            scope,
        );
        if !roles.excess.is_empty() {
            output += &format!("# For {name}, RBAC has to allow more than the grants do:\n");
            output.extend(
                roles
                    .excess
                    .iter()
                    .map(|note| format!("#   {}\n", escape_controls(note))),
            );
        }
        if !roles.cluster.is_empty() {
            output += &role(args, name, None, &roles.cluster)?;
        }
        for (namespace, permissions) in &roles.by_namespace {
            output += &role(args, name, Some(namespace), permissions)?;
        }
    }
    super::print(output)
}

/// Whether a custom kind is namespaced, by group and plural.
#[derive(Default)]
struct Scopes(BTreeMap<(String, String), bool>);

impl Scopes {
    fn learn(&mut self, document: &Value) {
        document["items"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|item| self.learn(item));
        let spec = &document["spec"];
        let fields = [
            &document["kind"],
            &spec["group"],
            &spec["names"]["plural"],
            &spec["scope"],
        ]
        .map(Value::as_str);
        if let [
            Some("CustomResourceDefinition"),
            Some(group),
            Some(plural),
            Some(scope),
        ] = fields
        {
            self.0
                .insert((group.into(), plural.into()), scope == "Namespaced");
        }
    }

    fn get(&self, group: &str, plural: &str) -> Option<bool> {
        rbac::built_in_scope(group, plural)
            .or_else(|| self.0.get(&(group.into(), plural.into())).copied())
    }
}

/// A role, and its binding unless it is aggregated. Only ClusterRoles can be.
fn role(
    args: &Args,
    plugin: &str,
    namespace: Option<&str>,
    permissions: &Permissions,
) -> Result<String> {
    let (api_version, name) = (
        format!("{RBAC}/v1"),
        format!("{}-plugin-{plugin}", args.installation),
    );
    let (kind, metadata) = match namespace {
        Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
        None => ("ClusterRole", json!({"name": name})),
    };
    let mut role = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules(permissions)});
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

fn rules(permissions: &Permissions) -> Vec<Value> {
    permissions
        .iter()
        .map(|((group, resource), verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}))
        .collect()
}
