//! Applies that the host answers from its cache, and the forms of a write's reply.

use crate::support::kind::{CONFIG_MAPS, SECRETS};
use crate::support::probe::{DENIED, Probe, Rig, WithOptions};
use crate::support::proxy::Proxy;
use crate::support::*;

const APPLY: &[&str] = &["PATCH ", "/configmaps/child?", "force=true"];
const SKIPPED: &str = "apply not sent, since it would change nothing";

fn writing(probe: Probe) -> Probe {
    probe.allow(CONFIG_MAPS.rule(&["create", "patch", "delete"]))
}

/// Its watch of ConfigMaps triggers nothing.
fn watching(probe: Probe) -> Probe {
    writing(probe).watch(CONFIG_MAPS, json!({}))
}

fn apply(rig: &Rig, value: &str) -> Value {
    let child = json!({"data": {"key": value}});
    let step = rig.calls(CONFIG_MAPS).apply("child", child);
    step.options(json!({"force": true}))
}

/// Runs one step, and gives its value and how many applies it has sent.
async fn sent_by(rig: &Rig, proxy: &Proxy, step: Value) -> (Value, usize) {
    let before = proxy.count(APPLY);
    let [value] = rig.values([step]).await;
    (value, proxy.count(APPLY) - before)
}

async fn drift(rig: &Rig) {
    let edit = json!({"data": {"key": "drifted"}});
    rig.api(CONFIG_MAPS).patch("child", edit).await;
}

async fn wait_for_value(rig: &Rig, value: &str) {
    let maps = rig.api(CONFIG_MAPS);
    maps.wait_for("child", |child| child["data"]["key"] == value)
        .await;
}

#[tokio::test]
async fn a_repeat_gets_the_same_reply_without_a_request_until_anything_differs() {
    let (rig, proxy) = Rig::proxied(&[], watching).await;
    let (first, sent) = sent_by(&rig, &proxy, apply(&rig, "a")).await;
    assert_eq!(sent, 1);
    assert_eq!(sent_by(&rig, &proxy, apply(&rig, "a")).await, (first, 0));

    let other_manager = apply(&rig, "b").options(json!({"force": true, "managerSuffix": "x"}));
    let as_dry_run = apply(&rig, "b").options(json!({"force": true, "dryRun": true}));
    for step in [apply(&rig, "b"), other_manager, as_dry_run] {
        assert_eq!(sent_by(&rig, &proxy, step.clone()).await.1, 1, "{step}");
    }

    let maps = rig.calls(CONFIG_MAPS);
    let own_edit = maps.patch("child", json!({"data": {"key": "patched"}}));
    for change in [own_edit, maps.delete("child")] {
        rig.values([apply(&rig, "c")]).await;
        let [_, applied] = rig.values([change, apply(&rig, "c")]).await;
        assert_eq!(applied["data"]["key"], "c");
        wait_for_value(&rig, "c").await;
    }
}

#[tokio::test]
async fn a_resync_and_a_swap_send_nothing_and_drift_is_still_repaired() {
    let (rig, proxy) = Rig::proxied(&[], |probe| {
        watching(probe).describe(json!({"resyncMs": 1000}))
    })
    .await;
    let skipped = rig.line(SKIPPED, "parent");
    rig.set_script("parent", &[apply(&rig, "a")]).await;
    rig.host.log.wait_for_many(2, &skipped).await;

    let swapped = rig.probe.clone().config(json!({"onReconcile": []}));
    rig.host.swap(&swapped).await;
    rig.host.log.after_now().wait_for_many(2, &skipped).await;
    assert_eq!(proxy.count(APPLY), 1);

    drift(&rig).await;
    wait_for_value(&rig, "a").await;
    rig.api(CONFIG_MAPS).delete("child").await;
    wait_for_value(&rig, "a").await;
    rig.host.log.after_now().wait_for_many(2, &skipped).await;
    assert_eq!(proxy.count(APPLY), 3);
}

#[tokio::test]
async fn drift_that_a_lagging_cache_has_hidden_is_repaired_with_no_trigger() {
    let (rig, proxy) = Rig::proxied(&[], watching).await;
    let script = [apply(&rig, "a")];
    let reply = rig.set_script("parent", &script).await;
    rig.host.log.wait_for(&reply).await;
    proxy.mute_watches("configmaps");
    drift(&rig).await;
    rig.set_script("parent", &script).await;
    rig.host.log.wait_for(&rig.line(SKIPPED, "parent")).await;

    // The watches go on from where they were.
    proxy.reopen();
    wait_for_value(&rig, "a").await;
}

#[tokio::test]
async fn drift_that_a_live_read_has_shown_is_repaired_at_once() {
    let (rig, proxy) = Rig::proxied(&[], watching).await;
    rig.values([apply(&rig, "a")]).await;
    proxy.mute_watches("configmaps");
    drift(&rig).await;
    let read = rig
        .calls(CONFIG_MAPS)
        .get("child")
        .options(json!({"live": true}));
    let [found, applied] = rig.values([read, apply(&rig, "a")]).await;
    assert_eq!(found["data"]["key"], "drifted");
    assert_eq!(applied["data"]["key"], "a");
    assert_eq!(rig.host.log.count(&line(SKIPPED)), 0);
}

#[tokio::test]
async fn the_annotation_has_every_apply_sent_again() {
    let (rig, proxy) = Rig::proxied(&[], watching).await;
    let reply = rig.set_script("parent", &[apply(&rig, "a")]).await;
    rig.host.log.wait_for(&reply).await;
    let annotation = json!({"metadata": {"annotations": {"oarlock.dev/reconcile": "1"}}});
    rig.host
        .folder
        .put(&merge(Value::clone(&rig.probe), annotation));
    rig.host.log.wait_for_many(2, &reply).await;
    assert_eq!(proxy.count(APPLY), 2);
}

#[tokio::test]
async fn a_repeat_is_refused_once_its_grant_is_gone() {
    let optional = merge(
        CONFIG_MAPS.rule(&["create", "patch"]),
        json!({"optional": true}),
    );
    let reading = |probe: Probe| probe.watch(CONFIG_MAPS, json!({})).need(optional.clone());
    let rig = Rig::start(|probe| reading(probe).grant(optional.clone())).await;
    rig.values([apply(&rig, "a")]).await;

    let labelled = merge(optional.clone(), json!({"selector": "absent"}));
    let narrowed = reading(Probe::new("probe", &rig.namespace)).grant(labelled);
    rig.host.folder.put(&narrowed);
    eventually(async || {
        let [reply] = rig.run([apply(&rig, "a")]).await;
        ensure(reply["reason"] == DENIED, reply.to_string())
    })
    .await;
}

#[tokio::test]
async fn a_secret_s_repeat_is_answered_only_if_its_values_are_the_same() {
    let rig = Rig::start(|probe| {
        let probe = probe.watch(SECRETS, json!({}));
        probe.allow(SECRETS.rule(&["create", "patch"]))
    })
    .await;
    let apply = |value: &str| {
        rig.calls(SECRETS)
            .apply("key", json!({"data": {"key": value}}))
    };
    // The cache has no values to compare, so it takes a second apply to show that nothing changes.
    for (value, skipped) in [("b25l", 0), ("b25l", 0), ("b25l", 1), ("dHdv", 1)] {
        let [reply] = rig.values([apply(value)]).await;
        assert_eq!(reply["hiddenKeys"], json!(["key"]));
        assert_eq!(rig.host.log.count(&line(SKIPPED)), skipped);
        assert_eq!(
            rig.api(SECRETS).get("key").await.unwrap()["data"]["key"],
            value
        );
    }
}

#[tokio::test]
async fn a_write_gives_as_much_of_the_object_as_it_asks_for() {
    for configure in [writing, watching] {
        let rig = Rig::start(|probe| configure(probe).allow(CONFIG_MAPS.rule(&["get"]))).await;
        let maps = rig.calls(CONFIG_MAPS);
        let write = |value: &str, form: &str| apply(&rig, value).options(json!({"reply": form}));
        let [nothing, after_nothing, metadata, after_metadata, whole] = rig
            .values([
                write("a", "nothing"),
                maps.get("child"),
                write("b", "metadata"),
                maps.get("child"),
                write("c", "object"),
            ])
            .await;
        assert_eq!(nothing, Value::Null);
        assert_eq!(after_nothing["data"]["key"], "a");
        let expected = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": after_metadata["metadata"]});
        assert_eq!(metadata, expected);
        assert_eq!(after_metadata["data"]["key"], "b");
        assert_eq!(whole["data"]["key"], "c");
    }
}
