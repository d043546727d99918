//! Agents that register in a way that the controller does not understand.

use super::*;

pub fn several_hubs() -> Value {
    let secrets = json!({"kubeConfigSecrets": [{"name": BOOTSTRAP}, {"name": "standby"}]});
    json!({
        "featureGates": [{"feature": "MultipleHubs", "mode": "Enable"}],
        "bootstrapKubeConfigs": {"type": "LocalSecrets", "localSecretsConfig": secrets},
    })
}

#[tokio::test]
async fn an_agent_that_gains_several_hubs_while_it_is_stopped_starts_again_with_its_credentials() {
    let (spoke, host) = start(json!({})).await;
    spoke.move_hub().await;
    spoke.wait_for_replicas(0).await;
    spoke
        .klusterlets
        .patch(
            &spoke.name,
            json!({"spec": {"registrationConfiguration": several_hubs()}}),
        )
        .await;

    assert_eq!(
        spoke.wait_for_condition("False").await["reason"],
        "RebootstrapCancelled"
    );
    spoke.wait_for_replicas(spoke::REPLICAS).await;
    spoke
        .event("Normal", "LeftAlone", "spec.registrationConfiguration")
        .await;
    assert!(spoke.is_registered().await);
    assert_clean(&host);
}
