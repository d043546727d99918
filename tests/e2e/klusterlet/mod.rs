//! The klusterlet-rebootstrap controller, under the grants and roles that `oarlock inspect` and
//! `rbac` print.
//!
//! The tests play the agent and the Deployment controller. Unless one says otherwise, the plugin's
//! timers are far beyond any wait here, so each step shows that a watch works.

mod causes;
mod crashes;
mod modes;
mod progress;
mod registration;
mod spoke;
mod upstream;

use crate::support::*;
use spoke::Spoke;

const KLUSTERLETS: Kind = Kind::new(
    "operator.open-cluster-management.io/v1",
    "Klusterlet",
    "klusterlets",
);
const BOOTSTRAP: &str = "bootstrap-hub-kubeconfig";
const HUB: &str = "hub-kubeconfig-secret";
const TOKEN: &str = "abcdef.s3cr3tt0k3n";

fn small_crd() -> Value {
    let mut crd = KLUSTERLETS.crd("Cluster");
    crd["spec"]["versions"][0]["subresources"] = json!({"status": {}});
    crd
}

fn controller(config: Value) -> Value {
    printed_plugin(
        &dist("plugins/klusterlet-rebootstrap.wasm"),
        merge(json!({"checkSeconds": 300}), config),
    )
}

/// A registered Singleton agent on the shared cluster, and a host that serves only its namespace.
async fn start(config: Value) -> (Spoke, Host) {
    let cluster = Cluster::shared().await;
    cluster.install_crd(&small_crd()).await;
    let name = cluster.namespace().await;
    let spec = json!({"namespace": name, "deployOption": {"mode": "Singleton"}});
    let spoke = Spoke::create(&cluster, &name, spec, &name, &["agent"]).await;
    let host = Host::start_with_roles(
        &cluster,
        &[&controller(merge(config, json!({"namespaces": [name]})))],
    )
    .await;
    spoke.wait_until_seen(&host).await;
    (spoke, host)
}

fn kubeconfig(server: &str) -> String {
    format!(
        "current-context: default-context
contexts:
- name: default-context
  context: {{cluster: default-cluster}}
clusters:
- name: default-cluster
  cluster:
    server: {server}
    certificate-authority-data: Y2E=
users:
- {{name: agent, user: {{token: {TOKEN}}}}}
"
    )
}

fn assert_clean(host: &Host) {
    host.assert_no_failures();
    assert!(!host.log.mentions(TOKEN));
}
