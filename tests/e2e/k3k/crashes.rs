//! The host is killed after each write.

use super::fixture::{CURRENT, Fixture, STATEFUL_SETS, is_held};
use crate::support::crash::{assert_every_crash_ends_alike, comparable};
use crate::support::kind::PODS;
use crate::support::*;

#[tokio::test]
async fn removing_a_server_and_then_the_cluster_ends_alike_wherever_the_host_is_killed() {
    assert_every_crash_ends_alike(7, async |run| {
        let fixture = Fixture::shared(CURRENT).await;
        // The second member is a learner that never starts, so that a run needs only one process
        // and no election.
        let etcd = fixture.start_servers(&[0]).await;
        let ip = etcd.members[0].ip;
        etcd.ctl(&[
            "member",
            "add",
            "new",
            "--learner",
            &format!("--peer-urls=https://{ip}:11381"),
        ])
        .await;
        fixture.create_pods(&[1]).await;
        fixture.set_status(1, json!({"podIP": ip})).await;
        let redirects = fixture.redirects(Some(&etcd));
        let flow = async {
            fixture.wait_until_held(&[0, 1]).await;
            fixture.delete_and_wait(1).await;
            fixture.assert_members(&etcd, &[0]).await;
            fixture.clusters().delete("my-demo").await;
            fixture
                .api(STATEFUL_SETS)
                .wait_for(CURRENT.set, |set| !is_held(set))
                .await;
        };
        run.during(
            &fixture.cluster,
            &[&fixture.plugin(json!({}))],
            &redirects,
            flow,
        )
        .await;
        let pods = fixture.api(PODS).list().await;
        let sets = fixture.api(STATEFUL_SETS).list().await;
        assert!(!pods.iter().any(is_held));
        comparable(
            json!([pods, sets, etcd.member_names().await]),
            &[&fixture.namespace],
            &[],
        )
    })
    .await;
}
