//! The four deploy modes, with a plugin that serves the whole cluster.

use super::*;

pub const DEFAULT_NAMESPACE: &str = "open-cluster-management-agent";
pub const SPLIT: &[&str] = &["registration-agent", "work-agent"];
pub const SINGLE: &[&str] = &["agent"];

/// Another controller's condition must survive.
pub async fn rebootstrap(spoke: &Spoke, host: &Host) {
    let other = json!({
        "type": "Available",
        "status": "True",
        "reason": "Fine",
        "message": "100%",
        "observedGeneration": 1,
        "lastTransitionTime": "2020-01-01T00:00:00Z",
    });
    spoke
        .klusterlets
        .patch(
            &format!("{}/status", spoke.name),
            json!({"status": {"conditions": [other]}}),
        )
        .await;
    spoke.move_hub().await;
    spoke.wait_for_replicas(0).await;
    spoke.wait_until_seen(host).await;
    assert!(
        spoke.is_registered().await,
        "the Secret of {} went before its agent had stopped",
        spoke.name
    );

    spoke.expect_rebootstrap("server").await;
    let status = spoke.klusterlets.get(&spoke.name).await.unwrap()["status"].take();
    assert_eq!(
        status["conditions"],
        json!([other, spoke.condition().await])
    );
}

pub async fn rebootstrap_in_every_mode(cluster: &Cluster, host: &Host) {
    let modes = [
        ("plain", json!({}), DEFAULT_NAMESPACE, SPLIT),
        (
            "default",
            json!({"namespace": "open-cluster-management-a", "deployOption": {"mode": "Default"}}),
            "open-cluster-management-a",
            SPLIT,
        ),
        (
            "single",
            json!({
                "namespace": "open-cluster-management-b",
                "deployOption": {"mode": "Singleton"},
            }),
            "open-cluster-management-b",
            SINGLE,
        ),
        (
            "hosted",
            json!({"namespace": DEFAULT_NAMESPACE, "deployOption": {"mode": "Hosted"}}),
            "hosted",
            SPLIT,
        ),
        (
            "both",
            json!({"deployOption": {"mode": "SingletonHosted"}}),
            "both",
            SINGLE,
        ),
    ];
    let run = async |(name, spec, namespace, roles)| {
        let spoke = Spoke::create(cluster, name, spec, namespace, roles).await;
        rebootstrap(&spoke, host).await;
        spoke.klusterlets.delete(name).await;
    };
    futures::future::join_all(modes.map(run)).await;
}

#[tokio::test]
async fn each_mode_restarts_its_own_deployments_and_keeps_other_conditions() {
    let cluster = Cluster::private().await;
    cluster.install_crd(&small_crd()).await;
    let host = Host::start_with_roles(&cluster, &[&controller(json!({}))]).await;
    rebootstrap_in_every_mode(&cluster, &host).await;
    assert_clean(&host);
}
