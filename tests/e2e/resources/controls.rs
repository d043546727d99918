//! Changing what a running plugin does, with no new revision.

use super::installation::{Installation, message, ready_and_serving};
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::Calls;
use crate::support::*;

#[tokio::test]
async fn a_suspended_plugin_reconciles_nothing_and_catches_up_when_resumed() {
    let site = Installation::new().await;
    let host = site.host();
    let before = site.establish(&site.probe("1")).await;
    site.apply(&site.probe("1").spec(json!({"suspend": true})))
        .await;
    let suspended = site.becomes("Suspended").await;
    assert_eq!(ready_and_serving(&suspended), ["False", "False"]);
    assert_eq!(
        [&suspended["running"], &suspended["lastGood"]],
        [&Value::Null, &before["lastGood"]]
    );
    assert_eq!(site.event("Suspended").await["type"], "Normal");

    site.primaries.create("meanwhile", json!({})).await;
    site.apply(&site.probe("2").spec(json!({"suspend": true})))
        .await;
    site.becomes("Suspended").await;
    assert_eq!(host.log.count(&site.saw("meanwhile")), 0);

    let resumed = site.establish(&site.probe("2")).await;
    assert_eq!(resumed["running"]["version"], "2");
    assert_eq!(
        host.log.wait_for(&site.saw("meanwhile")).await["revision"],
        resumed["running"]["revision"]
    );
}

#[tokio::test]
async fn the_log_level_of_a_plugin_overrides_that_of_the_host() {
    let site = Installation::new().await;
    let host = site.host();
    let copies = site.cluster.api(CONFIG_MAPS, &site.name);
    let copy = Calls::new(CONFIG_MAPS, Some("$/namespace")).create("$/name", json!({}));
    let probe = site
        .probe("1")
        .allow(CONFIG_MAPS.rule(&["create"]))
        .config(json!({"onReconcile": [copy]}));
    let level = |level: &str| json!({"logLevel": level});
    for (name, spec) in [
        ("loud", level("debug")),
        ("quiet", level("error")),
        ("usual", json!({})),
    ] {
        site.establish(&probe.clone().spec(spec)).await;
        site.primaries.create(name, json!({})).await;
        copies.wait_for(name, |_| true).await;
    }
    site.settle(&host).await;
    let debug_and_info = |name| {
        [
            line("reconcile started").object(&site.name, name),
            site.saw(name),
        ]
        .map(|line| host.log.count(&line))
    };
    assert_eq!(
        ["loud", "quiet", "usual"].map(debug_and_info),
        [[1, 1], [0, 0], [0, 1]]
    );
    assert_eq!(
        host.log
            .count(&line("revision is running").plugin(&site.name)),
        1
    );
}

#[tokio::test]
async fn each_new_value_of_the_annotation_forces_one_full_pass() {
    let site = Installation::new().await;
    let host = site.host();
    site.establish(&site.probe("1")).await;
    site.primaries.create("idle", json!({})).await;
    site.settle(&host).await;
    for (passes, value) in [(2, "first"), (3, "second")] {
        site.annotate(value).await;
        site.status(|status| status["observedReconcile"] == value)
            .await;
        host.log.wait_for_many(passes, &site.saw("idle")).await;
    }
    site.establish(&site.probe("1").spec(json!({"logLevel": "info"})))
        .await;
    site.settle(&host).await;
    assert_eq!(host.log.count(&site.saw("idle")), 3);
}

#[tokio::test]
async fn taking_a_grant_away_stops_the_plugin_and_giving_it_back_resumes_it() {
    let site = Installation::new().await;
    let host = site.host();
    let copies = site.cluster.api(CONFIG_MAPS, &site.name);
    let rule = CONFIG_MAPS.rule(&["create"]);
    let copy = Calls::new(CONFIG_MAPS, Some("$/namespace")).create("$/name", json!({}));
    let ungranted = site
        .probe("1")
        .need(rule.clone())
        .config(json!({"onReconcile": [copy]}));
    let granted = ungranted.clone().grant(rule);
    let before = site.establish(&granted).await;
    site.primaries.create("before", json!({})).await;
    copies.wait_for("before", |_| true).await;

    site.apply(&ungranted).await;
    let stopped = site.becomes("MissingGrants").await;
    assert_eq!(ready_and_serving(&stopped), ["False", "False"]);
    assert_contains(message(&stopped), &["configmaps", "create"]);
    site.primaries.create("meanwhile", json!({})).await;
    site.annotate("try anyway").await;
    site.status(|status| status["observedReconcile"] == "try anyway")
        .await;
    assert_eq!(
        (
            copies.get("meanwhile").await,
            host.log.count(&site.saw("meanwhile"))
        ),
        (None, 0)
    );

    assert_eq!(site.establish(&granted).await["running"], before["running"]);
    copies.wait_for("meanwhile", |_| true).await;
}
