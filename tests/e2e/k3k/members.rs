//! Removal from a real etcd, with the CA from the bootstrap Secret.

use super::site::{CURRENT, Site, is_held};
use crate::support::kind::PODS;
use crate::support::*;

#[tokio::test]
async fn deleting_server_1_of_a_hyphenated_cluster_removes_its_member_and_not_that_of_server_10() {
    let site = Site::shared(CURRENT).await;
    let mut etcd = site.start_servers(&[0, 1, 10]).await;
    let host = site.run(&site.plugin(json!({})), Some(&etcd)).await;

    site.set_status(
        1,
        json!({"podIP": etcd.members[2].ip, "podIPs": [{"ip": etcd.members[2].ip}]}),
    )
    .await;
    etcd.members[1].stop();
    site.delete_and_wait(1).await;
    site.assert_members(&etcd, &[0, 10]).await;
    site.event("MemberRemoved", &site.pod(1)).await;
    site.wait_until_held(&[0, 10]).await;
    assert_eq!(site.k3s.server.connections(), 0);
    site.assert_clean(&host).await;
}

#[tokio::test]
async fn a_pod_with_no_ip_loses_its_member() {
    let site = Site::shared(CURRENT).await;
    let mut etcd = site.start_servers(&[0, 1, 2]).await;
    let _host = site.run(&site.plugin(json!({})), Some(&etcd)).await;

    site.set_status(2, json!({"podIP": null, "podIPs": null}))
        .await;
    assert_eq!(
        site.api(PODS).get(&site.pod(2)).await.unwrap()["status"]["podIP"],
        Value::Null
    );
    etcd.members[2].stop();
    site.delete_and_wait(2).await;
    site.assert_members(&etcd, &[0, 1]).await;
}

#[tokio::test]
async fn a_member_that_never_started_is_removed_and_the_last_member_is_not() {
    let site = Site::shared(CURRENT).await;
    let etcd = site.start_servers(&[0]).await;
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
    site.create_pods(&[1, 2]).await;
    site.set_status(1, json!({"podIP": ip})).await;
    let host = site.run(&site.plugin(json!({})), Some(&etcd)).await;

    assert_eq!(etcd.member_names().await.len(), 2);
    site.delete_and_wait(1).await;
    site.assert_members(&etcd, &[0]).await;

    site.delete_and_wait(0).await;
    site.event("MemberKept", "the only voter").await;
    site.assert_members(&etcd, &[0]).await;
    site.assert_clean(&host).await;
}

#[tokio::test]
async fn without_quorum_a_pod_is_held_until_its_member_can_be_removed() {
    let site = Site::shared(CURRENT).await;
    let mut etcd = site.start_servers(&[0, 1, 2]).await;
    let _host = site.run(&site.plugin(json!({})), Some(&etcd)).await;

    etcd.members[1].stop();
    etcd.members[2].stop();
    site.delete(1).await;
    assert_eq!(
        site.event("RemovalBlocked", "cannot list the members")
            .await["type"],
        "Warning"
    );
    assert!(is_held(&site.api(PODS).get(&site.pod(1)).await.unwrap()));

    etcd.launch(2);
    site.wait_until_gone(1).await;
    site.assert_members(&etcd, &[0, 2]).await;
}
