//! Open Cluster Management's own CRDs and sample Klusterlets.

use super::modes::{DEFAULT_NAMESPACE, SINGLE, SPLIT, rebootstrap, rebootstrap_in_every_mode};
use super::*;

fn read(file: &str) -> Value {
    let folder = std::env::var("OARLOCK_UPSTREAM").expect("set OARLOCK_UPSTREAM to the folder of upstream files");
    serde_saphyr::from_str(&std::fs::read_to_string(format!("{folder}/ocm/{file}")).unwrap()).unwrap()
}

async fn works_with(crd: Value) {
    let cluster = Cluster::private().await;
    cluster.install_crd(&crd).await;
    let host = Host::start_with_roles(&cluster, &[&controller(json!({}))]).await;
    rebootstrap_in_every_mode(&cluster, &host).await;
    for (name, roles) in [("klusterlet-default", SPLIT), ("klusterlet-singleton", SINGLE)] {
        let spec = read(&format!("{name}.cr.yaml"))["spec"].take();
        let spoke = Spoke::create(&cluster, name, spec, DEFAULT_NAMESPACE, roles).await;
        rebootstrap(&spoke, &host).await;
        spoke.klusterlets.delete(name).await;
    }
    assert_clean(&host);
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn it_works_with_the_crd_of_v0_12() {
    works_with(read("klusterlets.crd.v0.12.0.yaml")).await;
}

#[tokio::test]
#[ignore = "needs OARLOCK_UPSTREAM"]
async fn it_works_with_the_newest_crd() {
    works_with(read("klusterlets.crd.yaml")).await;
}
