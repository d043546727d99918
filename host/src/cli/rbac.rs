use super::{log::inert, yaml};
use crate::api::Plugin;
use crate::policy::rbac::{self, Permissions};
use crate::supervisor::files::Files;
use anyhow::Result;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

const RBAC: &str = "rbac.authorization.k8s.io";

/// Prints the roles that the host needs in order to serve the grants of some Plugins.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  oarlock rbac -f my.yaml | kubectl apply -f -")]
pub struct Args {
    /// A file of Plugin documents, or a folder of such files.
    #[arg(short = 'f', long = "filename", value_name = "FILE_OR_DIR")]
    path: PathBuf,
    /// The host's service account.
    #[arg(long, value_name = "NAME", default_value = "oarlock")]
    service_account: String,
    /// The namespace of that service account.
    #[arg(short, long, default_value = "oarlock-system")]
    namespace: String,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut output = String::new();
    for (_, Plugin { name: plugin, spec, .. }) in Files::open(&args.path)?.plugins() {
        let roles = rbac::derive(&spec.grants.kube, &spec.namespaces, rbac::built_in_scope);
        if !roles.excess.is_empty() {
            output += &format!("# For {plugin}, RBAC has to allow more than the grants do:\n");
            output.extend(roles.excess.iter().map(|note| format!("#   {}\n", inert(note))));
        }
        let cluster = Some((None, &roles.cluster)).filter(|_| !roles.cluster.is_empty());
        for (namespace, permissions) in
            cluster.into_iter().chain(roles.by_namespace.iter().map(|(at, role)| (Some(at), role)))
        {
            let name = format!("oarlock-plugin-{plugin}");
            let (kind, metadata) = match namespace {
                Some(namespace) => ("Role", json!({"name": name, "namespace": namespace})),
                None => ("ClusterRole", json!({"name": name})),
            };
            let api_version = format!("{RBAC}/v1");
            output += &yaml(
                &json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules(permissions)}),
            )?;
            output += &yaml(&json!({
                "apiVersion": api_version,
                "kind": format!("{kind}Binding"),
                "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": args.service_account, "namespace": args.namespace}],
            }))?;
        }
    }
    super::print(output)
}

fn rules(permissions: &Permissions) -> Vec<Value> {
    permissions
        .iter()
        .map(|((group, resource), verbs)| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs}))
        .collect()
}
