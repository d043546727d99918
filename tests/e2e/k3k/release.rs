//! Pods that are released with their member in place, or never held. The k3s server counts any
//! attempt to reach etcd.

use super::fixture::{CURRENT, FINALIZER, Fixture, NAMESPACED, STATEFUL_SETS, is_held};
use crate::support::kind::PODS;
use crate::support::*;

#[tokio::test]
async fn with_every_server_down_pods_are_released_without_etcd() {
    let fixture = Fixture::shared(CURRENT).await;
    fixture.create_pods(&[0, 1, 2]).await;
    for ordinal in 0..3 {
        fixture
            .set_status(
                ordinal,
                json!({"conditions": [{"type": "Ready", "status": "False"}]}),
            )
            .await;
    }
    let _host = fixture.run(&fixture.plugin(json!({})), None).await;
    for ordinal in 0..3 {
        fixture.delete_and_wait(ordinal).await;
    }
    fixture
        .event("MemberKept", "no other server is Ready")
        .await;
    assert_eq!(fixture.k3s.server.connections(), 0);
}

#[tokio::test]
async fn a_deleted_cluster_releases_its_pods_and_stateful_set_without_etcd() {
    let fixture = Fixture::shared(CURRENT).await;
    fixture.create_pods(&[0, 1]).await;
    let host = fixture.run(&fixture.plugin(json!({})), None).await;
    fixture.wait_until_held(&[0, 1]).await;
    let finalizers = json!({"metadata": {"finalizers": [FINALIZER, "example.com/other"]}});
    fixture.api(PODS).patch(&fixture.pod(0), finalizers).await;

    fixture.clusters().delete("my-demo").await;
    fixture
        .api(STATEFUL_SETS)
        .wait_for(CURRENT.set, |set| !is_held(set))
        .await;
    let pods = fixture.api(PODS).list().await;
    let finalizers: Vec<&Value> = pods
        .iter()
        .map(|pod| &pod["metadata"]["finalizers"])
        .collect();
    assert_eq!(json!(finalizers), json!([["example.com/other"], null]));
    assert_eq!(
        fixture.clusters().get("my-demo").await.unwrap()["metadata"]["finalizers"][0],
        "cluster.k3k.io/finalizer"
    );
    assert_eq!(fixture.k3s.server.connections(), 0);
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn a_deleted_stateful_set_releases_its_pods_even_orphaned_ones() {
    for layout in [CURRENT, NAMESPACED] {
        let fixture = Fixture::shared(layout).await;
        fixture.create_pods(&[0, 1]).await;
        let _host = fixture.run(&fixture.plugin(json!({})), None).await;
        fixture.wait_until_held(&[0, 1]).await;
        fixture
            .api(PODS)
            .patch(
                &fixture.pod(1),
                json!({"metadata": {"ownerReferences": null}}),
            )
            .await;

        fixture
            .api(STATEFUL_SETS)
            .delete(name_of(&fixture.set))
            .await;
        fixture
            .api(STATEFUL_SETS)
            .wait_until_gone(name_of(&fixture.set))
            .await;
        for ordinal in [0, 1] {
            fixture
                .api(PODS)
                .wait_for(&fixture.pod(ordinal), |pod| !is_held(pod))
                .await;
        }
    }
}

#[tokio::test]
async fn pods_of_a_stateful_set_that_went_while_the_host_was_down_are_released() {
    let fixture = Fixture::shared(NAMESPACED).await;
    fixture.create_pods(&[0]).await;
    fixture
        .api(PODS)
        .patch(
            &fixture.pod(0),
            json!({"metadata": {"finalizers": [FINALIZER]}}),
        )
        .await;
    fixture.api(STATEFUL_SETS).delete(NAMESPACED.set).await;
    fixture.delete(0).await;

    let _host = fixture.run(&fixture.plugin(json!({})), None).await;
    fixture.wait_until_gone(0).await;
}

#[tokio::test]
async fn an_unrelated_stateful_set_labelled_role_server_is_left_untouched() {
    let fixture = Fixture::shared(CURRENT).await;
    let mut others = Vec::new();
    for name in ["database", "k3k-lookalike-server"] {
        others.push(
            fixture
                .create_pod(&fixture.create_set(name, json!({})).await, 0)
                .await,
        );
    }
    fixture.create_pods(&[0]).await;
    let host = fixture.run(&fixture.plugin(json!({})), None).await;

    fixture.wait_until_held(&[0]).await;
    host.log
        .wait_for(&line("reconcile finished").containing("object", "k3k-lookalike-server"))
        .await;
    for pod in others {
        assert_eq!(fixture.api(PODS).get(name_of(&pod)).await, Some(pod));
    }
    fixture.assert_clean(&host).await;
}

#[tokio::test]
async fn when_etcd_cannot_be_reached_a_pod_is_released_at_the_deadline_with_a_warning() {
    let fixture = Fixture::shared(CURRENT).await;
    fixture.create_pods(&[0, 1]).await;
    let _host = fixture
        .run(&fixture.plugin(json!({"releaseAfterSeconds": 2})), None)
        .await;

    fixture.delete_and_wait(1).await;
    assert_eq!(
        fixture
            .event("MemberLeftBehind", "cannot list the members")
            .await["type"],
        "Warning"
    );
    assert_ne!(fixture.k3s.server.connections(), 0);
}
