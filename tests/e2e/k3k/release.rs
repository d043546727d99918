//! Pods that are released with their member in place, or never held. The k3s server counts any
//! attempt to reach etcd.

use super::site::{CURRENT, FINALIZER, NAMESPACED, STATEFUL_SETS, Site, is_held};
use crate::support::kind::PODS;
use crate::support::*;

#[tokio::test]
async fn with_every_server_down_pods_are_released_without_etcd() {
    let site = Site::shared(CURRENT).await;
    site.create_pods(&[0, 1, 2]).await;
    for ordinal in 0..3 {
        site.set_status(
            ordinal,
            json!({"conditions": [{"type": "Ready", "status": "False"}]}),
        )
        .await;
    }
    let _host = site.run(&site.plugin(json!({})), None).await;
    for ordinal in 0..3 {
        site.delete_and_wait(ordinal).await;
    }
    site.event("MemberKept", "no other server is Ready").await;
    assert_eq!(site.k3s.server.connections(), 0);
}

#[tokio::test]
async fn a_deleted_cluster_releases_its_pods_and_stateful_set_without_etcd() {
    let site = Site::shared(CURRENT).await;
    site.create_pods(&[0, 1]).await;
    let host = site.run(&site.plugin(json!({})), None).await;
    site.wait_until_held(&[0, 1]).await;
    let finalizers = json!({"metadata": {"finalizers": [FINALIZER, "example.com/other"]}});
    site.api(PODS).patch(&site.pod(0), finalizers).await;

    site.clusters().delete("my-demo").await;
    site.api(STATEFUL_SETS)
        .wait_for(CURRENT.set, |set| !is_held(set))
        .await;
    let pods = site.api(PODS).list().await;
    let finalizers: Vec<&Value> = pods
        .iter()
        .map(|pod| &pod["metadata"]["finalizers"])
        .collect();
    assert_eq!(json!(finalizers), json!([["example.com/other"], null]));
    assert_eq!(
        site.clusters().get("my-demo").await.unwrap()["metadata"]["finalizers"][0],
        "cluster.k3k.io/finalizer"
    );
    assert_eq!(site.k3s.server.connections(), 0);
    site.assert_clean(&host).await;
}

#[tokio::test]
async fn a_deleted_stateful_set_releases_its_pods_even_orphaned_ones() {
    for layout in [CURRENT, NAMESPACED] {
        let site = Site::shared(layout).await;
        site.create_pods(&[0, 1]).await;
        let _host = site.run(&site.plugin(json!({})), None).await;
        site.wait_until_held(&[0, 1]).await;
        site.api(PODS)
            .patch(&site.pod(1), json!({"metadata": {"ownerReferences": null}}))
            .await;

        site.api(STATEFUL_SETS).delete(name_of(&site.set)).await;
        site.api(STATEFUL_SETS)
            .wait_until_gone(name_of(&site.set))
            .await;
        for ordinal in [0, 1] {
            site.api(PODS)
                .wait_for(&site.pod(ordinal), |pod| !is_held(pod))
                .await;
        }
    }
}

#[tokio::test]
async fn pods_of_a_stateful_set_that_went_while_the_host_was_down_are_released() {
    let site = Site::shared(NAMESPACED).await;
    site.create_pods(&[0]).await;
    site.api(PODS)
        .patch(
            &site.pod(0),
            json!({"metadata": {"finalizers": [FINALIZER]}}),
        )
        .await;
    site.api(STATEFUL_SETS).delete(NAMESPACED.set).await;
    site.delete(0).await;

    let _host = site.run(&site.plugin(json!({})), None).await;
    site.wait_until_gone(0).await;
}

#[tokio::test]
async fn an_unrelated_stateful_set_labelled_role_server_is_left_untouched() {
    let site = Site::shared(CURRENT).await;
    let mut others = Vec::new();
    for name in ["database", "k3k-lookalike-server"] {
        others.push(
            site.create_pod(&site.create_set(name, json!({})).await, 0)
                .await,
        );
    }
    site.create_pods(&[0]).await;
    let host = site.run(&site.plugin(json!({})), None).await;

    site.wait_until_held(&[0]).await;
    host.log
        .wait_for(&line("reconcile finished").containing("object", "k3k-lookalike-server"))
        .await;
    for pod in others {
        assert_eq!(site.api(PODS).get(name_of(&pod)).await, Some(pod));
    }
    site.assert_clean(&host).await;
}

#[tokio::test]
async fn when_etcd_cannot_be_reached_a_pod_is_released_at_the_deadline_with_a_warning() {
    let site = Site::shared(CURRENT).await;
    site.create_pods(&[0, 1]).await;
    let _host = site
        .run(&site.plugin(json!({"releaseAfterSeconds": 2})), None)
        .await;

    site.delete_and_wait(1).await;
    assert_eq!(
        site.event("MemberLeftBehind", "cannot list the members")
            .await["type"],
        "Warning"
    );
    assert_ne!(site.k3s.server.connections(), 0);
}
