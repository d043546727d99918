//! The image and the chart, as an administrator uses them.

use super::identity;
use super::release::{PUBLISHER, Release};
use crate::support::kind::{CONFIG_MAPS, PODS};
use crate::support::*;
use std::process::Command;

fn identities_and_restarts(pods: &[Value]) -> Vec<(&Value, &Value)> {
    pods.iter()
        .map(|pod| {
            (
                &pod["metadata"]["uid"],
                &pod["status"]["containerStatuses"][0]["restartCount"],
            )
        })
        .collect()
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn one_apply_adds_a_plugin_and_another_swaps_it_with_no_restart() {
    let release = Release::install("swap", json!({})).await;
    let before = release.hosts(2).await;
    let served = release.cluster.namespace().await;
    let other = release.cluster.namespace().await;

    let mut plugin = read_yaml(&dist("plugins/configmap-publisher.yaml"));
    plugin["metadata"] = json!({"name": "greeter", "labels": {"release": release.name}});
    plugin["spec"]["namespaces"] = json!([served]);
    plugin["spec"]["module"] = release
        .store_module("first", "plugins/configmap-publisher.wasm")
        .await;
    let document = release.folder.write("plugin.json", plugin.to_string());
    let mut rbac = Command::new(dist("oarlock"));
    rbac.args([
        "rbac",
        "--installation",
        &release.name,
        "--namespace",
        &release.name,
        "-f",
    ])
    .arg(&document);
    let roles = release.folder.write("roles.yaml", stdout_of(&mut rbac));
    // The Plugin goes first, so it has to wait for its roles.
    stdout_of(
        release
            .cluster
            .kubectl()
            .arg("apply")
            .arg("-f")
            .arg(&document)
            .arg("-f")
            .arg(roles),
    );

    let maps = release.cluster.api(CONFIG_MAPS, &served);
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello")
        .await;
    let first = release.running("greeter").await;

    let module = release
        .store_module("second", "test-guests/publisher-v2.wasm")
        .await;
    release
        .plugins
        .patch("greeter", json!({"spec": {"module": module}}))
        .await;
    maps.wait_for("greeting", |map| map["data"]["message"] == "HELLO")
        .await;
    assert_ne!(
        release.running("greeter").await["revision"],
        first["revision"]
    );

    let after = release.hosts(2).await;
    assert_eq!(
        identities_and_restarts(&after),
        identities_and_restarts(&before)
    );
    assert!(
        identities_and_restarts(&after)
            .iter()
            .all(|(_, restarts)| **restarts == 0)
    );
    assert_eq!(
        release
            .cluster
            .api(CONFIG_MAPS, &other)
            .get("greeting")
            .await,
        None
    );
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_switch_runs_a_plugin_as_its_account_beside_a_tenants_and_it_outlasts_its_leader() {
    let values = |enabled: bool| json!({"plugins": {"configmap-publisher": {"enabled": enabled}}});
    let _alone = PUBLISHER.lock().await;
    let release = Release::install("switch", values(false)).await;
    let before = release.hosts(2).await;
    let served = release.cluster.namespace().await;
    release.upgrade(merge(
        values(true),
        json!({"plugins": {"configmap-publisher": {"namespaces": [served]}}}),
    ));
    let maps = release.cluster.api(CONFIG_MAPS, &served);
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello")
        .await;
    assert_eq!(
        identities_and_restarts(&release.hosts(2).await),
        identities_and_restarts(&before)
    );

    identity::the_account_and_not_the_host_decides(&release, &served).await;
    identity::a_namespaces_administrator_deploys_and_upgrades(&release).await;

    let leader = release.leader().await;
    assert_contains(
        &release.metrics().await,
        &[r#"controller_runtime_reconcile_total{controller="configmap-publisher""#],
    );
    let log = stdout_of(release.kubectl().args(["logs", &leader]));
    assert!(
        !log.contains("compile cache"),
        "the cache must work on a read-only root: {log}"
    );

    let exec = |program: &[&str]| {
        release
            .kubectl()
            .args(["exec", &leader, "--"])
            .args(program)
            .output()
            .unwrap()
    };
    assert!(exec(&["/oarlock", "--version"]).status.success());
    assert!(!exec(&["/bin/sh", "-c", "true"]).status.success());

    release.pods.delete(&leader).await;
    release.pods.wait_until_gone(&leader).await;
    maps.patch("greeting", json!({"data": {"message": "edited"}}))
        .await;
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello")
        .await;
    assert_ne!(release.leader().await, leader);
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_pod_with_a_faulty_kubeconfig_does_not_turn_to_its_own_cluster() {
    let values = json!({
        "replicas": 1,
        "extraEnv": [{"name": "KUBECONFIG", "value": "/plugins/pod-secret.wasm"}],
    });
    let release = Release::install("astray", values).await;
    eventually(async || {
        let pods = json!(release.pods.list().await);
        let status = pods[0]["status"]["containerStatuses"].to_string();
        let is_refused = status.contains("cannot use the kubeconfig /plugins/pod-secret.wasm");
        ensure(is_refused, status)
    })
    .await;
}

/// What OpenShift's admission writes into a pod.
fn assigned_user() -> Value {
    json!({"runAsUser": 1_000_660_000, "fsGroup": 1_000_660_000})
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn the_chart_runs_and_keeps_its_cache_as_a_user_that_the_image_does_not_know() {
    let values = json!({
        "replicas": 1,
        "podSecurityContext": assigned_user(),
        "serviceAccount": {"name": "rower"},
        "plugins": {"ignition": {"enabled": true}},
    });
    let release = Release::install("any-user", values).await;
    release.running("ignition").await;
    let log = stdout_of(release.kubectl().args(["logs", &release.leader().await]));
    assert_contains(&log, &["compiling"]);
    assert!(!log.contains("compile cache"), "{log}");
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn the_image_alone_has_a_cache_for_such_a_user_too() {
    let cluster = Cluster::node().await;
    let namespace = cluster.namespace().await;
    let accounts = cluster.api(kind::SERVICE_ACCOUNTS, &namespace);
    accounts.wait_for("default", |_| true).await;
    let container = json!({
        "name": "oarlock",
        "image": "localhost/oarlock:test",
        "args": ["inspect", "plugins/ignition.wasm"],
        "securityContext": {"capabilities": {"drop": ["ALL"]}},
    });
    let spec = json!({
        "restartPolicy": "Never",
        "securityContext": assigned_user(),
        "containers": [container],
    });
    let pods = cluster.api(PODS, &namespace);
    pods.create("inspect", json!({"spec": spec})).await;
    let has_succeeded = |pod: &Value| pod["status"]["phase"] == "Succeeded";
    pods.wait_for("inspect", has_succeeded).await;
    let log = stdout_of(
        cluster
            .kubectl()
            .args(["logs", "inspect", "-n", &namespace]),
    );
    assert!(!log.contains("compile cache"), "{log}");
}
