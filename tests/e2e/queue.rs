//! When an object is reconciled again.

use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::{Rig, reports};
use crate::support::*;

#[tokio::test]
async fn requeues_and_errors_repeat_but_a_permanent_error_waits_for_a_change() {
    let unused = merge(CONFIG_MAPS.rule(&["get"]), json!({"optional": true}));
    let rig = Rig::start(|probe| probe.need(unused)).await;
    let log = &rig.host.log;
    rig.set_script("done", &[]).await;
    rig.set_script("later", &[json!({"requeue": 3_600_000})])
        .await;
    rig.set_script(
        "hopeless",
        &[json!({"failPermanently": "the spec is wrong"})],
    )
    .await;
    rig.set_script("failing", &[json!({"fail": "try again"})])
        .await;
    rig.set_script("soon", &[json!({"requeue": 100})]).await;

    log.wait_for_many(
        3,
        &rig.line("reconcile failed", "failing")
            .containing("error", "try again"),
    )
    .await;
    log.wait_for_many(3, &rig.line("reconcile finished", "soon"))
        .await;
    let starts =
        ["done", "later", "hopeless"].map(|name| log.count(&rig.line("reconcile started", name)));
    assert_eq!(starts, [1; 3]);

    let hopeless = rig
        .line("reconcile failed", "hopeless")
        .containing("error", "the spec is wrong");
    for name in ["later", "hopeless"] {
        rig.primaries.patch(name, labelled("edited", "yes")).await;
    }
    log.wait_for_many(2, &rig.line("reconcile started", "later"))
        .await;
    log.wait_for_many(2, &hopeless).await;
    rig.host
        .folder
        .put(&rig.probe.clone().grant(CONFIG_MAPS.rule(&["get"])));
    log.wait_for_many(3, &hopeless).await;
}

#[tokio::test]
async fn each_change_causes_one_reconcile() {
    let rig = Rig::start(|probe| probe).await;
    let finished = rig.line("reconcile finished", "edited");
    for edit in 1..=40 {
        rig.primaries
            .apply("edited", labelled("edit", &edit.to_string()))
            .await;
        assert_eq!(
            rig.host.log.wait_for_many(edit, &finished).await.len(),
            edit
        );
    }
    rig.settle().await;
    assert_eq!(rig.host.log.count(&finished), 40);
}

#[tokio::test]
async fn changes_during_a_reconcile_merge_into_one_more() {
    let rig = Rig::start(|probe| {
        probe
            .watch(CONFIG_MAPS, json!({}))
            .spec(json!({"limits": {"concurrency": 4}}))
    })
    .await;
    let gates = rig.api(CONFIG_MAPS);
    let gate = rig.calls(CONFIG_MAPS);
    let replies = rig
        .set_script(
            "slow",
            &[
                json!({"echo": "$/object/metadata/labels/edit"}),
                gate.wait_for("open"),
            ],
        )
        .await;
    rig.host.log.wait_for(&replies).await;
    for edit in ["1", "2", "3"] {
        rig.primaries.patch("slow", labelled("edit", edit)).await;
    }
    rig.settle().await;
    let started = rig.line("reconcile started", "slow");
    assert_eq!(rig.host.log.count(&started), 1);

    gates.create("open", json!({})).await;
    rig.host
        .log
        .wait_for_many(2, &rig.line("reconcile finished", "slow"))
        .await;
    rig.settle().await;
    assert_eq!(rig.host.log.count(&started), 2);
    assert_eq!(reports(&rig.host.log, &replies)[2]["ok"], "3");
}

#[tokio::test]
async fn resync_reconciles_an_unchanged_object_again() {
    let rig = Rig::start(|probe| probe.describe(json!({"resyncMs": 1000}))).await;
    rig.primaries.create("still", json!({})).await;
    rig.host
        .log
        .wait_for_many(3, &rig.line("reconcile finished", "still"))
        .await;
}

#[tokio::test]
async fn a_plugin_hears_of_deletions_if_it_asks_and_leaving_the_watch_is_none() {
    for deletions in [true, false] {
        let description = json!({"deletions": deletions, "primary": {"labelSelector": "!ignored"}});
        let rig = Rig::start(|probe| probe.describe(description)).await;
        for name in ["relabelled", "deleted"] {
            rig.primaries.create(name, json!({})).await;
        }
        rig.settle().await;

        let log = rig.host.log.after_now();
        let seen = |name| reports(&log, &Line::default().object(&rig.namespace, name));
        rig.primaries
            .patch("relabelled", labelled("ignored", "yes"))
            .await;
        rig.primaries.delete("deleted").await;
        rig.settle().await;
        let expected = if deletions {
            vec![json!({"saw": null})]
        } else {
            vec![]
        };
        assert_eq!(seen("deleted"), expected);
        assert_eq!(seen("relabelled"), [] as [Value; 0]);
    }
}
