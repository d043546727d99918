//! Valid specs and settings that cannot work, and how a user mends them.

use super::fixture::{Fixture, members};
use super::{CURRENT, PREVIOUS};
use crate::support::*;

async fn wait_for_message(fixture: &Fixture, kind: &str, words: &str) -> Value {
    fixture
        .status(|status| {
            condition(status, kind)["message"]
                .as_str()
                .is_some_and(|text| text.contains(words))
        })
        .await
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn an_edit_mends_a_seed_a_learner_and_an_upgrade_that_cannot_start() {
    let fixture = Fixture::new().await;
    let pod = json!({
        "ephemeral": true,
        "ClusterDomain": ".wrong.cluster.local",
        "securityContext": {"runAsNonRoot": true, "runAsUser": 9000},
        "containerSecurityContext": {"readOnlyRootFilesystem": true},
    });
    fixture
        .create(json!({"size": 1, "version": PREVIOUS, "pod": pod}))
        .await;
    wait_for_message(&fixture, "Available", "check-dns is still running").await;
    fixture
        .edit(json!({"pod": {"DNSTimeoutInSecond": 1}}))
        .await;
    wait_for_message(
        &fixture,
        "Available",
        "wrong.cluster.local does not resolve",
    )
    .await;

    fixture
        .edit(json!({"pod": {"ClusterDomain": ".cluster.local", "DNSTimeoutInSecond": 0}}))
        .await;
    fixture.settled(1, PREVIOUS).await;

    // There is only one node.
    fixture
        .edit(json!({"size": 3, "pod": {"antiAffinity": true}}))
        .await;
    wait_for_message(&fixture, "Recovering", "anti-affinity").await;
    fixture.ctl(&["put", "kept", "yes"]).await;
    fixture.edit(json!({"pod": {"antiAffinity": false}})).await;
    let before = fixture.settled(3, PREVIOUS).await;

    let absent = format!("{CURRENT}99");
    fixture.edit(json!({"version": absent})).await;
    wait_for_message(&fixture, "Recovering", &format!("localhost/etcd:v{absent}")).await;
    assert_eq!(
        fixture.ctl(&["get", "kept", "--print-value-only"]).await,
        "yes\n"
    );
    fixture.edit(json!({"version": PREVIOUS})).await;
    assert_eq!(
        members(&fixture.settled(3, PREVIOUS).await),
        members(&before)
    );
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn authentication_that_shuts_the_controller_out_is_not_taken_for_lost_quorum() {
    let fixture = Fixture::new().await;
    fixture.create(json!({"size": 1})).await;
    let before = fixture.settled(1, CURRENT).await;
    for command in [
        &["user", "add", "root:secret"][..],
        &["user", "grant-role", "root", "root"],
        &["auth", "enable"],
    ] {
        // None of these can be repeated after a reply that came too late.
        fixture
            .ctl(&[&["--command-timeout=60s"], command].concat())
            .await;
    }

    fixture.edit(json!({"size": 2})).await;
    let status = wait_for_message(&fixture, "Available", "authentication is on").await;
    let available = condition(&status, "Available");
    assert_eq!(
        [&available["status"], &available["reason"]],
        ["Unknown", "Unreachable"]
    );
    assert_eq!(fixture.pod_names().await, members(&before));

    fixture
        .ctl(&["--user=root:secret", "auth", "disable"])
        .await;
    fixture.settled(2, CURRENT).await;
}
