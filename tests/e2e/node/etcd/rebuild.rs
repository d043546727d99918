//! Rebuilding a cluster from the data of one member.

use super::fixture::{Fixture, members};
use super::writer::Writer;
use super::{CURRENT, OLDER};
use crate::support::kind::CLAIMS;
use crate::support::*;

/// Destroys all members but the first. Gives that one's name.
async fn lose_the_majority_and_rebuild(fixture: &Fixture, size: usize, version: &str) -> String {
    let before = fixture.settled(size, version).await;
    let writer = Writer::start(fixture).await;
    let rebuild = json!({"backupStorageType": "Member"});
    let needless = fixture.restore("needless", rebuild.clone()).await;
    assert_contains(text(&needless["reason"]), &["has quorum"]);

    let names = members(&before);
    let (survivor, lost) = names.split_first().unwrap();
    // A follower may lack the very last writes, so only those that it has shown are sure to stay.
    let mut acknowledged = writer.acknowledged();
    writer
        .assert_kept(fixture, &[survivor], &acknowledged)
        .await;
    fixture.destroy(lost).await;
    let rebuilt = fixture.restore("rebuild", rebuild).await;
    assert_eq!(
        (&rebuilt["phase"], text(&rebuilt["member"])),
        (&json!("Succeeded"), *survivor),
        "{rebuilt:#}"
    );

    let until_rebuilt = writer.acknowledged().len();
    let after = writer
        .during("the regrowth", fixture.settled(size, version))
        .await;
    acknowledged.extend_from_slice(&writer.acknowledged()[until_rebuilt..]);
    writer
        .assert_kept(fixture, &members(&after), &acknowledged)
        .await;
    (*survivor).to_owned()
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn three_members_are_rebuilt_from_the_claim_of_one() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 3, "version": OLDER, "pod": fixture.volumes(6).await}))
        .await;
    let survivor = lose_the_majority_and_rebuild(&fixture, 3, OLDER).await;
    let kept = fixture.api(CLAIMS).get(&survivor).await.unwrap();
    assert_eq!(kept["metadata"]["labels"]["etcd_retired"], "true");
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn members_without_claims_are_rebuilt_from_one_that_still_runs() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 2, "pod": {"ephemeral": true}}))
        .await;
    lose_the_majority_and_rebuild(&fixture, 2, CURRENT).await;
    assert_eq!(fixture.api(CLAIMS).list().await, [Value::Null; 0]);
}
