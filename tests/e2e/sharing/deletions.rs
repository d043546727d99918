//! Deletions reach a plugin past its filters, its suspension and a quick recreation.

use super::*;
use crate::support::kind::SECRETS;

const FINALIZER: &str = "example.com/cleanup";

fn finalizing(probe: Probe, kind: Kind) -> Probe {
    probe.allow(merge(
        kind.rule(&["finalize", "delete"]),
        json!({"finalizers": [FINALIZER]}),
    ))
}

fn held() -> Value {
    json!({"metadata": {"labels": {"managed": "yes", "target": "parent"}, "finalizers": [FINALIZER]}})
}

fn unlabel() -> Value {
    json!({"metadata": {"labels": {"managed": null}}})
}

fn saw_deletion(rig: &Rig, name: &str) -> Line {
    Line::default()
        .object(&rig.namespace, name)
        .containing("message", "deletionTimestamp")
}

/// The uid of each object that the probe was given under this name, and null for each deletion.
fn seen_uids(rig: &Rig, name: &str) -> Vec<Value> {
    let all = reports(&rig.host.log, &Line::default().object(&rig.namespace, name));
    all.iter()
        .map(|report| report["saw"]["metadata"]["uid"].clone())
        .collect()
}

#[tokio::test]
async fn an_object_with_the_finalizer_reaches_the_plugin_past_every_filter() {
    let filters = json!({"primary": {"onChangeOf": ["/secrets"], "labelSelector": "managed=yes"}});
    let mut rig = Rig::start(|probe| finalizing(probe, SERVICE_ACCOUNTS).describe(filters)).await;
    for name in ["inside", "outside", "unseen"] {
        rig.primaries.create(name, held()).await;
        rig.host
            .log
            .wait_for(&rig.line("reconcile finished", name))
            .await;
    }
    let foreign = json!({"metadata": {"finalizers": ["example.com/another"]}});
    rig.primaries.create("foreign", foreign).await;
    rig.primaries.patch("outside", unlabel()).await;
    for name in ["foreign", "inside", "outside"] {
        rig.primaries.delete(name).await;
    }
    for name in ["inside", "outside"] {
        rig.host.log.wait_for(&saw_deletion(&rig, name)).await;
    }
    assert_eq!(seen_uids(&rig, "foreign"), [Value::Null; 0]);

    rig.host.terminate();
    rig.host.exit_status().await;
    rig.primaries.patch("unseen", unlabel()).await;
    rig.primaries.delete("unseen").await;
    rig.host = Host::start(&rig.cluster, &[&rig.probe]).await;
    rig.host.log.wait_for(&saw_deletion(&rig, "unseen")).await;
}

#[tokio::test]
async fn a_plugin_hears_of_its_own_delete_and_of_one_in_another_watch() {
    let trigger =
        json!({"labelSelector": "managed=yes", "trigger": {"by": "label", "key": "target"}});
    let rig = Rig::start(|probe| {
        let probe = probe.describe(json!({"primary": {"ignoreOwnWrites": true}}));
        finalizing(finalizing(probe, SERVICE_ACCOUNTS), CONFIG_MAPS).watch(CONFIG_MAPS, trigger)
    })
    .await;
    rig.primaries.create("own", held()).await;
    rig.values([rig.calls(SERVICE_ACCOUNTS).delete("own")])
        .await;
    rig.host.log.wait_for(&saw_deletion(&rig, "own")).await;

    let parent = rig.line("reconcile finished", "parent");
    rig.primaries.create("parent", json!({})).await;
    rig.host.log.wait_for(&parent).await;
    let maps = rig.api(CONFIG_MAPS);
    maps.create("child", merge(held(), labelled("managed", "no")))
        .await;
    maps.delete("child").await;
    rig.host.log.wait_for_many(2, &parent).await;
}

#[tokio::test]
async fn plugins_that_divide_a_kind_do_not_clean_up_for_each_other() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let claim = Calls::new(SERVICE_ACCOUNTS, Some(&namespace)).add_finalizer("$/name", FINALIZER);
    let [first, second] = ["first", "second"].map(|shard| {
        finalizing(Probe::new(shard, &namespace), SERVICE_ACCOUNTS)
            .describe(json!({"primary": {"labelSelector": format!("shard={shard}")}}))
            .config(json!({"onReconcile": [claim]}))
    });
    let host = Host::start(&cluster, &[&first, &second]).await;
    let rig = Rig::new(cluster, namespace, first, host);
    rig.primaries
        .create("one", labelled("shard", "first"))
        .await;
    rig.primaries
        .wait_for("one", |one| one["metadata"]["finalizers"].is_array())
        .await;
    rig.primaries.delete("one").await;
    // Nobody has added this one's finalizer, so it is for both. It follows the other through the queue.
    rig.primaries.create("two", held()).await;
    rig.primaries.delete("two").await;
    rig.host
        .log
        .wait_for(&saw_deletion(&rig, "one").plugin("first"))
        .await;
    rig.host
        .log
        .wait_for(&saw_deletion(&rig, "two").plugin("second"))
        .await;
    assert_eq!(
        rig.host
            .log
            .count(&saw_deletion(&rig, "one").plugin("second")),
        0
    );
}

#[tokio::test]
async fn a_plugin_does_not_clean_up_for_a_controller_outside_oarlock() {
    let shard = json!({"primary": {"labelSelector": "shard=ours"}});
    let rig = Rig::start(|probe| finalizing(probe, SERVICE_ACCOUNTS).describe(shard)).await;
    rig.primaries
        .create("theirs", labelled("shard", "theirs"))
        .await;
    let claim = json!({"metadata": {"finalizers": [FINALIZER]}}).to_string();
    let mut patch = rig.cluster.kubectl();
    patch.args(["patch", "serviceaccount/theirs", "-n", &rig.namespace]);
    stdout_of(patch.args(["--field-manager=operator", "--type=merge", "-p", &claim]));
    rig.primaries.delete("theirs").await;

    // It follows the other through the queue.
    rig.primaries.create("authored", held()).await;
    rig.primaries.delete("authored").await;
    rig.host.log.wait_for(&saw_deletion(&rig, "authored")).await;
    assert_eq!(seen_uids(&rig, "theirs"), [Value::Null; 0]);
}

#[tokio::test]
async fn each_deletion_during_a_suspension_is_told_before_the_object_that_took_the_name() {
    let rig = Rig::start(|probe| probe.describe(json!({"deletions": true}))).await;
    let first = rig.primaries.create("reused", json!({})).await;
    rig.primaries.create("gone", json!({})).await;
    rig.settle().await;
    rig.host
        .folder
        .put(&rig.probe.clone().spec(json!({"suspend": true})));
    rig.host.log.wait_for(&line("plugin suspended")).await;

    rig.primaries.delete("gone").await;
    let mut last = Value::Null;
    for _ in 0..2 {
        rig.primaries.delete("reused").await;
        last = rig.primaries.create("reused", json!({})).await;
    }
    rig.host.swap(&rig.probe).await;
    let uid = |object: &Value| object["metadata"]["uid"].clone();
    eventually(async || {
        let mut seen = seen_uids(&rig, "reused");
        seen.truncate(4);
        ensure(
            seen == [uid(&first), Value::Null, Value::Null, uid(&last)],
            format!("{seen:?}"),
        )
    })
    .await;
    rig.host
        .log
        .wait_for(&rig.line(r#"{"saw":null}"#, "gone"))
        .await;
}

#[tokio::test]
async fn a_recreation_that_only_a_new_list_shows_is_a_deletion_too() {
    let (rig, proxy) = Rig::proxied(&[], |probe| probe.describe(json!({"deletions": true}))).await;
    let first = rig.primaries.create("reused", json!({})).await;
    rig.settle().await;
    proxy.shut();
    rig.primaries.delete("reused").await;
    let second = rig.primaries.create("reused", json!({})).await;
    proxy.inject(1, &["/serviceaccounts?", "watch=true"], Fault::Status(410));
    proxy.reopen();
    let expected = [
        &first["metadata"]["uid"],
        &Value::Null,
        &second["metadata"]["uid"],
    ];
    eventually(async || {
        let seen = seen_uids(&rig, "reused");
        ensure(seen.iter().eq(expected), format!("{seen:?}"))
    })
    .await;
}

#[tokio::test]
async fn on_change_of_takes_a_star_and_tells_a_secret_s_data_from_the_rest() {
    let settings = json!({
        "onChangeOf": ["/data/tls.crt", "/metadata/ownerReferences/*/name"],
        "trigger": {"by": "label", "key": "target"},
    });
    let rig = Rig::start(|probe| probe.watch(SECRETS, settings)).await;
    let secrets = rig.api(SECRETS);
    let owner = |name: &str, uid: &str| {
        let reference = json!({"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid});
        json!({"metadata": {"ownerReferences": [reference]}})
    };
    let parent = rig.line("reconcile finished", "parent");
    rig.primaries.create("parent", json!({})).await;
    rig.host.log.wait_for(&parent).await;
    secrets
        .create("one", merge(owner("a", "1"), labelled("target", "parent")))
        .await;
    rig.host.log.wait_for_many(2, &parent).await;

    for (patch, triggers) in [
        (data("tls.crt", "b25l"), 1),
        (data("tls.key", "dHdv"), 0),
        (labelled("other", "label"), 0),
        (data("tls.crt", "bmV3"), 1),
        (owner("a", "2"), 0),
        (owner("b", "2"), 1),
    ] {
        let log = rig.host.log.after_now();
        secrets.patch("one", patch.clone()).await;
        // Another Secret follows the change through the watch and the queue.
        let barrier = rig.settle().await;
        let name = name_of(&barrier);
        secrets.create(name, labelled("target", name)).await;
        log.wait_for_many(2, &rig.line("reconcile finished", name))
            .await;
        assert_eq!(log.count(&parent), triggers, "{patch}");
    }
}
