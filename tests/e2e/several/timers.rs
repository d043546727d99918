//! Work that has no object.

use super::{HOUR_MS, saw};
use crate::resources::installation::{Installation, reason};
use crate::support::kind::{CONFIG_MAPS, EVENTS};
use crate::support::probe::{Calls, Probe, record_event, reports};
use crate::support::*;

/// Once this has run a few times, any other timer that was due has run too.
fn with_clock(probe: Probe) -> Probe {
    probe.without_primary().timer("clock", 1000, json!([]))
}

async fn let_time_pass(host: &Host) {
    let log = host.log.after_now();
    log.wait_for_many(2, &saw().with("timer", "clock")).await;
}

#[tokio::test]
async fn a_timer_runs_once_for_each_trial_and_keeps_its_schedule_through_all_else() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let version = |number, steps| with_clock(fixture.probe(number)).timer("hourly", HOUR_MS, steps);
    let runs = |host: &Host| host.log.count(&saw().with("timer", "hourly"));
    let first = version("1", json!([]));
    fixture.establish(&first).await;

    fixture.annotate("again").await;
    fixture
        .apply(&first.clone().spec(json!({"suspend": true})))
        .await;
    fixture.becomes("Suspended").await;
    let good = fixture.establish(&first).await;
    let_time_pass(&host).await;
    assert_eq!(runs(&host), 1);
    assert_eq!(good["timers"].as_array().unwrap().len(), 1);
    assert_eq!(good["timers"][0]["name"], "hourly");

    // A trial that outlasts its host does not run the timer again, and still ends.
    let second = version("2", json!([]));
    let on_probation = second.clone().spec(json!({"rollout": {"probation": "1h"}}));
    fixture.apply(&on_probation).await;
    fixture
        .status(|status| {
            let candidate = &status["trial"]["candidate"]["revision"];
            candidate.is_string() && status["timers"][0]["revision"] == *candidate
        })
        .await;
    fixture.replace_pod(&mut host).await;
    let_time_pass(&host).await;
    let good = fixture.establish(&second).await;
    assert_eq!(good["lastGood"]["version"], "2");
    assert_eq!(runs(&host), 0);

    fixture
        .apply(&version("3", json!([{"panic": "off by one"}])))
        .await;
    let status = fixture
        .status(|status| reason(status) == "RolledBack" && status["failingObjects"] == 0)
        .await;
    assert_contains(
        text(&status["rejected"]["reason"]),
        &["on timer hourly", "off by one"],
    );
    let warning = fixture.event("ReconcileFailed").await;
    assert_eq!(warning["regarding"]["kind"], "Plugin");
    assert_contains(text(&warning["note"]), &["the timer hourly: "]);
}

#[tokio::test]
async fn a_timer_never_overlaps_is_retried_and_gets_nothing_from_rules_about_an_object() {
    let fixture = Installation::new().await;
    let name = &fixture.name;
    let host = fixture.host();
    let maps = Calls::new(CONFIG_MAPS, Some(name));
    let create = |limits| merge(CONFIG_MAPS.rule(&["create"]), limits);
    let attempts = json!([
        maps.create("by-name", json!({})),
        maps.create("by-namespace", json!({})),
        maps.create("owned", json!({})),
        Calls::new(CONFIG_MAPS, None).list(),
        maps.create("literal", json!({})),
        record_event(json!({"reason": "Swept", "message": "all clean"})),
    ]);
    let hang = maps.wait_for("go");
    let probe = (fixture.probe("1").timer("clock", 1000, json!([])))
        .allow(create(json!({"names": ["by-name{name}"]})))
        .allow(create(
            json!({"names": ["by-namespace"], "namespaces": ["{namespace}*"]}),
        ))
        .allow(create(json!({"names": ["owned"], "owned": true})))
        .allow(merge(
            CONFIG_MAPS.rule(&["list"]),
            json!({"namespaces": ["{namespace}"]}),
        ))
        .allow(create(json!({"names": ["literal"]})))
        .allow(CONFIG_MAPS.rule(&["get"]))
        .allow(EVENTS.rule(&["create"]))
        .spec(json!({"limits": {"concurrency": 4}}))
        .timer("trying", HOUR_MS, attempts)
        .timer("slow", 1000, json!([hang]))
        .timer("failing", HOUR_MS, json!([{"fail": "not yet"}]))
        .timer("eager", HOUR_MS, json!([{"requeue": 100}]));
    fixture.apply(&probe).await;

    let of = |timer| Line::default().with("timer", timer);
    let replies = of("trying").containing("message", r#""run":"#);
    host.log.wait_for_many(6, &replies).await;
    let replies = reports(&host.log, &replies);
    let reasons = replies
        .iter()
        .map(|reply| reply["reason"].as_str().unwrap_or("ok"));
    assert_eq!(
        Vec::from_iter(reasons),
        ["Denied", "Denied", "Denied", "Denied", "ok", "ok"]
    );
    assert_eq!(fixture.event("Swept").await["action"], "timer/trying");

    for timer in ["failing", "eager"] {
        host.log.wait_for_many(3, &saw().with("timer", timer)).await;
    }
    let status = fixture.status(|status| status["failingObjects"] == 1).await;
    let failure = json!({"object": "", "timer": "failing", "error": "not yet"});
    assert_eq!(status["failures"], json!([failure]));

    fixture.annotate("again").await;
    let_time_pass(&host).await;
    let slow = saw().with("timer", "slow");
    assert_eq!(host.log.count(&slow), 1);
    let api = fixture.cluster.api(CONFIG_MAPS, name);
    api.create("go", json!({})).await;
    host.log.wait_for_many(2, &slow).await;
}

#[tokio::test]
async fn a_timer_that_asks_for_a_retry_does_not_wait_for_its_period() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let retry = json!({"bulk": {"return": [[r#"{"result": "retry"}"#, 1]]}});
    let probe = fixture.probe("1").without_primary();
    fixture
        .apply(&probe.timer("hourly", HOUR_MS, json!([retry])))
        .await;
    host.log
        .wait_for_many(5, &saw().with("timer", "hourly"))
        .await;
}
