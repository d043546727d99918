//! Losing all pods, and the EtcdCluster itself.

use super::CURRENT;
use super::fixture::{Fixture, kill, members};
use super::writer::Writer;
use crate::support::kind::CLAIMS;
use crate::support::*;

fn has_lost_quorum(status: &Value, words: &str) -> bool {
    let available = condition(status, "Available");
    available["status"] == "False"
        && available["reason"] == "QuorumLost"
        && text(&available["message"]).contains(words)
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn the_smallest_spec_keeps_its_data_through_the_loss_of_all_pods_and_its_own_deletion() {
    let fixture = Fixture::new().await;
    fixture.create(json!({"size": 3})).await;
    let before = fixture.settled(3, CURRENT).await;
    let writer = Writer::start(&fixture).await;

    let old = fixture.pods.list().await;
    stdout_of(
        fixture
            .kubectl()
            .args(["delete", "pods", "--all", "--wait=false"]),
    );
    let is_new_and_ready = |pod: &Value| {
        old.iter()
            .all(|old| old["metadata"]["uid"] != pod["metadata"]["uid"])
            && pod["status"]["containerStatuses"][0]["ready"] == true
    };
    for pod in &old {
        fixture.pods.wait_for(name_of(pod), is_new_and_ready).await;
    }

    let after = fixture.settled(3, CURRENT).await;
    assert_eq!(
        (&after["clusterID"], &after["memberDetails"]),
        (&before["clusterID"], &before["memberDetails"])
    );
    assert_eq!(after["storage"], "Persistent");

    fixture.delete("background").await;
    fixture.create(json!({"size": 3})).await;
    let again = fixture.settled(3, CURRENT).await;
    assert_eq!(
        (&again["clusterID"], &again["memberDetails"]),
        (&before["clusterID"], &before["memberDetails"])
    );
    assert_eq!(
        names(&json!(fixture.api(CLAIMS).list().await)),
        members(&again)
    );
    writer.assert_nothing_lost(&fixture, &members(&again)).await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_seed_whose_volume_is_wiped_does_not_start_an_empty_cluster() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 1, "pod": fixture.volumes(1).await}))
        .await;
    let seed = fixture
        .pods
        .get(members(&fixture.settled(1, CURRENT).await)[0])
        .await
        .unwrap();
    std::fs::remove_dir_all(fixture.volume_path(0).join("data")).unwrap();
    kill(&seed);
    fixture
        .status(|status| has_lost_quorum(status, "cannot fetch cluster info"))
        .await;
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn without_claims_it_reports_lost_quorum_and_creates_nothing() {
    let fixture = Fixture::new().await;
    fixture
        .create(json!({"size": 2, "pod": {"ephemeral": true}}))
        .await;
    let before = fixture.settled(2, CURRENT).await;
    let [first, last] = members(&before)[..] else {
        panic!("{before}")
    };

    // Unless it is paused, the controller may remove the member while its pod is stopping, and so
    // save the cluster.
    fixture.edit(json!({"paused": true})).await;
    fixture
        .status(|status| status["controlPaused"] == true)
        .await;
    fixture.pods.delete(first).await;
    fixture.pods.wait_until_gone(first).await;
    fixture.edit(json!({"paused": false})).await;
    fixture
        .status(|status| has_lost_quorum(status, "1 of 2 voters have their data"))
        .await;

    // The startup probe is also the liveness probe, so a member that passes it is left to wait for
    // quorum.
    let killed = fixture.pods.get(last).await.unwrap();
    kill(&killed);
    let has_restarted = |pod: &Value| {
        let [old, new] = [&killed, pod].map(|pod| &pod["status"]["containerStatuses"][0]);
        new["containerID"] != old["containerID"] && new["started"] == true
    };
    fixture.pods.wait_for(last, has_restarted).await;

    fixture.pods.delete(last).await;
    fixture.pods.wait_until_gone(last).await;
    // Each edit is one more reconcile, and seeding would take two.
    for size in [3, 1, 2] {
        fixture.edit(json!({"size": size})).await;
        let status = fixture
            .status(|status| has_lost_quorum(status, "0 of 2 voters have their data"))
            .await;
        assert_eq!(
            (&status["clusterID"], &status["seed"]),
            (&before["clusterID"], &json!(""))
        );
        assert_eq!(fixture.pod_names().await, [""; 0]);
    }
    fixture.wait_for_events(&["QuorumLost"]).await;
}
