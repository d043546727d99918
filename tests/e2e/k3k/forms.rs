//! Clusters with `secretMounts` or `spec.expose`. The objects are shaped after k3k's source.

use super::fixture::{CURRENT, FINALIZER, Fixture, SERVICES, is_held};
use crate::support::kind::PODS;
use crate::support::*;

const DATABASE_PASSWORD: &str = "c0rrect-h0rse";
const SERVICE: &str = "k3k-my-demo-service";

async fn mount_drop_in(fixture: &Fixture, content: &str) {
    fixture.put_secret("settings", "config.yaml", content).await;
    let mount =
        json!({"secretName": "settings", "mountPath": "/opt/rancher/k3s/server/config.yaml.d/"});
    fixture
        .clusters()
        .patch("my-demo", json!({"spec": {"secretMounts": [mount]}}))
        .await;
}

/// Two pods with no etcd behind them, which have the finalizer already.
async fn with_external_datastore() -> Fixture {
    let fixture = Fixture::shared(CURRENT).await;
    mount_drop_in(
        &fixture,
        &format!("datastore-endpoint: postgres://k3s:{DATABASE_PASSWORD}@db/k3s\n"),
    )
    .await;
    fixture.create_pods(&[0, 1]).await;
    for ordinal in [0, 1] {
        fixture
            .api(PODS)
            .patch(
                &fixture.pod(ordinal),
                json!({"metadata": {"finalizers": [FINALIZER]}}),
            )
            .await;
    }
    fixture
}

#[tokio::test]
async fn a_datastore_in_a_mounted_secret_holds_no_pod() {
    let fixture = with_external_datastore().await;
    fixture.delete(1).await;
    let host = fixture.run(&fixture.plugin(json!({})), None).await;

    fixture.wait_until_gone(1).await;
    fixture
        .api(PODS)
        .wait_for(&fixture.pod(0), |pod| !is_held(pod))
        .await;
    assert!(!host.log.mentions(DATABASE_PASSWORD));
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn without_the_grant_for_mounted_secrets_the_empty_etcd_ca_tells() {
    let fixture = with_external_datastore().await;
    let stored = json!({
        "serverCA": {"Content": fixture.k3s.server_ca.certificate()},
        "etcdServerCA": {"Content": ""},
    });
    fixture
        .put_secret("k3k-my-demo-bootstrap", "bootstrap", &stored.to_string())
        .await;
    fixture.delete(1).await;
    let mut plugin = fixture.plugin(json!({}));
    let rules = plugin["spec"]["grants"]["kube"].as_array_mut().unwrap();
    rules.retain(|rule| rule["resources"][0] != "secrets" || rule["names"].is_array());
    let host = fixture.run(&plugin, None).await;

    fixture.wait_until_gone(1).await;
    host.log.wait_for(&line("call denied")).await;
}

#[tokio::test]
async fn members_are_removed_beside_a_mount_and_with_etcds_port_dropped_or_renumbered() {
    let fixture = Fixture::shared(CURRENT).await;
    mount_drop_in(&fixture, "disable: [traefik]\n").await;
    let mut etcd = fixture.start_servers(&[0, 1, 2]).await;
    let host = fixture.run(&fixture.plugin(json!({})), Some(&etcd)).await;

    let dropped = json!([{"name": "k3s-server-port", "port": 443, "targetPort": 6443}]);
    fixture
        .api(SERVICES)
        .patch(SERVICE, json!({"spec": {"ports": dropped}}))
        .await;
    etcd.members[2].stop();
    fixture.delete_and_wait(2).await;
    fixture.assert_members(&etcd, &[0, 1]).await;

    // This member still runs, since one of two has no quorum.
    let renumbered = json!([{"name": "k3s-etcd-port", "port": 12379}]);
    fixture
        .api(SERVICES)
        .patch(SERVICE, json!({"spec": {"ports": renumbered}}))
        .await;
    fixture.delete_and_wait(1).await;
    etcd.members[1].stop();
    fixture.assert_members(&etcd, &[0]).await;
    fixture.assert_clean(&host).await;
}
