//! The provider's and Cluster API's own CRDs, and EKS Anywhere's samples.

use super::*;

/// Each sample, and a part of its data.
const SAMPLES: [(&str, &str); 3] = [
    ("eksa-vsphere-cloud-config", "{{ ds.meta_data.hostname }}"),
    ("eksa-nutanix-cloud-config", "mySshAuthorizedKey"),
    ("eksa-vsphere-bottlerocket", "kubeadm-bootstrap"),
];

fn read(file: &str) -> Value {
    read_yaml(&upstream_path(&format!("etcdadm/{file}.yaml")))
}

async fn samples_become_ready(api_version: &'static str, provider: &str, cluster_api: &str) {
    let cluster = Cluster::private().await;
    for (kind, release) in [
        ("etcdadmconfigs", provider),
        ("capi-clusters", cluster_api),
        ("capi-machines", cluster_api),
    ] {
        cluster
            .install_crd(&read(&format!("crds/{kind}-{release}")))
            .await;
    }
    let mut fixture = Fixture::on(cluster, api_version).await;
    let mut controller = fixture.controller(json!({}));
    controller["spec"]["namespaces"] = json!([]);
    let renderers = ["cloud-config", "bottlerocket"].map(|name| shipped(name, json!({})));
    let host = Host::start_with_roles(
        &fixture.cluster,
        &[&renderers[0], &renderers[1], &controller],
    )
    .await;

    for (sample, part) in SAMPLES {
        let config =
            json!({"spec": read(&format!("samples/{sample}"))["spec"]["etcdadmConfigSpec"]});
        fixture = Fixture::on(fixture.cluster, api_version).await;
        fixture.member("first", config.clone()).await;
        assert_contains(&fixture.data("first").await, &[part]);
        fixture.member("second", config).await;
        fixture
            .has_no_data("second", "WaitingForInitLock", "first-machine")
            .await;
        fixture.initialize().await;
        assert_contains(&fixture.data("second").await, &[part]);
    }
    host.assert_no_failures();
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn the_samples_become_ready_with_cluster_api_v1beta1() {
    samples_become_ready(V1BETA1, "v1.0.15", "v1.6.0-eksa.1").await;
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn the_samples_become_ready_with_cluster_api_v1beta2() {
    samples_become_ready(V1BETA2, "v1.0.19", "v1.12.1").await;
}
