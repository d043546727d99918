//! Calls to another cluster: a second control plane, or a server on loopback that misbehaves.

mod calls;
mod untrusted;
mod worker_bootstrap;

use crate::capabilities::steps::{kept, read};
use crate::support::kind::SECRETS;
use crate::support::probe::{Probe, Rig};
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};

/// The cluster's kubeconfig, with its CA in it.
fn flattened_kubeconfig(cluster: &Cluster) -> Value {
    let view = ["config", "view", "--flatten", "--raw", "-o", "json"];
    serde_json::from_str(&stdout_of(cluster.kubectl().args(view))).unwrap()
}

fn decoded(secret: &Value, key: &str) -> String {
    let bytes = BASE64_STANDARD.decode(text(&secret["data"][key]));
    String::from_utf8(bytes.unwrap()).unwrap()
}

async fn store(secrets: &Api, name: &str, key: &str, value: impl ToString) {
    let secret = json!({"stringData": {key: value.to_string()}});
    secrets.create(name, secret).await;
}

/// A probe that may read its own cluster's Secrets, and both needs and is granted these entries.
fn reaching(probe: Probe, clusters: Value) -> Probe {
    probe
        .allow(SECRETS.rule(&["get", "create"]))
        .describe(json!({"needs": {"clusters": clusters}}))
        .spec(json!({"grants": {"clusters": clusters}}))
}

/// Sends a `kube` step to the cluster of a kubeconfig that was kept under this name.
fn through(kubeconfig: &str, mut step: Value) -> Value {
    step["kube"]["options"]["cluster"] = cluster_of(kubeconfig);
    step
}

/// The deadline is generous, since only a failing test waits this long.
fn cluster_of(kubeconfig: &str) -> Value {
    json!({"kubeconfig": kept(kubeconfig), "timeoutMs": 60_000})
}

/// No line of the log, and so no reply or error that the probe got, has any of these.
fn assert_never_seen(rig: &Rig, hidden: &[&str]) {
    // A script is logged as the probe sees its object, so hidden values must not be in one.
    for text in hidden {
        assert!(!rig.host.log.mentions(text), "{text} is in the log");
    }
}
