//! Which changes cause which reconciles.

use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::{Calls, Rig, WithOptions, reports};
use crate::support::*;
use std::collections::BTreeSet;

const NONE: [&str; 0] = [];

/// A probe with the primary objects `a` and `b`, and a watch on ConfigMaps.
async fn watching(settings: Value) -> (Rig, Api) {
    let indexes = json!({"primary": {"indexes": ["/metadata/annotations/source"]}});
    let rig = Rig::start(|probe| probe.describe(indexes).watch(CONFIG_MAPS, settings)).await;
    add_primaries(rig).await
}

async fn add_primaries(rig: Rig) -> (Rig, Api) {
    for name in ["a", "b"] {
        rig.primaries.create(name, json!({})).await;
    }
    rig.settle().await;
    let maps = rig.api(CONFIG_MAPS);
    (rig, maps)
}

/// The primary objects that a change causes to be reconciled.
async fn triggered(rig: &Rig, change: impl Future) -> Vec<String> {
    let log = rig.host.log.after_now();
    change.await;
    // A ConfigMap that leads to the barrier by every trigger follows the change through the watch
    // and the queue.
    let barrier = rig.settle().await;
    let name = name_of(&barrier);
    let metadata = json!({
        "ownerReferences": controlled_by(&barrier),
        "labels": {"target": name},
        "annotations": {"targets": name},
    });
    rig.api(CONFIG_MAPS)
        .create(name, json!({"metadata": metadata}))
        .await;
    log.wait_for_many(2, &rig.line("reconcile finished", name))
        .await;

    let lines = log.all(&line("reconcile started"));
    let names: BTreeSet<_> = lines
        .iter()
        .filter_map(|line| text(&line["object"]).rsplit('/').next())
        .collect();
    names
        .into_iter()
        .filter(|name| !name.starts_with("barrier-"))
        .map(str::to_owned)
        .collect()
}

fn by_label(settings: Value) -> Value {
    merge(
        json!({"trigger": {"by": "label", "key": "target"}}),
        settings,
    )
}

fn target(name: &str) -> Value {
    json!({"metadata": {"labels": {"target": name}}})
}

#[tokio::test]
async fn an_owner_trigger_reaches_the_old_and_the_new_owner() {
    for only_controller in [false, true] {
        let (rig, maps) =
            watching(json!({"trigger": {"by": "owner", "controller": only_controller}})).await;
        let a = rig.primaries.get("a").await.unwrap();
        let b = rig.primaries.get("b").await.unwrap();
        let child = |owners: Value| json!({"metadata": {"ownerReferences": owners}});
        assert_eq!(
            triggered(&rig, maps.create("child", child(controlled_by(&a)))).await,
            ["a"]
        );
        assert_eq!(
            triggered(&rig, maps.patch("child", child(controlled_by(&b)))).await,
            ["a", "b"]
        );
        assert_eq!(triggered(&rig, maps.delete("child")).await, ["b"]);

        let of_another_kind = merge(
            a.clone(),
            json!({"kind": "Pod", "metadata": {"uid": "a-pod"}}),
        );
        assert_eq!(
            triggered(
                &rig,
                maps.create("stranger", child(controlled_by(&of_another_kind)))
            )
            .await,
            NONE
        );
        let by_a_lesser_owner = triggered(&rig, maps.create("shared", child(owned_by(&a)))).await;
        assert_eq!(
            by_a_lesser_owner,
            if only_controller { vec![] } else { vec!["a"] }
        );
    }
}

#[tokio::test]
async fn a_label_trigger_reaches_the_old_and_the_new_value() {
    let (rig, maps) = watching(by_label(json!({}))).await;
    assert_eq!(triggered(&rig, maps.create("one", json!({}))).await, NONE);
    assert_eq!(triggered(&rig, maps.patch("one", target("a"))).await, ["a"]);
    assert_eq!(
        triggered(&rig, maps.patch("one", target("b"))).await,
        ["a", "b"]
    );
    assert_eq!(
        triggered(&rig, maps.patch("one", target("absent"))).await,
        ["b"]
    );
}

#[tokio::test]
async fn an_index_trigger_reaches_the_objects_that_now_refer_to_the_changed_one() {
    let (rig, maps) =
        watching(json!({"trigger": {"by": "index", "path": "/metadata/annotations/source"}})).await;
    let refer = async |name: &str, source: &str| {
        rig.primaries
            .patch(
                name,
                json!({"metadata": {"annotations": {"source": source}}}),
            )
            .await;
        rig.settle().await;
    };
    refer("a", "settings").await;
    refer("b", "settings").await;
    assert_eq!(
        triggered(&rig, maps.create("settings", json!({}))).await,
        ["a", "b"]
    );
    assert_eq!(
        triggered(&rig, maps.create("unused", json!({}))).await,
        NONE
    );
    refer("b", "other").await;
    assert_eq!(triggered(&rig, maps.delete("settings")).await, ["a"]);
}

#[tokio::test]
async fn a_map_trigger_sees_both_states_and_may_only_read_the_cache() {
    let calls = Calls::new(CONFIG_MAPS, Some("$/object/metadata/namespace"));
    let on_map = [
        calls.list(),
        calls.list().options(json!({"live": true})),
        calls.create("from-map", json!({})),
    ];
    let rig = Rig::start(|probe| {
        let probe = probe.watch(CONFIG_MAPS, json!({"trigger": {"by": "map"}}));
        probe
            .allow(CONFIG_MAPS.rule(&["create"]))
            .config(json!({"onMap": on_map}))
    })
    .await;
    let (rig, maps) = add_primaries(rig).await;
    let targets = |names: &str| json!({"metadata": {"annotations": {"targets": names}}});
    assert_eq!(
        triggered(&rig, maps.create("one", targets("a absent"))).await,
        ["a"]
    );
    assert_eq!(
        triggered(&rig, maps.patch("one", targets("b"))).await,
        ["a", "b"]
    );
    assert_eq!(triggered(&rig, maps.delete("one")).await, ["b"]);

    let replies = reports(
        &rig.host.log,
        &Line::default().containing("message", r#""run":"map""#),
    );
    assert!(names(&replies[0]["ok"]).contains(&"one"));
    assert_eq!(
        [&replies[1]["reason"], &replies[2]["reason"]],
        ["Denied", "Denied"]
    );
}

#[tokio::test]
async fn paths_limit_which_updates_trigger() {
    let rig = Rig::start(|probe| {
        let probe = probe.describe(json!({"primary": {"onChangeOf": ["/metadata/labels"]}}));
        probe.watch(
            CONFIG_MAPS,
            by_label(json!({"onChangeOf": ["/data/watched"]})),
        )
    })
    .await;
    let (rig, maps) = add_primaries(rig).await;
    assert_eq!(
        triggered(&rig, maps.create("one", target("a"))).await,
        ["a"]
    );
    assert_eq!(
        triggered(&rig, maps.patch("one", data("other", "1"))).await,
        NONE
    );
    assert_eq!(
        triggered(&rig, maps.patch("one", data("watched", "1"))).await,
        ["a"]
    );
    assert_eq!(triggered(&rig, maps.delete("one")).await, ["a"]);

    let metadata = |field: &str| json!({"metadata": {field: {"key": "value"}}});
    assert_eq!(
        triggered(&rig, rig.primaries.patch("b", metadata("annotations"))).await,
        NONE
    );
    assert_eq!(
        triggered(&rig, rig.primaries.patch("b", metadata("labels"))).await,
        ["b"]
    );
}

#[tokio::test]
async fn objects_outside_a_watchs_selectors_trigger_nothing() {
    let (rig, maps) = watching(by_label(
        json!({"labelSelector": "target!=b", "fieldSelector": "metadata.name!=x"}),
    ))
    .await;
    assert_eq!(
        triggered(&rig, maps.create("for-b", target("b"))).await,
        NONE
    );
    assert_eq!(triggered(&rig, maps.create("x", target("a"))).await, NONE);
    assert_eq!(
        triggered(&rig, maps.create("for-a", target("a"))).await,
        ["a"]
    );

    // The watch does not cover these reads, so its cache must not answer them.
    let calls = rig.calls(CONFIG_MAPS);
    let [_, list] = rig.values([calls.get("for-b"), calls.list()]).await;
    assert!(names(&list).ends_with(&["for-a", "for-b", "x"]), "{list}");
}

#[tokio::test]
async fn objects_outside_the_grants_trigger_nothing() {
    let rig = Rig::start(|probe| {
        let narrow = json!({"names": ["granted-*", "barrier-*"], "selector": "!private"});
        probe
            .describe(json!({"watches": [probe::watch(CONFIG_MAPS, by_label(json!({})))]}))
            .need(CONFIG_MAPS.rule(&["watch"]))
            .grant(merge(CONFIG_MAPS.rule(&["watch"]), narrow))
    })
    .await;
    let (rig, maps) = add_primaries(rig).await;
    let private = merge(
        target("a"),
        json!({"metadata": {"labels": {"private": "yes"}}}),
    );
    assert_eq!(
        triggered(&rig, maps.create("granted-1", target("a"))).await,
        ["a"]
    );
    assert_eq!(
        triggered(&rig, maps.create("granted-2", private)).await,
        NONE
    );
    assert_eq!(
        triggered(&rig, maps.create("other", target("a"))).await,
        NONE
    );

    let elsewhere = rig
        .cluster
        .api(kind::SERVICE_ACCOUNTS, &rig.cluster.namespace().await);
    assert_eq!(
        triggered(&rig, elsewhere.create("unserved", json!({}))).await,
        NONE
    );
}

#[tokio::test]
async fn a_plugins_own_write_triggers_unless_it_changed_nothing_or_the_watch_opts_out() {
    for ignore in [false, true] {
        let watch = by_label(json!({"ignoreOwnWrites": ignore}));
        let rig = Rig::start(|probe| {
            probe
                .watch(CONFIG_MAPS, watch)
                .allow(CONFIG_MAPS.rule(&["create", "patch"]))
        })
        .await;
        let (rig, maps) = add_primaries(rig).await;
        let write = async |value| {
            let apply = rig
                .calls(CONFIG_MAPS)
                .apply("one", merge(target("a"), data("key", value)));
            triggered(&rig, rig.values([apply]))
                .await
                .contains(&"a".to_owned())
        };
        assert_eq!(
            [write("1").await, write("2").await, write("2").await],
            [!ignore, !ignore, false]
        );
        assert_eq!(
            triggered(&rig, maps.patch("one", data("key", "theirs"))).await,
            ["a"]
        );
    }
}

#[tokio::test]
async fn a_json_patch_keeps_its_own_lock_where_the_host_pins_writes() {
    let unconditional = CONFIG_MAPS.rule(&["patch"]);
    let conditional = merge(unconditional.clone(), json!({"selector": "kept"}));
    for rule in [unconditional, conditional] {
        let ignoring = json!({"ignoreOwnWrites": true});
        let rig = Rig::start(|probe| probe.watch(CONFIG_MAPS, ignoring).allow(rule)).await;
        let maps = rig.api(CONFIG_MAPS);
        let read = maps.create("one", labelled("kept", "yes")).await;
        maps.patch("one", data("key", "theirs")).await;
        let calls = rig.calls(CONFIG_MAPS);
        eventually(async || {
            let [cached] = rig.values([calls.get("one")]).await;
            ensure(cached["data"]["key"] == "theirs", "the cache lags")
        })
        .await;

        let version = &read["metadata"]["resourceVersion"];
        let stale = json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": version},
            {"op": "add", "path": "/data", "value": {"key": "ours"}},
        ]);
        let patch = calls
            .patch("one", stale)
            .options(json!({"patchType": "json"}));
        rig.expect([(patch, "Conflict")]).await;
    }
}
