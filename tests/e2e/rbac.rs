//! Shipped plugins, in a host whose service account has only the roles that `oarlock rbac` prints.

use crate::support::kind::{CONFIG_MAPS, DEPLOYMENTS, EVENTS, PODS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::*;
use std::process::Command;

const NODES: Kind = Kind::new("v1", "Node", "nodes");
const REPLICA_SETS: Kind = Kind::new("apps/v1", "ReplicaSet", "replicasets");
const USERS: Kind = Kind::new("datasync.oarlock.dev/v1alpha1", "CouchDBUser", "couchdbusers");

fn kubectl(cluster: &Cluster) -> Command {
    let mut command = Command::new("kubectl");
    command.arg("--kubeconfig").arg(cluster.kubeconfig());
    command
}

/// Runs a shipped plugin for one namespace, with the token of a new service account there.
async fn start(cluster: &Cluster, namespace: &str, name: &str) -> Host {
    let shipped = std::fs::read_to_string(dist(&format!("plugins/{name}.yaml"))).unwrap();
    let spec = json!({"namespaces": [namespace], "module": {"file": dist(&format!("plugins/{name}.wasm"))}});
    let folder = Folder::with(&[&merge(serde_saphyr::from_str(&shipped).unwrap(), json!({"spec": spec}))]);

    cluster.api(SERVICE_ACCOUNTS, namespace).create("oarlock", json!({})).await;
    let roles = stdout_of(Command::new(dist("oarlock")).args(["rbac", "-n", namespace, "-f"]).arg(folder.path()));
    stdout_of(kubectl(cluster).args(["create", "--validate=false", "-f"]).arg(folder.write("roles", roles)));
    let token = stdout_of(kubectl(cluster).args(["create", "token", "oarlock", "-n", namespace]));
    let mut kubeconfig: Value =
        serde_saphyr::from_str(&std::fs::read_to_string(cluster.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});

    let host = Host::spawn(&folder.write("kubeconfig", kubeconfig.to_string()), folder);
    host.log.wait_for(&line("revision is running")).await;
    host
}

#[track_caller]
fn assert_nothing_was_forbidden(host: &Host) {
    assert!(!host.log.mentions("forbidden"));
}

#[tokio::test]
async fn configmap_publisher_needs_no_more_than_its_roles() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let host = start(&cluster, &namespace, "configmap-publisher").await;
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello").await;
    maps.patch("greeting", json!({"data": {"message": "edited"}})).await;
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello").await;
    assert_nothing_was_forbidden(&host);
}

#[tokio::test]
async fn pod_secret_needs_no_more_than_its_roles() {
    let cluster = Cluster::shared().await;
    let crd = std::fs::read_to_string(dist("plugins/pod-secret.crds.yaml")).unwrap();
    cluster.install_crd(&serde_saphyr::from_str(&crd).unwrap()).await;
    let namespace = cluster.namespace().await;
    let api = |kind| cluster.api(kind, &namespace);
    let host = start(&cluster, &namespace, "pod-secret").await;

    let node = cluster.global(NODES).create(&namespace, json!({})).await;
    let containers = json!([{"name": "web", "image": "web"}]);
    let pod_spec = json!({"nodeName": name_of(&node), "serviceAccountName": "oarlock", "containers": containers});
    let template = json!({"metadata": {"labels": {"app": "web"}}, "spec": pod_spec});
    let spec = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    let deployment = api(DEPLOYMENTS).create("web", json!({"spec": spec})).await;
    let replica_set = json!({"metadata": {"ownerReferences": owned_by(&deployment, true)}, "spec": spec});
    let replica_set = api(REPLICA_SETS).create("web-1", replica_set).await;
    let pod = |labels| {
        let metadata = json!({"labels": labels, "ownerReferences": owned_by(&replica_set, true)});
        json!({"metadata": metadata, "spec": pod_spec})
    };
    let labels = json!({
        "injector.oarlock.dev/node-secret": "node",
        "injector.oarlock.dev/couchdb-secret": "db",
        "injector.oarlock.dev/couchdb-role": "writer",
    });
    api(PODS).create("a", pod(labels)).await;

    let secret = api(SECRETS).wait_for("node", |secret| secret["data"]["NODE_NAME"].is_string()).await;
    api(SECRETS).patch("node", json!({"stringData": {"NODE_NAME": "edited"}})).await;
    api(SECRETS).wait_for("node", |repaired| repaired["data"] == secret["data"]).await;
    eventually(async || api(USERS).list().await.pop().ok_or_else(|| "there is no user".to_owned())).await;

    // A Secret that is someone else's earns the pod an Event.
    api(SECRETS).create("taken", json!({})).await;
    api(PODS).create("b", pod(json!({"injector.oarlock.dev/node-secret": "taken"}))).await;
    eventually(async || {
        let events = api(EVENTS).list().await;
        let is_warned = events.iter().any(|event| event["type"] == "Warning" && event["regarding"]["name"] == "b");
        if is_warned { Ok(()) } else { Err(format!("no Warning on the pod among {events:?}")) }
    })
    .await;
    assert_nothing_was_forbidden(&host);
}
