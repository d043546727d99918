//! Changing what a running plugin does, with no new revision.

use super::installation::{Installation, message, progress, ready_and_serving};
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::Calls;
use crate::support::*;

#[tokio::test]
async fn a_suspended_plugin_reconciles_nothing_and_catches_up_when_resumed() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let before = fixture.establish(&fixture.probe("1")).await;
    fixture
        .apply(&fixture.probe("1").spec(json!({"suspend": true})))
        .await;
    let suspended = fixture.becomes("Suspended").await;
    assert_eq!(ready_and_serving(&suspended), ["True", "False"]);
    assert_eq!(progress(&suspended), [] as [&str; 0]);
    assert_eq!(
        [&suspended["running"], &suspended["lastGood"]],
        [&Value::Null, &before["lastGood"]]
    );
    assert_eq!(fixture.event("Suspended").await["type"], "Normal");

    fixture.primaries.create("meanwhile", json!({})).await;
    fixture
        .apply(&fixture.probe("2").spec(json!({"suspend": true})))
        .await;
    fixture.becomes("Suspended").await;
    assert_eq!(host.log.count(&fixture.saw("meanwhile")), 0);

    let resumed = fixture.establish(&fixture.probe("2")).await;
    assert_eq!(resumed["running"]["version"], "2");
    assert_eq!(
        host.log.wait_for(&fixture.saw("meanwhile")).await["revision"],
        resumed["running"]["revision"]
    );
}

#[tokio::test]
async fn the_log_level_of_a_plugin_overrides_that_of_the_host() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let copies = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    let copy = Calls::new(CONFIG_MAPS, Some("$/namespace")).create("$/name", json!({}));
    let probe = fixture
        .probe("1")
        .allow(CONFIG_MAPS.rule(&["create"]))
        .config(json!({"onReconcile": [copy]}));
    let level = |level: &str| json!({"logLevel": level});
    for (name, spec) in [
        ("loud", level("debug")),
        ("quiet", level("error")),
        ("usual", json!({})),
    ] {
        fixture.establish(&probe.clone().spec(spec)).await;
        fixture.primaries.create(name, json!({})).await;
        copies.wait_for(name, |_| true).await;
    }
    fixture.settle(&host).await;
    let debug_and_info = |name| {
        [
            line("reconcile started").object(&fixture.name, name),
            fixture.saw(name),
        ]
        .map(|line| host.log.count(&line))
    };
    assert_eq!(
        ["loud", "quiet", "usual"].map(debug_and_info),
        [[1, 1], [0, 0], [0, 1]]
    );
    assert_eq!(
        host.log
            .count(&line("revision is running").plugin(&fixture.name)),
        1
    );
}

#[tokio::test]
async fn each_new_value_of_the_annotation_forces_one_full_pass() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.establish(&fixture.probe("1")).await;
    fixture.primaries.create("idle", json!({})).await;
    fixture.settle(&host).await;
    for (passes, value) in [(2, "first"), (3, "second")] {
        fixture.annotate(value).await;
        fixture
            .status(|status| status["observedReconcile"] == value)
            .await;
        host.log.wait_for_many(passes, &fixture.saw("idle")).await;
    }
    fixture
        .establish(&fixture.probe("1").spec(json!({"logLevel": "info"})))
        .await;
    fixture.settle(&host).await;
    assert_eq!(host.log.count(&fixture.saw("idle")), 3);
}

#[tokio::test]
async fn taking_a_grant_away_stops_the_plugin_and_giving_it_back_resumes_it() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let copies = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    let rule = CONFIG_MAPS.rule(&["create"]);
    let copy = Calls::new(CONFIG_MAPS, Some("$/namespace")).create("$/name", json!({}));
    let ungranted = fixture
        .probe("1")
        .need(rule.clone())
        .config(json!({"onReconcile": [copy]}));
    let granted = ungranted.clone().grant(rule);
    let before = fixture.establish(&granted).await;
    fixture.primaries.create("before", json!({})).await;
    copies.wait_for("before", |_| true).await;

    fixture.apply(&ungranted).await;
    let stopped = fixture.becomes("MissingGrants").await;
    assert_eq!(ready_and_serving(&stopped), ["False", "False"]);
    assert_contains(message(&stopped), &["configmaps", "create"]);
    fixture.primaries.create("meanwhile", json!({})).await;
    fixture.annotate("try anyway").await;
    fixture
        .status(|status| status["observedReconcile"] == "try anyway")
        .await;
    assert_eq!(
        (
            copies.get("meanwhile").await,
            host.log.count(&fixture.saw("meanwhile"))
        ),
        (None, 0)
    );

    assert_eq!(
        fixture.establish(&granted).await["running"],
        before["running"]
    );
    copies.wait_for("meanwhile", |_| true).await;
}
