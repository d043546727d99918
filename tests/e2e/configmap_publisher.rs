//! The example plugin, under the grants that `oarlock inspect` prints for it.

use crate::support::kind::{CONFIG_MAPS, NAMESPACES};
use crate::support::*;

pub fn publisher(namespaces: &[&str], message: &str) -> Value {
    let config = json!({"name": "greeting", "data": {"message": message}});
    let module = dist("plugins/configmap-publisher.wasm");
    merge(
        printed_plugin(&module, config),
        json!({"spec": {"namespaces": namespaces}}),
    )
}

pub fn says(message: &str) -> impl Fn(&Value) -> bool {
    move |map| map["data"] == json!({"message": message})
}

#[tokio::test]
async fn it_keeps_its_config_map_in_every_namespace_that_it_serves() {
    let cluster = Cluster::shared().await;
    let first = cluster.namespace().await;
    let unserved = cluster.namespace().await;
    let later = format!("{first}-later");
    let host = Host::start(&cluster, &[&publisher(&[&first, &later], "hello")]).await;
    let maps = cluster.api(CONFIG_MAPS, &first);
    maps.wait_for("greeting", says("hello")).await;

    maps.patch("greeting", json!({"data": {"message": "edited"}}))
        .await;
    maps.wait_for("greeting", says("hello")).await;
    maps.delete("greeting").await;
    maps.wait_for("greeting", says("hello")).await;
    let owner = cluster.global(NAMESPACES).create(&later, json!({})).await;
    let published = cluster
        .api(CONFIG_MAPS, &later)
        .wait_for("greeting", says("hello"))
        .await;
    assert_eq!(
        published["metadata"]["ownerReferences"][0]["uid"],
        owner["metadata"]["uid"]
    );

    host.swap(&publisher(&[&first, &later], "goodbye")).await;
    for namespace in [&first, &later] {
        cluster
            .api(CONFIG_MAPS, namespace)
            .wait_for("greeting", says("goodbye"))
            .await;
    }
    assert_eq!(
        cluster.api(CONFIG_MAPS, &unserved).get("greeting").await,
        None
    );
}

#[tokio::test]
async fn an_object_that_is_already_right_causes_no_write_and_no_further_reconcile() {
    let cluster = Cluster::shared().await;
    let right = cluster.namespace().await;
    let other = cluster.namespace().await;
    let plugin = publisher(&[&right, &other], "hello");
    let about_right = |message| line(message).with("object", &right);

    // The first host has to write; the second finds its work done.
    for writes in [1, 0] {
        let host = Host::start(&cluster, &[&plugin]).await;
        host.log.wait_for(&about_right("reconcile finished")).await;
        // Gives a further reconcile the time to show: the host does other work twice over.
        let maps = cluster.api(CONFIG_MAPS, &other);
        for _ in 0..2 {
            maps.wait_for("greeting", says("hello")).await;
            maps.delete("greeting").await;
        }
        maps.wait_for("greeting", says("hello")).await;

        assert_eq!(host.log.count(&about_right("write sent")), writes);
        assert_eq!(host.log.count(&about_right("reconcile started")), 1);
    }
}
