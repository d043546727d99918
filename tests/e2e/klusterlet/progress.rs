//! The steps of a re-bootstrap.

use super::*;

#[tokio::test]
async fn the_secret_stays_until_the_last_pod_is_gone_and_a_long_wait_gives_a_warning() {
    let (spoke, host) = start(json!({"checkSeconds": 1, "stuckAfterSeconds": 1})).await;
    spoke.add_pod("evicted").await;
    spoke
        .pods
        .patch("evicted/status", json!({"status": {"phase": "Failed"}}))
        .await;
    spoke.add_pod("leaving").await;
    spoke
        .pods
        .patch(
            "leaving",
            json!({"metadata": {"finalizers": ["example.com/hold"]}}),
        )
        .await;
    spoke.pods.delete("leaving").await;

    spoke.move_hub().await;
    spoke
        .event("Warning", "RebootstrapStuck", "has not observed")
        .await;
    spoke.stop_agents().await;
    spoke
        .event("Warning", "RebootstrapStuck", "still has pod leaving")
        .await;
    assert!(spoke.is_registered().await);

    spoke
        .pods
        .patch("leaving", json!({"metadata": {"finalizers": null}}))
        .await;
    spoke.wait_until_restarted().await;
    assert_clean(&host);
}

#[tokio::test]
async fn a_host_that_is_killed_while_the_agent_is_down_leaves_enough_for_the_next() {
    let (spoke, host) = start(json!({})).await;
    spoke.move_hub().await;
    spoke.wait_for_replicas(0).await;
    drop(host);

    spoke.stop_agents().await;
    let plugin = controller(json!({"namespaces": [spoke.namespace]}));
    let host = Host::start_with_roles(&Cluster::shared().await, &[&plugin]).await;
    spoke.wait_until_restarted().await;
    assert_clean(&host);
}

#[tokio::test]
async fn with_an_operator_it_waits_for_the_scaling_and_does_none() {
    let (spoke, host) = start(json!({"scaling": "operator"})).await;
    spoke.move_hub().await;
    spoke.wait_for_condition("True").await;
    spoke.wait_until_seen(&host).await;
    assert_eq!(
        spoke.deployments.get(&spoke.agents[0]).await.unwrap()["metadata"]["generation"],
        1
    );
    assert!(spoke.is_registered().await);

    spoke
        .deployments
        .patch(&spoke.agents[0], json!({"spec": {"replicas": 0}}))
        .await;
    spoke.stop_agents().await;
    spoke.wait_for_condition("False").await;
    spoke.wait_until_seen(&host).await;
    assert!(!spoke.is_registered().await);
    assert_eq!(
        spoke.deployments.get(&spoke.agents[0]).await.unwrap()["spec"]["replicas"],
        0
    );
    assert_clean(&host);
}
