//! Writes that a plugin asks to have only tried.

use super::*;

#[tokio::test]
async fn it_is_checked_and_answered_as_a_write_and_changes_nothing() {
    let rig = start(&[], |probe| {
        let verbs = ["create", "patch", "update", "delete", "finalize"];
        let limits = json!({"selector": "!theirs", "finalizers": ["example.com/a"]});
        probe
            .watch(CONFIG_MAPS, json!({}))
            .watch(PODS, json!({}))
            .allow(core_rule("configmaps", &verbs, limits))
            .allow(PODS.rule(&["delete"]))
            .allow(core_rule("pods/eviction", &["create"], json!({})))
    })
    .await;
    let everything = async || {
        (
            rig.api(CONFIG_MAPS).list().await,
            rig.api(PODS).list().await,
        )
    };
    rig.api(CONFIG_MAPS).create("a", data("key", "old")).await;
    running_pod(&rig.api(PODS), "web", json!({})).await;
    let before = everything().await;

    let maps = rig.calls(CONFIG_MAPS);
    let pods = rig.calls(PODS);
    let dry = |step: Value| step.options(json!({"dryRun": true}));
    let new = || data("key", "new");
    let dry_finalize = json!({"kube": {"body": {"dryRun": true}}});
    rig.run([maps.wait_for("a"), pods.wait_for("web")]).await;
    let [created, applied, patched, updated, .., map, list, pod] = rig
        .expect([
            (dry(maps.create("b", new())), OK),
            (dry(maps.apply("c", new())), OK),
            (dry(maps.patch("a", new())), OK),
            (dry(maps.update("a", new())), OK),
            (
                merge(maps.add_finalizer("a", "example.com/a"), dry_finalize),
                OK,
            ),
            (dry(maps.delete("a")), OK),
            (dry(pods.delete("web")), OK),
            (dry(pods.evict("web")), OK),
            (dry(maps.create("a", new())), "AlreadyExists"),
            (dry(maps.patch("a", data("no key", "new"))), INVALID),
            (dry(maps.patch("a", labelled("theirs", "1"))), DENIED),
            (dry(pods.evict("absent")), NOT_FOUND),
            (maps.get("a"), OK),
            (maps.list(), OK),
            (pods.get("web"), OK),
        ])
        .await;
    for reply in [created, applied, patched, updated] {
        assert_eq!(reply["ok"]["data"]["key"], "new");
    }
    assert_eq!(map["ok"]["data"]["key"], "old");
    assert_eq!(names(&list["ok"]), ["a"]);
    assert!(pod["ok"]["metadata"]["deletionTimestamp"].is_null());
    assert_eq!(everything().await, before);
    assert_eq!(rig.host.log.count(&line("write sent")), 0);
    rig.host.assert_nothing_was_forbidden();
}
