//! Each layout from start to end: one member goes with the CA from the Secret, one with the CA from
//! k3s.

use super::fixture::{CLUSTER_SCOPED, CURRENT, Fixture, Layout, NAMESPACED, crd, is_held};
use crate::support::kind::PODS;
use crate::support::*;

async fn scale_down_and_delete(fixture: Fixture) {
    let mut etcd = fixture.start_servers(&[0, 1, 2]).await;
    let host = fixture.run(&fixture.plugin(json!({})), Some(&etcd)).await;
    etcd.members[2].stop();
    fixture.delete_and_wait(2).await;
    fixture.assert_members(&etcd, &[0, 1]).await;
    assert_eq!(fixture.k3s.server.connections(), 0);

    // This member still runs, since one of two has no quorum.
    host.swap(&fixture.plugin(json!({"caSources": ["endpoint"], "k3s": {"trust": "unverified"}})))
        .await;
    fixture.delete_and_wait(1).await;
    etcd.members[1].stop();
    fixture.assert_members(&etcd, &[0]).await;
    assert_eq!(fixture.k3s.paths()[0], "/v1-k3s/server-bootstrap");

    fixture.wait_until_held(&[0]).await;
    fixture.clusters().delete("my-demo").await;
    fixture
        .api(PODS)
        .wait_for(&fixture.pod(0), |pod| !is_held(pod))
        .await;
    fixture.assert_clean(&host).await;
}

async fn on_a_private_api_server(layout: Layout, crd: Value, spec: Value) {
    let cluster = Cluster::private().await;
    cluster.install_crd(&crd).await;
    scale_down_and_delete(Fixture::create(cluster, layout, spec).await).await;
}

#[tokio::test]
async fn the_current_layout_works_by_default() {
    scale_down_and_delete(Fixture::shared(CURRENT).await).await;
}

#[tokio::test]
async fn the_namespaced_v1alpha1_layout_works() {
    scale_down_and_delete(Fixture::shared(NAMESPACED).await).await;
}

#[tokio::test]
async fn the_cluster_scoped_v1alpha1_layout_works() {
    on_a_private_api_server(CLUSTER_SCOPED, crd(CLUSTER_SCOPED.scope), json!({})).await;
}

mod upstream {
    use super::*;

    fn read(file: &str) -> Value {
        read_yaml(&upstream_path("k3k").join(file))
    }

    #[tokio::test]
    #[ignore = "needs OARLOCK_UPSTREAM"]
    async fn the_v1beta1_crd_works() {
        let spec = read("samples/v1beta1-virtual-server.yaml")["spec"].take();
        on_a_private_api_server(CURRENT, read("crds/clusters-v1beta1.yaml"), spec).await;
    }

    #[tokio::test]
    #[ignore = "needs OARLOCK_UPSTREAM"]
    async fn the_namespaced_v1alpha1_crd_works() {
        let spec = json!({"servers": 3, "agents": 0, "version": "v1.26.0-k3s2"});
        on_a_private_api_server(
            NAMESPACED,
            read("crds/clusters-v1alpha1-namespaced.yaml"),
            spec,
        )
        .await;
    }

    #[tokio::test]
    #[ignore = "needs OARLOCK_UPSTREAM"]
    async fn the_cluster_scoped_v1alpha1_crd_works() {
        let spec = read("samples/v1alpha1-multiple-servers.yaml")["spec"].take();
        on_a_private_api_server(
            CLUSTER_SCOPED,
            read("crds/clusters-v1alpha1-cluster-scoped.yaml"),
            spec,
        )
        .await;
    }
}
