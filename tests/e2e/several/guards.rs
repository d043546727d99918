//! Filters that are guards.

use super::{saw, valued};
use crate::resources::installation::Installation;
use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Probe, Rig, reports, watch};
use crate::support::*;

const FINALIZER: &str = "example.com/clean";

fn guarded(probe: Probe, fields: Value, steps: Value) -> Probe {
    let strict = json!({"strictFilter": true, "deletions": true, "primary": {"filter": true}});
    (probe.without_primary()).controller("guarded", merge(strict, fields), steps)
}

fn watching_maps(probe: Probe, settings: Value) -> Probe {
    let fields = json!({"watches": [watch(CONFIG_MAPS, settings)]});
    guarded(probe, fields, json!([])).allow(CONFIG_MAPS.rule(&["get", "list", "watch"]))
}

fn asked(states: Value) -> Line {
    line(&json!({"asked": states}).to_string())
}

#[tokio::test]
async fn neither_a_failure_nor_a_finalizer_gets_an_object_past_a_guard() {
    let finalize = merge(
        SERVICE_ACCOUNTS.rule(&["finalize"]),
        json!({"finalizers": [FINALIZER]}),
    );
    let rig = Rig::start(|probe| {
        let failing = json!({"onMap": [{"fail": "as asked"}]});
        watching_maps(probe, json!({"trigger": {"by": "map"}}))
            .config(failing)
            .allow(finalize)
    })
    .await;
    let log = &rig.host.log;
    let api = &rig.primaries;
    let of = |name| saw().object(&rig.namespace, name);

    // It is asked again and again, until it gives an answer.
    api.create("failing", valued("trap")).await;
    log.wait_for_many(3, &asked(json!([null, "trap"]))).await;
    assert_eq!(log.count(&of("failing")), 0);
    api.patch("failing", valued("1")).await;
    log.wait_for(&of("failing")).await;

    let held = || json!({"metadata": {"finalizers": [FINALIZER]}});
    let refused = asked(json!([null, "ignored"]));
    api.create("paused", merge(valued("ignored"), held())).await;
    log.wait_for(&refused).await;
    api.delete("paused").await;
    log.wait_for_many(2, &refused).await;
    rig.api(CONFIG_MAPS).create("map", json!({})).await;
    log.wait_for_many(3, &refused).await;
    rig.settle().await;
    assert_eq!(log.count(&of("paused")), 0);

    // The filter refuses this change, but not the object.
    api.create("going", merge(valued("1"), held())).await;
    log.wait_for(&of("going")).await;
    api.delete("going").await;
    log.wait_for_many(2, &of("going")).await;
}

#[tokio::test]
async fn what_waits_for_a_guard_at_a_swap_is_put_to_the_next_one() {
    let rig = Rig::start(|probe| guarded(probe, json!({}), json!([]))).await;
    let log = &rig.host.log;
    let api = &rig.primaries;
    for (name, value) in [
        ("paused", "ignored"),
        ("unwanted", "ignored"),
        ("wanted", "1"),
    ] {
        api.create(name, valued(value)).await;
    }
    // One reconcile at a time, so the filter waits for this one.
    let probe = (rig.probe.clone()).allow(CONFIG_MAPS.rule(&["get"]));
    rig.host.swap(&probe).await;
    rig.settle().await;
    let waiting = Calls::new(CONFIG_MAPS, Some(&rig.namespace)).wait_for("go");
    let began = rig
        .set_script("blocker", &[json!({"echo": 1}), waiting])
        .await;
    log.wait_for(&began).await;

    let log = log.after_now();
    api.patch("paused", labelled("other", "change")).await;
    api.delete("unwanted").await;
    api.delete("wanted").await;
    rig.host
        .swap(&probe.spec(json!({"limits": {"hostCalls": 50000}})))
        .await;
    rig.api(CONFIG_MAPS).create("go", json!({})).await;
    let of = |name| saw().object(&rig.namespace, name);
    log.wait_for(&of("wanted")).await;
    log.wait_for(&asked(json!([null, "ignored"]))).await;
    log.wait_for(&asked(json!(["ignored", null]))).await;
    rig.settle().await;
    assert_eq!(
        ["paused", "unwanted"].map(|name| log.count(&of(name))),
        [0, 0]
    );
}

#[tokio::test]
async fn one_revision_lets_nothing_past_the_guard_of_the_other() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let canary = labelled("tier", "test");
    fixture
        .primaries
        .create("paused", merge(valued("ignored"), canary.clone()))
        .await;
    fixture.primaries.create("live", canary.clone()).await;
    let unfiltered = json!({"primary": {"filter": false}});
    fixture
        .establish(&guarded(fixture.probe("1"), unfiltered, json!([])))
        .await;

    let steps = json!({"rollout": {"steps": [{"selector": "tier=test"}]}});
    fixture
        .apply(&guarded(fixture.probe("2"), json!({}), json!([])).spec(steps))
        .await;
    let is_waiting = |status: &Value| condition(status, "Settled")["reason"] == "AwaitingPromotion";
    fixture.status(is_waiting).await;

    let log = host.log.after_now();
    fixture
        .primaries
        .patch("paused", labelled("other", "change"))
        .await;
    log.wait_for(&asked(json!([null, "ignored"]))).await;
    fixture.primaries.create("last", canary).await;
    log.wait_for(&fixture.saw("last")).await;
    assert_eq!(log.count(&fixture.saw("paused")), 0);
}

#[tokio::test]
async fn a_filter_is_not_asked_about_an_object_whose_owners_lead_nowhere() {
    let settings = json!({"filter": true, "trigger": {"by": "owner"}});
    let rig = Rig::start(|probe| watching_maps(probe, settings)).await;
    let owner = rig.settle().await;
    let maps = rig.api(CONFIG_MAPS);
    let log = rig.host.log.after_now();
    maps.create("stray", valued("stray")).await;
    maps.create(
        "owned",
        merge(
            valued("owned"),
            json!({"metadata": {"ownerReferences": owned_by(&owner)}}),
        ),
    )
    .await;
    log.wait_for(&saw().object(&rig.namespace, name_of(&owner)))
        .await;
    let questions = reports(&log, &Line::default().containing("message", "asked"));
    assert_eq!(questions, [json!({"asked": [null, "owned"]})]);
}
