//! The version in which Cluster API's objects are read.

use super::*;

/// Returns once discovery lists just these versions for Clusters and Machines.
async fn serve(cluster: &Cluster, served: &[&str]) {
    for kind in [clusters(V1BETA1), machines(V1BETA1)] {
        let mut crd = crd(kind, &["v1beta1", "v1beta2"]);
        for (place, api_version) in [V1BETA1, V1BETA2].iter().enumerate() {
            crd["spec"]["versions"][place]["served"] = json!(served.contains(api_version));
        }
        cluster.install_crd(&crd).await;
    }
    let document = |path: &str| {
        let mut kubectl = cluster.kubectl();
        let output = kubectl.args(["get", "--raw", path]).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    eventually(async || {
        let group = document("/apis/cluster.x-k8s.io");
        let is_in_step = |api_version: &&str| {
            let kinds = document(&format!("/apis/{api_version}"));
            let found = [
                group.contains(api_version),
                kinds.contains("clusters"),
                kinds.contains("machines"),
            ];
            found == [served.contains(api_version); 3]
        };
        ensure([V1BETA1, V1BETA2].iter().all(is_in_step), &group)
    })
    .await;
}

/// Bootstraps a new cluster. Its CA is owned by the Cluster as the controller has read that.
async fn version_read(cluster: &Cluster, written: &'static str) -> Value {
    let fixture = Fixture::on(cluster.another_client().await, written).await;
    fixture.member("first", builtin()).await;
    fixture.data("first").await;
    let mut ca = fixture.api(SECRETS).get(CA).await.unwrap();
    ca["metadata"]["ownerReferences"][0]["apiVersion"].take()
}

#[tokio::test]
async fn it_is_the_one_that_the_server_prefers_unless_the_settings_name_one() {
    let cluster = Cluster::private().await;
    cluster.install_crd(&crd(CONFIGS, &["v1beta1"])).await;
    let renderer = shipped("cloud-config", json!({}));
    let controller = shipped("etcdadm-bootstrap", json!({}));

    serve(&cluster, &[V1BETA1]).await;
    let host = Host::start_with_roles(&cluster, &[&renderer, &controller]).await;
    assert_eq!(version_read(&cluster, V1BETA1).await, V1BETA1);

    // An upgrade of Cluster API takes the watched version away from a host that runs.
    serve(&cluster, &[V1BETA2]).await;
    assert_eq!(version_read(&cluster, V1BETA2).await, V1BETA2);
    host.assert_only_failure_events_were_forbidden();
    drop(host);

    serve(&cluster, &[V1BETA1, V1BETA2]).await;
    let explicit = shipped("etcdadm-bootstrap", json!({"clusterApiVersion": "v1beta1"}));
    for (controller, expected) in [(controller, V1BETA2), (explicit, V1BETA1)] {
        let host = Host::start_with_roles(&cluster, &[&renderer, &controller]).await;
        assert_eq!(version_read(&cluster, V1BETA1).await, expected);
        host.assert_no_failures();
    }
}
