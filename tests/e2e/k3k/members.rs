//! Removal from a real etcd, with the CA from the bootstrap Secret.

use super::fixture::{CURRENT, Fixture, is_held};
use crate::support::kind::PODS;
use crate::support::*;

#[tokio::test]
async fn deleting_server_1_of_a_hyphenated_cluster_removes_its_member_and_not_that_of_server_10() {
    let fixture = Fixture::shared(CURRENT).await;
    let mut etcd = fixture.start_servers(&[0, 1, 10]).await;
    let host = fixture.run(&fixture.plugin(json!({})), Some(&etcd)).await;

    fixture
        .set_status(
            1,
            json!({"podIP": etcd.members[2].ip, "podIPs": [{"ip": etcd.members[2].ip}]}),
        )
        .await;
    etcd.members[1].stop();
    fixture.delete_and_wait(1).await;
    fixture.assert_members(&etcd, &[0, 10]).await;
    fixture.event("MemberRemoved", &fixture.pod(1)).await;
    fixture.wait_until_held(&[0, 10]).await;
    assert_eq!(fixture.k3s.server.connections(), 0);
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn a_pod_with_no_ip_loses_its_member() {
    let fixture = Fixture::shared(CURRENT).await;
    let mut etcd = fixture.start_servers(&[0, 1, 2]).await;
    let _host = fixture.run(&fixture.plugin(json!({})), Some(&etcd)).await;

    fixture
        .set_status(2, json!({"podIP": null, "podIPs": null}))
        .await;
    assert_eq!(
        fixture.api(PODS).get(&fixture.pod(2)).await.unwrap()["status"]["podIP"],
        Value::Null
    );
    etcd.members[2].stop();
    fixture.delete_and_wait(2).await;
    fixture.assert_members(&etcd, &[0, 1]).await;
}

#[tokio::test]
async fn a_member_that_never_started_is_removed_and_the_last_member_is_not() {
    let fixture = Fixture::shared(CURRENT).await;
    let etcd = fixture.start_servers(&[0]).await;
    // etcd dials a new member, so it gets an address that this test has claimed.
    let ip = etcd.members[0].ip;
    etcd.ctl(&[
        "member",
        "add",
        "new",
        "--learner",
        &format!("--peer-urls=https://{ip}:11381"),
    ])
    .await;
    fixture.create_pods(&[1, 2]).await;
    fixture.set_status(1, json!({"podIP": ip})).await;
    let host = fixture.run(&fixture.plugin(json!({})), Some(&etcd)).await;

    assert_eq!(etcd.member_names().await.len(), 2);
    fixture.delete_and_wait(1).await;
    fixture.assert_members(&etcd, &[0]).await;

    fixture.delete_and_wait(0).await;
    fixture.event("MemberKept", "the only voter").await;
    fixture.assert_members(&etcd, &[0]).await;
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn without_quorum_a_pod_is_held_until_its_member_can_be_removed() {
    let fixture = Fixture::shared(CURRENT).await;
    let mut etcd = fixture.start_servers(&[0, 1, 2]).await;
    let _host = fixture.run(&fixture.plugin(json!({})), Some(&etcd)).await;

    etcd.members[1].stop();
    etcd.members[2].stop();
    fixture.delete(1).await;
    assert_eq!(
        fixture
            .event("RemovalBlocked", "cannot list the members")
            .await["type"],
        "Warning"
    );
    assert!(is_held(
        &fixture.api(PODS).get(&fixture.pod(1)).await.unwrap()
    ));

    etcd.launch(2);
    fixture.wait_until_gone(1).await;
    fixture.assert_members(&etcd, &[0, 2]).await;
}
