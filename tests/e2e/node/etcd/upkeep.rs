//! New settings, a new CA and larger claims.

use super::CURRENT;
use super::client::Credentials;
use super::fixture::{CLASSES, Fixture, members};
use super::writer::Writer;
use crate::support::kind::CLAIMS;
use crate::support::*;
use std::sync::Arc;

const LONG_OVERLAP: u32 = 3600;

/// Waits until every pod is in a stage of the rotation, and ready.
async fn rolled_into(fixture: &Fixture, stage: &str) {
    let is_there = |status: &Value| {
        condition(status, "RotatingCA")["reason"] == stage
            && condition(status, "Reconciling").is_null()
    };
    fixture.status(is_there).await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn the_ca_is_rotated_and_the_pods_are_rolled_with_no_acknowledged_write_lost() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 3, "TLS": {"generated": true}}))
        .await;
    let before = fixture.settled(3, CURRENT).await;
    let original = Arc::new(Credentials::generated(&fixture).await);
    let writer = Writer::start_as(&fixture, Some(original.clone())).await;
    let set_overlap = async |seconds: u32| {
        fixture
            .edit(json!({"TLS": {"caOverlapSeconds": seconds}}))
            .await
    };

    // In each stage the client has only the Secret of the stage before.
    let tls = json!({"caGeneration": 1, "caOverlapSeconds": LONG_OVERLAP});
    fixture
        .edit(json!({"TLS": tls, "pod": {"labels": {"tier": "gold"}}}))
        .await;
    writer
        .during("the first stage", rolled_into(&fixture, "Trusting"))
        .await;
    writer.wait_for_a_write().await;
    let trusting = Credentials::generated(&fixture).await;
    assert_eq!(trusting.roots().len(), 2);
    writer.switch_to(trusting);

    set_overlap(0).await;
    fixture
        .status(|status| condition(status, "RotatingCA")["reason"] == "Signing")
        .await;
    set_overlap(LONG_OVERLAP).await;
    writer
        .during("the second stage", rolled_into(&fixture, "Signing"))
        .await;
    writer.wait_for_a_write().await;
    writer.switch_to(Credentials::generated(&fixture).await);

    set_overlap(0).await;
    let after = writer
        .during("the last stage", fixture.settled(3, CURRENT))
        .await;
    writer.wait_for_a_write().await;
    let last = Credentials::generated(&fixture).await;
    assert!(last.roots().len() == 1 && last.roots() != original.roots());
    assert_eq!(after["memberDetails"], before["memberDetails"]);
    for pod in fixture.pods.list().await {
        assert_eq!(pod["metadata"]["labels"]["tier"], "gold");
    }
    writer.assert_nothing_lost(&fixture, &members(&after)).await;

    let [new_ca, ..] = last.flags();
    let outdated = original
        .etcdctl(&fixture.address(), &["get", "any", &new_ca])
        .await;
    assert!(outdated.is_err(), "the old CA's certificate is still taken");
}

/// Nothing here can grow a volume, so it ends where a driver would begin.
#[tokio::test]
#[ignore = "needs make test-node"]
async fn the_quota_follows_the_claim_which_grows_once_its_class_allows() {
    let fixture = Fixture::new().await;
    let classes = fixture.release.cluster.global(CLASSES);
    classes
        .create(
            &fixture.namespace,
            json!({"provisioner": "example.com/disk"}),
        )
        .await;
    let sized = |size: &str| json!({"persistentVolumeClaimSpec": {"resources": {"requests": {"storage": size}}}});
    fixture
        .create(json!({"size": 1, "pod": merge(fixture.volumes(1).await, sized("1Gi"))}))
        .await;
    let status = fixture.settled(1, CURRENT).await;
    let member = members(&status)[0];
    let log = stdout_of(fixture.kubectl().args(["logs", member]));
    assert_contains(&log, &[r#""quota-backend-bytes":268435456"#]);

    fixture.edit(json!({"pod": sized("16Gi")})).await;
    fixture
        .status(|status| condition(status, "Blocked")["reason"] == "ClaimCannotGrow")
        .await;
    classes
        .patch(&fixture.namespace, json!({"allowVolumeExpansion": true}))
        .await;
    fixture
        .status(|status| condition(status, "Updating").is_object())
        .await;
    let claim = fixture.api(CLAIMS).get(member).await.unwrap();
    assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "16Gi");
}
