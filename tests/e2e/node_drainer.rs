//! The node drainer example, beside Kubernetes' own disruption controller. No kubelet runs, so the
//! test starts and stops the pods.

use crate::kube_verbs::running_pod;
use crate::support::kind::{BUDGETS, EVENTS, PODS};
use crate::support::*;
use std::process::Command;

const NODES: Kind = Kind::new("v1", "Node", "nodes");

fn pod_on(node: &str, controller: &str) -> Value {
    let owner = json!({
        "apiVersion": "apps/v1",
        "kind": controller,
        "metadata": {"name": "owner", "uid": "1"},
    });
    let metadata = json!({"labels": {"of": controller}, "ownerReferences": controlled_by(&owner)});
    json!({"metadata": metadata, "spec": {"nodeName": node}})
}

#[tokio::test]
async fn it_drains_a_node_no_faster_than_the_budget_allows() {
    let cluster = Cluster::private().await;
    let mut command = Command::new("kube-controller-manager");
    command.args(["--leader-elect=false", "--secure-port=0"]);
    command.arg("--controllers=disruption-controller");
    let _controller = Daemon::spawn(command.arg("--kubeconfig").arg(cluster.kubeconfig()));

    let nodes = cluster.global(NODES);
    let spec =
        json!({"providerID": "test://old", "taints": [{"key": "a", "effect": "NoSchedule"}]});
    let node = nodes.create("old", json!({"spec": spec})).await;
    nodes.create("new", json!({})).await;
    let namespace = cluster.namespace().await;
    let pods = cluster.api(PODS, &namespace);
    running_pod(&pods, "agent", pod_on("old", "DaemonSet")).await;
    running_pod(&pods, "bare", json!({"spec": {"nodeName": "old"}})).await;
    running_pod(&pods, "done", json!({"spec": {"nodeName": "old"}})).await;
    let finished = json!({"status": {"phase": "Succeeded"}});
    pods.patch("done/status", finished).await;
    let scratch = json!({"spec": {"volumes": [{"name": "scratch", "emptyDir": {}}]}});
    running_pod(&pods, "cache", merge(pod_on("old", "StatefulSet"), scratch)).await;
    for (name, node) in [("web-0", "old"), ("web-1", "old"), ("web-2", "new")] {
        running_pod(&pods, name, pod_on(node, "ReplicaSet")).await;
    }
    let budgets = cluster.api(BUDGETS, &namespace);
    let spec = json!({"minAvailable": 2, "selector": {"matchLabels": {"of": "ReplicaSet"}}});
    budgets.create("web", json!({"spec": spec})).await;
    let allows_one = |budget: &Value| budget["status"]["disruptionsAllowed"] == 1;
    budgets.wait_for("web", allows_one).await;

    let drainer = printed_plugin(&dist("plugins/node-drainer.wasm"), json!({}));
    let host = Host::start_with_roles(&cluster, &[&drainer]).await;
    let event = async |reason: &str| {
        eventually(async || {
            let events = cluster.api(EVENTS, "default").list().await;
            let found = events.into_iter().find(|event| event["reason"] == reason);
            found.ok_or_else(|| format!("there is no Event {reason}"))
        })
        .await
    };
    let is_evicted = |pod: &Value| pod["metadata"]["deletionTimestamp"].is_string();
    let evicted = async || {
        let all = pods.list().await;
        json!(Vec::from_iter(all.into_iter().filter(is_evicted)))
    };

    let drain = labelled("oarlock.dev/drain", "true");
    nodes.patch("old", drain).await;
    let waiting = event("WaitingForBudget").await;
    assert_contains(text(&waiting["note"]), &["web-1", "disruption budget web"]);
    assert_contains(text(&event("UnmanagedPod").await["note"]), &["bare"]);
    assert_contains(text(&event("LocalData").await["note"]), &["cache"]);
    assert_eq!(names(&evicted().await), ["web-0"]);
    // The plugin's type for a Node declares no other field of the spec.
    let cordoned = merge(node["spec"].clone(), json!({"unschedulable": true}));
    assert_eq!(nodes.get("old").await.unwrap()["spec"], cordoned);

    running_pod(&pods, "web-3", pod_on("new", "ReplicaSet")).await;
    pods.wait_for("web-1", is_evicted).await;
    assert_eq!(names(&evicted().await), ["web-0", "web-1"]);

    for name in ["web-0", "web-1", "bare"] {
        pods.delete(&format!("{name}?gracePeriodSeconds=0")).await;
    }
    let consenting = json!({"deleteEmptyDirData": true});
    host.swap(&printed_plugin(
        &dist("plugins/node-drainer.wasm"),
        consenting,
    ))
    .await;
    pods.wait_for("cache", is_evicted).await;
    pods.delete("cache?gracePeriodSeconds=0").await;
    event("Drained").await;
    assert_eq!(
        names(&json!(pods.list().await)),
        ["agent", "done", "web-2", "web-3"]
    );
    assert!(nodes.get("new").await.unwrap()["spec"]["unschedulable"].is_null());
    host.assert_no_failures();
}
