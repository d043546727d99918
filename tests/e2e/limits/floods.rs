//! Too many of something.

use super::*;
use crate::support::kind::EVENTS;
use crate::support::probe::record_event;
use std::time::{Duration, Instant};

#[tokio::test]
async fn floods_of_calls_handles_keys_and_metrics_end_at_their_limits() {
    let fixture =
        Fixture::start(|probe| probe.allow_outside(json!({"pki": [{"operations": ["generate"]}]})))
            .await;
    let keep = |size| bulk("fromBytes", long("", "x", size, ""));
    for (step, rounds, limit) in [
        (keep(1), 256, "256 handles"),
        (keep(4 * MIB), 8, "32 MiB"),
        (
            json!({"outside": {"generateKey": {"algorithm": "rsa-2048"}}}),
            16,
            "16 RSA keys",
        ),
    ] {
        let [flood] = fixture.values([repeat(1000, step)]).await;
        assert_eq!(
            [&flood["rounds"], &flood["reason"]],
            [&json!(rounds), &json!(TOO_LARGE)]
        );
        assert_contains(text(&flood["message"]), &[limit]);
    }

    fixture.values([repeat(10_000, json!("now"))]).await;
    let calls = fixture
        .failure("calls", &[repeat(10_001, json!("now"))])
        .await;
    assert_contains(&calls, &["10000 host calls (limits.hostCalls)"]);
    let bytes = fixture
        .failure(
            "bytes",
            &[keep(4 * MIB), repeat(64, json!({"outside": {"reveal": 1}}))],
        )
        .await;
    assert_contains(&bytes, &["256 MiB in all"]);

    let labels =
        |count: usize| Vec::from_iter((0..count).map(|index| (format!("label_{index}"), "")));
    let gauge = |name, labels: Value| json!({"gauge": [name, labels, 1.0]});
    let odd = [
        gauge("nine", json!(labels(9))),
        gauge("escape", json!([["label", "\u{1b}[2J"]])),
    ];
    fixture.values(odd).await;
    fixture
        .values([repeat(5000, gauge("name_#", json!(labels(8))))])
        .await;
    let recorded = fixture.host.log.all(&line("metric recorded"));
    assert_eq!(recorded.len(), 256);
    assert!(
        recorded
            .iter()
            .all(|line| text(&line["metric"]).starts_with("name_"))
    );
    // Once for each cause.
    assert_eq!(fixture.host.log.count(&line("metric dropped")), 2);
    fixture.assert_unharmed(192).await;
}

#[tokio::test]
async fn the_log_of_one_invocation_is_bounded_and_the_invocation_goes_on() {
    let fixture = Fixture::start(|probe| probe).await;
    for (name, size, lines, kept) in [("many", 10, 200, 10), ("long", MIB, 16, 16 << 10)] {
        fixture
            .set_script(name, &[repeat(300, bulk("log", long("", "x", size, "")))])
            .await;
        fixture
            .host
            .log
            .wait_for(&fixture.line("reconcile finished", name))
            .await;
        assert_eq!(
            fixture
                .host
                .log
                .count(&fixture.line(&"x".repeat(kept), name)),
            lines
        );
        let all = fixture.host.log.all(
            &Line::default()
                .with("source", "plugin")
                .object(&fixture.namespace, name),
        );
        assert_eq!(all.len(), lines + 1);
        assert_contains(text(&all[lines]["message"]), &["log limit"]);
    }
    let denied = fixture.calls(CONFIG_MAPS).list();
    fixture
        .run::<100>(std::array::from_fn(|_| denied.clone()))
        .await;
    assert_eq!(fixture.host.log.count(&line("call denied")), 32);
    assert_eq!(fixture.host.log.count(&line("reconcile failed")), 0);
    fixture.assert_unharmed(128).await;
}

/// Load can only lengthen these spans, so it cannot fail the test.
#[tokio::test]
async fn writes_events_and_requeues_are_held_to_their_rates() {
    let fixture = Fixture::start(|probe| {
        let probe = probe
            .allow(CONFIG_MAPS.rule(&["create"]))
            .allow(EVENTS.rule(&["create"]));
        probe.spec(json!({"limits": {"writesPerSecond": 5}}))
    })
    .await;
    let maps = fixture.api(CONFIG_MAPS);
    let calls = fixture.calls(CONFIG_MAPS);
    let event = record_event(json!({"reason": "Flood", "message": "number #"}));
    let began = Instant::now();
    fixture
        .values([
            repeat(10, calls.create("map-#", json!({}))),
            repeat(10, event),
        ])
        .await;
    assert!(
        began.elapsed() >= Duration::from_secs(3),
        "5 go at once, and the other 15 at 5 a second"
    );
    assert_eq!(
        [
            maps.list().await.len(),
            fixture.api(EVENTS).list().await.len()
        ],
        [10, 10]
    );

    let began = Instant::now();
    fixture.set_script("eager", &[json!({"requeue": 0})]).await;
    fixture
        .host
        .log
        .wait_for_many(6, &fixture.line("reconcile started", "eager"))
        .await;
    assert!(
        began.elapsed() >= Duration::from_millis(500),
        "a requeue waits at least 100 ms"
    );
    fixture
        .set_script("patient", &[json!({"requeue": u64::MAX})])
        .await;
    fixture.settle().await;

    fixture
        .set_script(
            "endless",
            &[repeat(10_000, calls.create("more-#", json!({})))],
        )
        .await;
    maps.wait_for("more-0", |_| true).await;
    fixture.assert_unharmed(128).await;
}
