//! The Helm chart, against an API server without nodes. No pod runs here.

mod accounts;
mod aggregator;
mod alerts;
mod installing;
mod monitoring;
mod rendering;
mod subchart;
mod tenants;
mod uninstalling;
mod values;
mod webhooks;

use crate::support::kind::{CRDS, DEPLOYMENTS, NAMESPACES, SERVICE_ACCOUNTS};
use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Command;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/oarlock");
const ALERTS: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../deploy/oarlock/monitoring/alerts.yaml"
);
const PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "Plugin", "plugins");
const CLUSTER_ROLES: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "ClusterRole",
    "clusterroles",
);
const USERS: Kind = Kind::new(
    "datasync.oarlock.dev/v1alpha1",
    "CouchDBUser",
    "couchdbusers",
);
const OWN_CRDS: [&str; 3] = [
    "plugins.oarlock.dev",
    "tenantplugins.oarlock.dev",
    "tenantpolicies.oarlock.dev",
];
const USERS_CRD: &str = "couchdbusers.datasync.oarlock.dev";

/// Runs Helm with no kubeconfig or settings but those given.
fn helm(arguments: &[&str], values: &Value, kubeconfig: Option<&Path>) -> Result<String, String> {
    let home = Folder::with(&[]);
    let mut command = Command::new("helm");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", home.path());
    if let Some(path) = kubeconfig {
        command.env("KUBECONFIG", path);
    }
    command.args(arguments);
    if !values.is_null() {
        command
            .arg("--values")
            .arg(home.write("values.json", values.to_string()));
    }
    let output = command
        .output()
        .expect("helm is missing: run the tests with `make test`");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() {
        Ok(text(output.stdout))
    } else {
        Err(text(output.stderr))
    }
}

fn render(values: Value) -> Result<Vec<Value>, String> {
    helm(&["template", "oarlock", CHART], &values, None).map(|text| documents(&text))
}

fn install(cluster: &Cluster, release: &str, values: Value) {
    install_chart(cluster, release, CHART, values).unwrap();
}

fn install_chart(
    cluster: &Cluster,
    release: &str,
    chart: &str,
    values: Value,
) -> Result<String, String> {
    let arguments = [
        "upgrade",
        "--install",
        release,
        chart,
        "--namespace",
        release,
        "--create-namespace",
    ];
    helm(&arguments, &values, Some(cluster.kubeconfig()))
}

fn uninstall(cluster: &Cluster, release: &str) {
    helm(
        &["uninstall", release, "--namespace", release],
        &Value::Null,
        Some(cluster.kubeconfig()),
    )
    .unwrap();
}

fn documents(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(text).unwrap()
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Vec<&'a Value> {
    objects
        .iter()
        .filter(|object| object["kind"] == kind)
        .collect()
}

fn pod_of(objects: &[Value]) -> &Value {
    &of_kind(objects, "Deployment")[0]["spec"]["template"]["spec"]
}

/// The content of a folder's YAML files, by name.
fn manifests(folder: &Path) -> BTreeMap<String, String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let read = |name: String| (name.clone(), fs::read_to_string(folder.join(name)).unwrap());
    names
        .filter(|name| name.ends_with(".yaml"))
        .map(read)
        .collect()
}

/// The built manifests that belong in the chart, which are those of plugins that convert nothing,
/// but for their roles without an account.
fn built_for_chart() -> BTreeMap<String, String> {
    let all = manifests(&dist("plugins"));
    let converts = |file: &str| {
        let (name, _) = file.split_once('.').unwrap();
        let plugin = documents(&all[&format!("{name}.yaml")]).pop().unwrap();
        !plugin["spec"]["grants"]["conversion"].is_null()
    };
    let mut files = all.clone();
    files.retain(|file, _| !converts(file) && !file.ends_with(".rbac.yaml"));
    files
}

fn shipped() -> Vec<String> {
    let files = built_for_chart();
    files
        .keys()
        .filter_map(|file| file.strip_suffix(".yaml"))
        .filter(|name| !name.contains('.'))
        .map(str::to_owned)
        .collect()
}

fn switch_on(plugins: &[impl AsRef<str>]) -> Value {
    let mut switches = json!({});
    for name in plugins {
        switches[name.as_ref()] = json!({"enabled": true});
    }
    json!({"plugins": switches})
}
