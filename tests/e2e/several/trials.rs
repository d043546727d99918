//! How a candidate with several controllers is judged.

use super::{saw, selecting};
use crate::resources::installation::{Installation, progress};
use crate::support::probe::Probe;
use crate::support::*;

fn version(fixture: &Installation, version: &str) -> Probe {
    let healthy = fixture.probe(version).without_primary();
    healthy.controller("healthy", selecting("team=a"), json!([]))
}

async fn waits_for(fixture: &Installation, reason: &str) -> String {
    let is_waiting = |status: &Value| {
        condition(status, "Settled")["reason"] == reason && progress(status) == ["Stalled"]
    };
    let status = fixture.status(is_waiting).await;
    text(&status["trial"]["waitingFor"]).to_owned()
}

async fn becomes_good(fixture: &Installation, version: &str) {
    let is_good = |status: &Value| status["lastGood"]["version"] == version;
    fixture.status(is_good).await;
}

#[tokio::test]
async fn each_controller_has_to_pass_whether_it_is_kept_renamed_added_or_dropped() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.primaries.create("a", labelled("team", "a")).await;
    fixture.primaries.create("b", labelled("team", "b")).await;
    let bug = || json!([{"fail": "a new bug"}]);
    let with = |number, name, selector, steps| {
        version(&fixture, number).controller(name, selecting(selector), steps)
    };
    // One that has no objects holds nothing up.
    let first = with("1", "old", "team=b", json!([])).controller("idle", selecting("none"), bug());
    fixture.establish(&first).await;

    for (number, name) in [("2", "old"), ("3", "renamed")] {
        fixture.apply(&with(number, name, "team=b", bug())).await;
        let status = fixture
            .status(|status| status["rejected"]["version"] == number)
            .await;
        let failure = format!("/b (controller {name}), a new bug");
        assert_contains(text(&status["rejected"]["reason"]), &[&failure]);
        fixture
            .status(|status| status["running"]["version"] == "1")
            .await;
    }

    fixture
        .apply(&with("4", "old", "team=typo", json!([])))
        .await;
    assert_contains(
        &waits_for(&fixture, "NoObjects").await,
        &["the controller old"],
    );

    let added = with("5", "old", "team=b", json!([]))
        .controller("idle", selecting("none"), json!([]))
        .controller("new", selecting("team"), bug());
    fixture.apply(&added).await;
    let awaited = waits_for(&fixture, "PartlyFailing").await;
    assert_contains(&awaited, &["the controller new", "a new bug"]);
    fixture.rollout(&["promote"]);
    becomes_good(&fixture, "5").await;

    fixture.apply(&version(&fixture, "6")).await;
    becomes_good(&fixture, "6").await;
    eventually(async || {
        let (_, metrics) = host.get("metrics", "/metrics").await;
        let has = |queue| metrics.contains(&format!(r#"queue="{queue}""#));
        ensure(has("healthy") && !has("old") && !has("new"), &metrics)
    })
    .await;
}

#[tokio::test]
async fn a_step_divides_the_objects_of_a_renamed_controller_and_leaves_timers_for_last() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture
        .primaries
        .create("canary", labelled("tier", "test"))
        .await;
    fixture.primaries.create("live", json!({})).await;
    let ticking = |number| fixture.probe(number).timer("tick", 1000, json!([]));
    let good = fixture.establish(&ticking("1")).await;
    let old = text(&good["running"]["revision"]);

    let staged = (ticking("2").without_primary())
        .controller("named", json!({}), json!([]))
        .spec(json!({"rollout": {"steps": [{"selector": "tier=test"}]}}));
    fixture.apply(&staged).await;
    let status = fixture
        .status(|status| condition(status, "Settled")["reason"] == "AwaitingPromotion")
        .await;
    let new = text(&status["trial"]["candidate"]["revision"]);
    let log = host.log.after_now();
    for name in ["canary", "live"] {
        fixture
            .primaries
            .patch(name, labelled("touched", "yes"))
            .await;
    }
    let by = |name, revision| fixture.saw(name).with("revision", revision);
    log.wait_for(&by("canary", new).with("controller", "named"))
        .await;
    log.wait_for(&by("live", old)).await;
    let tick = |revision| saw().with("timer", "tick").with("revision", revision);
    log.wait_for_many(2, &tick(old)).await;
    assert_eq!(log.count(&by("canary", old)), 0);
    assert_eq!(host.log.count(&by("live", new)), 0);
    assert_eq!(host.log.count(&tick(new)), 0);

    fixture.rollout(&["promote"]);
    becomes_good(&fixture, "2").await;
    log.wait_for(&tick(new)).await;
}
