//! Open Cluster Management's own CRDs and sample Klusterlets.

use super::modes::{DEFAULT_NAMESPACE, SINGLE, SPLIT, rebootstrap, rebootstrap_in_every_mode};
use super::registration::several_hubs;
use super::*;

fn read(file: &str) -> Value {
    read_yaml(&upstream_path("ocm").join(file))
}

async fn works_with(crd: Value) -> (Cluster, Host) {
    let cluster = Cluster::private().await;
    cluster.install_crd(&crd).await;
    let host = Host::start_with_roles(&cluster, &[&controller(json!({}))]).await;
    rebootstrap_in_every_mode(&cluster, &host).await;
    for (name, roles) in [
        ("klusterlet-default", SPLIT),
        ("klusterlet-singleton", SINGLE),
    ] {
        let spec = read(&format!("{name}.cr.yaml"))["spec"].take();
        let spoke = Spoke::create(&cluster, name, spec, DEFAULT_NAMESPACE, roles).await;
        rebootstrap(&spoke, &host).await;
        spoke.klusterlets.delete(name).await;
    }
    assert_clean(&host);
    (cluster, host)
}

async fn assert_left_alone(
    cluster: &Cluster,
    host: &Host,
    name: &str,
    registration: Value,
    setting: &str,
) {
    let spec = json!({
        "deployOption": {"mode": "SingletonHosted"},
        "registrationConfiguration": registration,
    });
    let spoke = Spoke::create(cluster, name, spec, name, &["agent"]).await;
    spoke.move_hub().await;
    spoke.wait_until_seen(host).await;
    spoke.event("Normal", "LeftAlone", setting).await;
    assert_eq!(spoke.condition().await, Value::Null);
    assert!(spoke.is_registered().await);
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn it_works_with_the_crd_of_v0_12() {
    works_with(read("klusterlets.crd.v0.12.0.yaml")).await;
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn it_works_with_the_newest_crd() {
    let (cluster, host) = works_with(read("klusterlets.crd.yaml")).await;
    assert_left_alone(&cluster, &host, "hubs", several_hubs(), "LocalSecrets").await;
    assert_left_alone(
        &cluster,
        &host,
        "grpc",
        json!({"registrationDriver": {"authType": "grpc"}}),
        "grpc",
    )
    .await;
}
