//! A plugin that keeps rewriting an object, or keeps failing on it.

use crate::resources::installation::{Installation, scripted};
use crate::support::kind::SERVICE_ACCOUNTS;
use crate::support::probe::Calls;
use crate::support::*;

/// The steps run after a write that wakes the object again.
async fn is_slowed_and_reported_and_recovers(then: &[Value]) {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture
        .establish(&fixture.probe("1").allow(SERVICE_ACCOUNTS.rule(&["patch"])))
        .await;
    let stamp = json!({"metadata": {"labels": {"last": "$/object/metadata/resourceVersion"}}});
    let rewrite = Calls::new(SERVICE_ACCOUNTS, Some(&fixture.name)).patch("restless", stamp);
    let start = std::time::Instant::now();
    fixture
        .primaries
        .create("restless", scripted(json!([&[rewrite], then].concat())))
        .await;

    let restless = json!([{"object": format!("{}/restless", fixture.name)}]);
    fixture
        .status(|status| status["throttled"] == restless)
        .await;
    assert_contains(
        text(&fixture.event("Throttled").await["note"]),
        &["/restless"],
    );

    // Unchecked, it would run at least once for each other object that goes through the queue.
    for _ in 0..20 {
        fixture.settle(&host).await;
    }
    let runs = host.log.count(
        &Line::default()
            .with("source", "plugin")
            .object(&fixture.name, "restless"),
    );
    let burst = 50.0;
    let seconds = start.elapsed().as_secs_f64();
    assert!(
        (burst..=burst + 2.0 + 2.0 * seconds).contains(&(runs as f64)),
        "it ran {runs} times in {seconds} s"
    );

    fixture
        .primaries
        .patch("restless", scripted(json!([])))
        .await;
    fixture
        .status(|status| status["throttled"].is_null() && status["failingObjects"] == 0)
        .await;
}

#[tokio::test]
async fn an_object_that_is_rewritten_without_end_is_slowed_and_reported_until_that_stops() {
    is_slowed_and_reported_and_recovers(&[]).await;
}

#[tokio::test]
async fn a_write_before_each_failure_does_not_escape_the_backoff() {
    is_slowed_and_reported_and_recovers(&[json!({"fail": "again"})]).await;
}
