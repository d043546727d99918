//! The host is killed after each write.

use super::*;
use crate::support::crash::{assert_every_crash_ends_alike, comparable};
use crate::support::kind::CONFIG_MAPS;

#[tokio::test]
async fn a_rebootstrap_ends_alike_wherever_the_host_is_killed() {
    let cluster = Cluster::shared().await;
    cluster.install_crd(&small_crd()).await;
    assert_every_crash_ends_alike(11, async |run| {
        let name = cluster.namespace().await;
        let spec = json!({"namespace": name, "deployOption": {"mode": "Singleton"}});
        let spoke = Spoke::create(&cluster, &name, spec, &name, &["agent"]).await;
        let records = cluster.api(CONFIG_MAPS, &name);
        spoke.move_hub().await;
        let flow = async {
            spoke.expect_rebootstrap("changed").await;
            let has_no_counts =
                |record: &Value| !text(&record["data"]["state"]).contains("replicas");
            records
                .wait_for(&format!("{name}-rebootstrap"), has_no_counts)
                .await;
        };
        run.during(
            &cluster,
            &[&controller(json!({"namespaces": [name]}))],
            &[],
            flow,
        )
        .await;
        let klusterlet = spoke.klusterlets.get(&name).await;
        let deployments = spoke.deployments.list().await;
        comparable(
            json!([
                klusterlet,
                deployments,
                spoke.secrets.list().await,
                records.list().await
            ]),
            &[&name],
            &[],
        )
    })
    .await;
}
