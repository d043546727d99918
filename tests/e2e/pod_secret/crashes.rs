//! The host is killed after each write.

use super::*;
use crate::support::crash::{assert_every_crash_ends_alike, comparable};

#[tokio::test]
async fn two_replicas_get_their_secret_and_user_wherever_the_host_is_killed() {
    // One node for all runs, since its name is in the Secret.
    let node = Fixture::without_host()
        .await
        .node(json!({"node.oarlock.dev/lane": "lane-0042"}))
        .await;
    assert_every_crash_ends_alike(3, async |run| {
        let fixture = Fixture::without_host().await;
        let flow = async {
            for (name, owners) in [("a", 1), ("b", 2)] {
                fixture
                    .pod(
                        name,
                        &node,
                        json!({NODE_SECRET: "node", COUCHDB_SECRET: "db"}),
                    )
                    .await;
                fixture
                    .api(SECRETS)
                    .wait_for("node", |secret| owner_names(secret).len() == owners)
                    .await;
                fixture.only_user().await;
            }
        };
        run.during(
            &fixture.cluster,
            &[&controller(&fixture.namespace)],
            &[],
            flow,
        )
        .await;
        let user = fixture.only_user().await;
        comparable(
            json!([fixture.api(SECRETS).list().await, user]),
            &[name_of(&user), &fixture.namespace],
            &[],
        )
    })
    .await;
}
