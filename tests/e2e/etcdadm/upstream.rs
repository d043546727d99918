//! The provider's and Cluster API's own CRDs, and EKS Anywhere's samples.

use super::*;

/// Each sample, and a part of its data.
const SAMPLES: [(&str, &str); 3] = [
    ("eksa-vsphere-cloud-config", "{{ ds.meta_data.hostname }}"),
    ("eksa-nutanix-cloud-config", "mySshAuthorizedKey"),
    ("eksa-vsphere-bottlerocket", "kubeadm-bootstrap"),
];

fn read(file: &str) -> Value {
    let folder = std::env::var("OARLOCK_UPSTREAM")
        .expect("set OARLOCK_UPSTREAM to the folder of upstream files");
    serde_saphyr::from_str(
        &std::fs::read_to_string(format!("{folder}/etcdadm/{file}.yaml")).unwrap(),
    )
    .unwrap()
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
    let mut site = Site::on(cluster, api_version).await;
    let mut controller = site.controller(json!({}));
    controller["spec"]["namespaces"] = json!([]);
    let renderers = ["cloud-config", "bottlerocket"].map(|name| shipped(name, json!({})));
    let host =
        Host::start_with_roles(&site.cluster, &[&renderers[0], &renderers[1], &controller]).await;

    for (sample, part) in SAMPLES {
        let config =
            json!({"spec": read(&format!("samples/{sample}"))["spec"]["etcdadmConfigSpec"]});
        site = Site::on(site.cluster, api_version).await;
        site.member("first", config.clone()).await;
        assert_contains(&site.data("first").await, &[part]);
        site.member("second", config).await;
        site.has_no_data("second", "WaitingForInitLock", "first-machine")
            .await;
        site.initialize().await;
        assert_contains(&site.data("second").await, &[part]);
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
