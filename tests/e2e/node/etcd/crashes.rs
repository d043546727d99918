//! The host is killed after each write.

use super::CURRENT;
use super::fixture::{CLUSTERS, Fixture, NAME, PLUGIN, members};
use crate::support::crash::kill_after_every_write;
use crate::support::*;

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_cluster_is_created_and_grown_though_no_host_outlives_its_first_write() {
    let fixture = Fixture::new().await;
    // The kubelet would restart a host in a pod ever more slowly. So these run beside the release,
    // in another scope, and without its account.
    let mut spec = fixture.release.plugins.get(PLUGIN).await.unwrap()["spec"].take();
    spec = merge(
        spec,
        json!({"namespaces": [fixture.namespace], "serviceAccount": null, "config": {"clusterWide": true}}),
    );
    let plugin = plugin(PLUGIN, dist("plugins/etcd-cluster.wasm"), spec);
    let flow = async {
        let metadata = json!({"annotations": {"etcd.database.coreos.com/scope": "clusterwide"}});
        fixture
            .api(CLUSTERS)
            .create(NAME, json!({"metadata": metadata, "spec": {"size": 1}}))
            .await;
        fixture.settled(1, CURRENT).await;
        fixture.ctl(&["put", "key", "kept"]).await;
        fixture.edit(json!({"size": 3})).await;
        fixture.settled(3, CURRENT).await;
    };
    let killed = kill_after_every_write(&fixture.release.cluster, &plugin, flow).await;
    println!("{killed} hosts were killed");
    assert!(killed >= 9, "only {killed} hosts were killed");

    let status = fixture.settled(3, CURRENT).await;
    assert_eq!(fixture.pod_names().await, members(&status));
    let listed = fixture.ctl(&["member", "list"]).await;
    assert_eq!(listed.lines().count(), 3, "{listed}");
    assert!(
        listed
            .lines()
            .all(|member| member.contains(" started,") && member.ends_with("false")),
        "{listed}"
    );
    assert_eq!(
        fixture
            .ctl(&["get", "key", "--print-value-only"])
            .await
            .trim(),
        "kept"
    );
}
