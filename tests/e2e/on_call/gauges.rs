//! The series that alerts are made of.

use super::*;
use crate::observability::value_of;

#[tokio::test]
async fn gauges_tell_a_plugin_that_is_down_its_revision_its_failures_and_its_oldest_reconcile() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let name = &fixture.name;
    let gauge = |metric: &str, labels: &str, value: u8| {
        format!(r#"oarlock_{metric}{{controller="{name}"{labels}}} {value}"#)
    };
    let condition = |kind: &str, value| gauge("condition", &format!(r#",type="{kind}""#), value);

    let misconfigured = fixture.probe("0").config(json!({"misspelt": true}));
    fixture.apply(&misconfigured).await;
    let down = [("Ready", 0), ("Serving", 0), ("Stalled", 1)].map(|(kind, is)| condition(kind, is));
    let body = host
        .metrics_with(&down.each_ref().map(String::as_str))
        .await;
    assert!(!body.contains("oarlock_revision_info"), "{body}");

    fixture.establish(&fixture.probe("1")).await;
    let (server, probe) = silent_server(fixture.probe("2"));
    let status = fixture.establish(&probe).await;
    let failing = scripted(json!([{"failPermanently": "no"}]));
    fixture.primaries.create("failing", failing).await;
    let revision = text(&status["running"]["revision"]);
    let labels = format!(r#",revision="{revision}",role="good",version="2""#);
    let up = [
        condition("Ready", 1),
        condition("Stalled", 0),
        gauge("revision_info", &labels, 1),
        gauge("failing_objects", "", 1),
        gauge("suspended", "", 0),
    ];
    let body = host.metrics_with(&up.each_ref().map(String::as_str)).await;
    assert_eq!(body.matches("\noarlock_revision_info{").count(), 1);
    assert!(value_of(&body, "process_resident_memory_bytes ") > 1e6);
    assert_contains(
        &body,
        &[concat!("version=\"", env!("CARGO_PKG_VERSION"), "\"} 1")],
    );

    let oldest = async || {
        let (_, body) = host.get("metrics", "/metrics").await;
        value_of(&body, "workqueue_longest_running_processor_seconds{")
    };
    fixture
        .primaries
        .create("stuck", waiting_for(&server))
        .await;
    eventually(async || ensure(oldest().await > 1.0, "no reconcile is old")).await;
    drop(server);
    eventually(async || ensure(oldest().await == 0.0, "a reconcile is in flight")).await;

    fixture.apply(&probe.spec(json!({"suspend": true}))).await;
    host.metrics_with(&[&gauge("suspended", "", 1), &condition("Serving", 0)])
        .await;
}

#[tokio::test]
async fn buckets_are_controller_runtime_s_and_are_spelt_as_go_spells_them() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.establish(&fixture.probe("1")).await;
    let body = host.metrics_with(&[]).await;
    let bounds = |histogram: &str| {
        let buckets = body
            .lines()
            .filter(|line| line.starts_with(&format!("{histogram}_bucket")));
        let bounds = buckets.map(|line| line.split('"').nth_back(1).unwrap());
        Vec::from_iter(bounds).join(" ")
    };
    assert_eq!(
        bounds("controller_runtime_reconcile_time_seconds"),
        "0.005 0.01 0.025 0.05 0.1 0.15 0.2 0.25 0.3 0.35 0.4 0.45 0.5 0.6 0.7 0.8 0.9 1 1.25 1.5 \
         1.75 2 2.5 3 3.5 4 4.5 5 6 7 8 9 10 15 20 25 30 40 50 60 +Inf"
    );
    for histogram in [
        "workqueue_queue_duration_seconds",
        "workqueue_work_duration_seconds",
    ] {
        assert_eq!(
            bounds(histogram),
            "1e-08 1e-07 1e-06 9.999999999999999e-06 9.999999999999999e-05 0.001 0.01 0.1 1 10 100 \
             1000 +Inf"
        );
    }
}
