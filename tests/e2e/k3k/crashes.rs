//! The host is killed after each write.

use super::site::{CURRENT, STATEFUL_SETS, Site, is_held};
use crate::support::crash::{assert_every_crash_ends_alike, comparable};
use crate::support::kind::PODS;
use crate::support::*;

#[tokio::test]
async fn removing_a_server_and_then_the_cluster_ends_alike_wherever_the_host_is_killed() {
    assert_every_crash_ends_alike(7, async |run| {
        let site = Site::shared(CURRENT).await;
        // The second member is a learner that never starts, so that a run needs only one process
        // and no election.
        let etcd = site.start_servers(&[0]).await;
        let ip = etcd.members[0].ip;
        etcd.ctl(&[
            "member",
            "add",
            "new",
            "--learner",
            &format!("--peer-urls=https://{ip}:11381"),
        ])
        .await;
        site.create_pods(&[1]).await;
        site.set_status(1, json!({"podIP": ip})).await;
        let redirects = site.redirects(Some(&etcd));
        let flow = async {
            site.wait_until_held(&[0, 1]).await;
            site.delete_and_wait(1).await;
            site.assert_members(&etcd, &[0]).await;
            site.clusters().delete("my-demo").await;
            site.api(STATEFUL_SETS)
                .wait_for(CURRENT.set, |set| !is_held(set))
                .await;
        };
        run.during(&site.cluster, &[&site.plugin(json!({}))], &redirects, flow)
            .await;
        let pods = site.api(PODS).list().await;
        let sets = site.api(STATEFUL_SETS).list().await;
        assert!(!pods.iter().any(is_held));
        comparable(
            json!([pods, sets, etcd.member_names().await]),
            &[&site.namespace],
            &[],
        )
    })
    .await;
}
