//! Metrics and recordings of requests.

use super::rig::*;
use crate::support::*;
use std::path::Path;

const FAILURES: &str = "oarlock_webhook_failures_total";

#[tokio::test]
async fn requests_are_counted_and_those_that_fail_are_recorded_and_replay() {
    let fixture = Fixture::private().await;
    fixture.cluster.install_crd(&two_versions(BOATS)).await;
    let host = fixture.serve(&[]);
    let plugin = fixture.name.as_str();
    let doorman = fixture
        .checker("1")
        .converts(BOATS)
        .spec(json!({"record": true}));
    let status = fixture.establish(&doorman).await;
    wait_until_asked(&fixture.maps, json!({})).await;
    for action in ["deny", "trap", "error"] {
        assert!(
            !fixture
                .maps
                .try_create(action, told(action))
                .await
                .succeeded()
        );
    }

    let failure = line("webhook failed")
        .plugin(plugin)
        .with("webhook", "check");
    host.log
        .wait_for(&failure.object(&fixture.namespace, "trap"))
        .await;

    let admit = format!("/validate/{plugin}/check");
    let of_hook = [("controller", plugin), ("webhook", admit.as_str())];
    for code in ["200", "500"] {
        let labels = [of_hook[0], of_hook[1], ("code", code)];
        wait_for_metric(&host, REQUESTS, &labels, 2).await;
    }
    for (name, count) in [
        ("controller_runtime_webhook_latency_seconds_count", 4),
        ("controller_runtime_webhook_requests_in_flight", 0),
        ("controller_runtime_webhook_panics_total", 1),
        ("oarlock_webhook_denials_total", 1),
        (FAILURES, 2),
    ] {
        wait_for_metric(&host, name, &of_hook, count).await;
    }

    let v2 = fixture.api(BOATS_V2);
    fixture
        .api(BOATS)
        .create("skiff", json!({"spec": {"size": 4}}))
        .await;
    wait_until_converted(&v2, "skiff", 4).await;
    let wreck = merge(told("trap"), json!({"spec": {"length": 1}}));
    assert_contains(
        v2.try_create("wreck", wreck).await.refusal(),
        &["conversion webhook"],
    );
    let convert = format!("/convert/{plugin}/{BOATS_CRD}");
    let of_conversion = ("webhook", convert.as_str());
    let count = async |name: &str, labels: &[(&str, &str)]| {
        metric(&host, name, labels).await.unwrap_or(0.0)
    };
    assert!(count(FAILURES, &[of_conversion]).await >= 1.0);
    assert!(count(REQUESTS, &[of_conversion, ("code", "200")]).await >= 2.0);
    assert_eq!(
        count(REQUESTS, &[of_conversion, ("code", "500")]).await,
        0.0
    );

    let folder = Path::new(text(&status["host"]["recordings"]));
    for (field, name, object) in [
        ("admission", "check", "trap"),
        ("admission", "check", "error"),
        ("conversion", BOATS_CRD, "wreck"),
    ] {
        let is_wanted = |recording: &Value| {
            let is_about_object = recording["request"].to_string().contains(object);
            recording["plugin"] == plugin && recording[field] == name && is_about_object
        };
        let path = recording(folder, is_wanted).await;
        let replayed = stdout_of(oarlock("replay").arg(path).env("KUBECONFIG", "/nowhere"));
        assert_contains(&replayed, &[name, "is identical"]);
    }
}
