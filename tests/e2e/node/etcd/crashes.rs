//! The host is killed after each write.

use super::CURRENT;
use super::fixture::{CLUSTERS, Fixture, NAME, PLUGIN, members};
use crate::support::crash::kill_after_every_write;
use crate::support::kind::{CLAIMS, ETCD_BACKUPS};
use crate::support::*;

/// The kubelet would restart a host in a pod ever more slowly. So these run beside the release, in
/// another scope, and without its account.
async fn plugin_for_the_other_scope(fixture: &Fixture) -> Value {
    let mut spec = fixture.release.plugins.get(PLUGIN).await.unwrap()["spec"].take();
    spec = merge(
        spec,
        json!({"namespaces": [fixture.namespace], "serviceAccount": null, "config": {"clusterWide": true}}),
    );
    plugin(PLUGIN, dist("plugins/etcd-cluster.wasm"), spec)
}

async fn create_in_the_other_scope(fixture: &Fixture) -> Value {
    let metadata = json!({"annotations": {"etcd.database.coreos.com/scope": "clusterwide"}});
    fixture
        .api(CLUSTERS)
        .create(NAME, json!({"metadata": metadata, "spec": {"size": 1}}))
        .await;
    fixture.settled(1, CURRENT).await
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_cluster_is_backed_up_and_restored_though_no_host_outlives_its_first_write() {
    let fixture = Fixture::new().await;
    let s3 = fixture.s3().await;
    let plugin = plugin_for_the_other_scope(&fixture).await;
    let cluster = &fixture.release.cluster;
    let location = s3.location("backups/once");
    let mut old_member = String::new();
    let back_up = async {
        old_member = members(&create_in_the_other_scope(&fixture).await)[0].into();
        fixture.ctl(&["put", "key", "backed up"]).await;
        let spec = json!({"etcdCluster": {"name": NAME}, "storageType": "S3", "s3": location});
        fixture
            .api(ETCD_BACKUPS)
            .create("once", json!({"spec": spec}))
            .await;
        fixture
            .backup_status("once", |status| status["succeeded"] == true)
            .await;
        fixture.ctl(&["put", "key", "written later"]).await;
    };
    kill_after_every_write(cluster, &plugin, back_up).await;

    let restore = async {
        let restored = fixture
            .restore("back", json!({"backupStorageType": "S3", "s3": location}))
            .await;
        assert_eq!(restored["succeeded"], true, "{restored:#}");
        fixture.status(|status| status["restore"].is_null()).await;
        fixture.settled(1, CURRENT).await;
    };
    let killed = kill_after_every_write(cluster, &plugin, restore).await;
    println!("{killed} hosts were killed");
    assert!(killed >= 15, "only {killed} hosts were killed");

    assert_eq!(
        fixture.ctl(&["get", "key", "--print-value-only"]).await,
        "backed up\n"
    );
    let status = fixture.settled(1, CURRENT).await;
    assert_eq!(fixture.pod_names().await, members(&status));
    let claims = fixture.api(CLAIMS).list().await;
    let is_retired = |claim: &&Value| claim["metadata"]["labels"]["etcd_retired"] == "true";
    let retired = Vec::from_iter(claims.iter().filter(is_retired).map(name_of));
    assert_eq!((retired, claims.len()), (vec![old_member.as_str()], 2));
}

#[tokio::test]
#[ignore = "needs make test-node"]
async fn a_cluster_is_created_and_grown_though_no_host_outlives_its_first_write() {
    let fixture = Fixture::new().await;
    let plugin = plugin_for_the_other_scope(&fixture).await;
    let flow = async {
        create_in_the_other_scope(&fixture).await;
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
