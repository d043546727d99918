//! When a new revision is rolled back, and when it is not.

use super::installation::{
    Installation, message, progress, ready_and_serving, reason, scripted, upgrade,
};
use crate::support::kind::{CONFIG_MAPS, PODS};
use crate::support::probe::{Calls, Probe};
use crate::support::proxy::{Fault, Proxy};
use crate::support::*;

/// More failures than it takes to reject a revision that fails alone.
const MANY_FAILURES: usize = 7;

/// Waits until the objects have failed many times over, and checks that nothing was rejected.
async fn keeps_failing(host: &Host) {
    let log = host.log.after_now();
    log.wait_for_many(MANY_FAILURES, &line("reconcile failed"))
        .await;
    assert_eq!(host.log.all(&line("rolling back")), [] as [Value; 0]);
}

#[tokio::test]
async fn a_trap_a_broken_limit_and_errors_on_unchanged_objects_are_each_rolled_back() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let good = fixture.first_version(&host, &fixture.probe("1")).await;
    let faults = [
        (json!({"panic": "off by one"}), "off by one"),
        (json!({"allocate": 100}), "memory"),
        (json!({"fail": "a new bug"}), "a new bug"),
        (json!({"failPermanently": "a final bug"}), "a final bug"),
    ];
    for (step, cause) in faults {
        fixture
            .apply(&upgrade(fixture.probe("1"), json!([step])))
            .await;
        let status = fixture
            .status(|status| reason(status) == "RolledBack" && status["failingObjects"] == 0)
            .await;
        assert_eq!(ready_and_serving(&status), ["False", "True"]);
        assert_eq!(
            [&status["running"], &status["lastGood"]],
            [&good["running"], &good["lastGood"]]
        );
        assert_eq!(progress(&status), ["Stalled"]);
        assert_eq!(status["rejected"]["version"], "2");
        assert_contains(text(&status["rejected"]["reason"]), &[&fixture.name, cause]);
        assert_contains(message(&status), &[cause, "oarlock.dev/reconcile"]);
        assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
    }
    assert_eq!(fixture.event("RolledBack").await["type"], "Warning");
    assert_eq!(
        fixture.establish(&fixture.probe("3")).await["lastGood"]["version"],
        "3"
    );
}

#[tokio::test]
async fn a_revision_on_probation_is_ready_but_not_settled() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.first_version(&host, &fixture.probe("1")).await;
    fixture.apply(&upgrade(fixture.probe("1"), json!([]))).await;
    let status = fixture
        .status(|status| status["running"]["version"] == "2")
        .await;
    assert_eq!(ready_and_serving(&status), ["True", "True"]);
    let settled = condition(&status, "Settled");
    assert_eq!(
        [&settled["status"], &settled["reason"]],
        ["False", "OnProbation"]
    );
    assert_eq!(progress(&status), ["Reconciling"]);
    fixture
        .status(|status| {
            status["trial"]["waitingFor"]
                .to_string()
                .contains("time to be up")
        })
        .await;
}

#[tokio::test]
async fn a_rejected_revision_runs_again_only_when_the_annotation_changes() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let probe = fixture.probe("1").allow(CONFIG_MAPS.rule(&["get"]));
    fixture.first_version(&host, &probe).await;
    let needy = upgrade(probe, needs_settings()).spec(json!({"rollout": {"probation": "0s"}}));
    fixture.apply(&needy).await;
    let rejected = fixture.becomes("RolledBack").await["rejected"].take();

    fixture
        .cluster
        .api(CONFIG_MAPS, &fixture.name)
        .create("settings", json!({"data": {"step": "now"}}))
        .await;
    fixture
        .apply(&needy.spec(json!({"logLevel": "info"})))
        .await;
    assert_eq!(
        fixture.becomes("RolledBack").await["running"]["version"],
        "1"
    );

    fixture.annotate("mended").await;
    let status = fixture
        .status(|status| status["lastGood"]["revision"] == rejected["revision"])
        .await;
    assert_eq!(ready_and_serving(&status), ["True", "True"]);
    assert_eq!(status["rejected"], Value::Null);
}

/// Fails unless it can read a step from the ConfigMap `settings`, which it does not watch.
fn needs_settings() -> Value {
    needs_config_map("settings")
}

fn needs_config_map(name: &str) -> Value {
    let read = merge(
        Calls::new(CONFIG_MAPS, Some("$/namespace")).get(name),
        json!({"as": "settings"}),
    );
    json!([read, "$/settings/data/step"])
}

#[tokio::test]
async fn with_rollback_off_a_revision_that_traps_is_only_reported() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let good = fixture.first_version(&host, &fixture.probe("1")).await;
    let trapping = upgrade(fixture.probe("1"), json!([{"panic": "off by one"}]));
    let rollout = json!({"rollout": {"rollback": false, "probation": "0s"}});
    let log = host.log.after_now();
    fixture.apply(&trapping.spec(rollout)).await;
    keeps_failing(&host).await;

    let status = fixture
        .status(|status| progress(status) == ["Stalled"])
        .await;
    assert_contains(
        text(&condition(&status, "Stalled")["message"]),
        &["off by one"],
    );
    assert_eq!(
        [
            &status["running"]["version"],
            &status["rejected"],
            &status["lastGood"]
        ],
        [&json!("2"), &Value::Null, &good["lastGood"]]
    );
    let old = text(&good["running"]["revision"]);
    assert_eq!(log.count(&fixture.saw("steady").with("revision", old)), 0);
}

#[tokio::test]
async fn a_first_revision_that_only_fails_is_stalled_and_settles_once_it_works() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    fixture.primaries.create("steady", json!({})).await;
    let probe = fixture.probe("1").allow(CONFIG_MAPS.rule(&["get"]));
    fixture
        .apply(&probe.config(json!({"onReconcile": needs_settings()})))
        .await;
    let status = fixture
        .status(|status| progress(status) == ["Stalled"])
        .await;
    assert_eq!(ready_and_serving(&status), ["True", "True"]);
    assert_eq!(status["lastGood"], Value::Null);

    let settings = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    settings
        .create("settings", json!({"data": {"step": "now"}}))
        .await;
    let status = fixture
        .status(|status| progress(status) == ["Settled"])
        .await;
    assert_eq!(status["lastGood"]["version"], "1");
}

#[tokio::test]
async fn a_trap_that_the_last_good_revision_has_too_counts_for_nothing() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let good = fixture.first_version(&host, &fixture.probe("1")).await;
    fixture.apply(&upgrade(fixture.probe("1"), json!([]))).await;
    fixture
        .status(|status| status["running"]["version"] == "2")
        .await;
    let odd = scripted(json!([{"panic": "in both"}]));
    fixture.primaries.create("odd", odd).await;
    keeps_failing(&host).await;
    let old = text(&good["running"]["revision"]);
    assert!(
        host.log
            .count(&line("reconcile failed").with("revision", old))
            > 0
    );

    let ends_now = json!({"rollout": {"probation": "0s"}});
    let status = fixture
        .establish(&upgrade(fixture.probe("1"), json!([])).spec(ends_now))
        .await;
    assert_eq!(status["lastGood"]["version"], "2");
    assert_eq!(status["failingObjects"], 1);
}

#[tokio::test]
async fn limits_go_back_with_their_revision() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let hungry = fixture
        .probe("1")
        .config(json!({"onReconcile": [{"allocate": 20}]}));
    let good = fixture.first_version(&host, &hungry).await;
    fixture
        .apply(&hungry.spec(json!({"limits": {"memory": "8Mi"}})))
        .await;
    let status = fixture
        .status(|status| reason(status) == "RolledBack" && status["failingObjects"] == 0)
        .await;
    assert_contains(message(&status), &["limits.memory"]);
    assert_eq!(status["running"], good["running"]);
    assert_eq!(status["lastGood"]["limits"]["memory"], "64Mi");
}

#[tokio::test]
async fn a_revision_that_sees_none_of_the_objects_is_not_good_unless_a_person_says_so() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.first_version(&host, &fixture.probe("1")).await;
    let typo = json!({"primary": {"labelSelector": "tier=prdo"}});
    fixture.apply(&fixture.probe("2").describe(typo)).await;
    let status = fixture
        .status(|status| progress(status) == ["Stalled"])
        .await;
    assert_eq!(condition(&status, "Stalled")["reason"], "NoObjects");
    assert_eq!(status["lastGood"]["version"], "1");

    fixture.rollout(&["promote"]);
    fixture
        .status(|status| status["lastGood"]["version"] == "2")
        .await;
}

#[tokio::test]
async fn an_object_that_leaves_the_scope_no_longer_counts_as_failing() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.first_version(&host, &fixture.probe("1")).await;
    let refused = scripted(json!([{"failPermanently": "no"}]));
    fixture.primaries.create("refused", refused).await;
    fixture.status(|status| status["failingObjects"] == 1).await;

    let elsewhere = fixture.cluster.namespace().await;
    fixture
        .apply(&fixture.probe("1").spec(json!({"namespaces": [elsewhere]})))
        .await;
    let status = fixture.status(|status| status["failingObjects"] == 0).await;
    assert_eq!(status["failures"], Value::Null);
}

#[tokio::test]
async fn a_bad_edit_to_one_object_causes_no_rollback() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let good = fixture.first_version(&host, &fixture.probe("1")).await;
    fixture.apply(&upgrade(fixture.probe("1"), json!([]))).await;
    fixture.becomes("Running").await;
    fixture
        .primaries
        .patch("steady", scripted(json!([{"fail": "a user's typo"}])))
        .await;
    keeps_failing(&host).await;

    let status = fixture.status(|status| status["failingObjects"] == 1).await;
    assert_eq!(ready_and_serving(&status), ["True", "True"]);
    assert_eq!(
        [
            &status["running"]["version"],
            &status["running"]["onProbation"]
        ],
        [&json!("2"), &json!(true)]
    );
    assert_eq!(status["lastGood"], good["lastGood"]);
    assert_eq!(fixture.settle(&host).await, status["running"]["revision"]);
}

#[tokio::test]
async fn a_plugin_from_a_file_outlasts_an_api_server_outage_but_not_its_own_errors() {
    let fixture = Installation::new().await;
    let settings = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    settings
        .create("settings", json!({"data": {"step": "now"}}))
        .await;
    fixture.primaries.create("steady", json!({})).await;
    let probe = Probe::new("probe", &fixture.name).allow(CONFIG_MAPS.rule(&["get"]));
    settings
        .create("old", json!({"data": {"step": "now"}}))
        .await;
    let probe = probe.spec(json!({"rollout": {"probation": "0s"}}));
    let probe = probe.config(json!({"onReconcile": needs_config_map("old")}));
    let proxy = Proxy::to(&fixture.cluster).await;
    let folder = Folder::with(&[&probe]);
    let host = Host::spawn(
        &fixture
            .modules
            .write("kubeconfig", proxy.kubeconfig.to_string()),
        folder,
    );
    let good = host.log.wait_for(&line("probation is over")).await["revision"].take();
    fixture.settle(&host).await;

    let mut steps = needs_settings();
    steps.as_array_mut().unwrap().push(json!({"requeue": 200}));
    let new = host.swap(&upgrade(probe, steps)).await["revision"].take();
    proxy.shut();
    keeps_failing(&host).await;
    proxy.reopen();
    assert_eq!(fixture.settle(&host).await, new);
    assert_eq!(host.log.count(&line("rolling back")), 0);

    let log = host.log.after_now();
    settings.delete("settings").await;
    assert_eq!(log.wait_for(&line("rolling back")).await["revision"], new);
    assert_eq!(
        log.wait_for(&line("revision is running")).await["revision"],
        good
    );
    assert_eq!(fixture.settle(&host).await, good);
}

#[tokio::test]
async fn a_revisions_own_write_does_not_excuse_its_failure() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let probe = fixture.probe("1").watch(
        CONFIG_MAPS,
        json!({"trigger": {"by": "label", "key": "for"}}),
    );
    let probe = probe.allow(CONFIG_MAPS.rule(&["create", "patch"]));
    let write = |name| {
        Calls::new(CONFIG_MAPS, Some("$/namespace"))
            .apply(name, json!({"metadata": {"labels": {"for": "$/name"}}}))
    };
    fixture.first_version(&host, &probe).await;
    fixture
        .apply(&upgrade(
            probe,
            json!([write("$/name"), {"fail": "a new bug"}]),
        ))
        .await;
    assert_contains(
        text(&fixture.becomes("RolledBack").await["rejected"]["reason"]),
        &["a new bug"],
    );
    assert!(
        fixture
            .cluster
            .api(CONFIG_MAPS, &fixture.name)
            .get("steady")
            .await
            .is_some()
    );
}

#[tokio::test]
async fn a_trap_in_map_is_rolled_back() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let probe = fixture
        .probe("1")
        .watch(CONFIG_MAPS, json!({"trigger": {"by": "map"}}));
    fixture.first_version(&host, &probe).await;
    // The module's copy is a ConfigMap in this namespace, and must not be the one that is mapped.
    fixture
        .status(|status| condition(status, "ModuleKept")["status"] == "True")
        .await;
    fixture
        .apply(&upgrade(probe, json!([])).config(json!({"onMap": [{"panic": "off by one"}]})))
        .await;
    fixture
        .status(|status| status["running"]["version"] == "2")
        .await;
    fixture
        .cluster
        .api(CONFIG_MAPS, &fixture.name)
        .create("any", json!({}))
        .await;
    assert_contains(
        text(&fixture.becomes("RolledBack").await["rejected"]["reason"]),
        &["in map", "off by one"],
    );
}

#[tokio::test]
async fn a_failure_in_map_counts_only_while_the_cache_that_it_reads_works() {
    let fixture = Installation::new().await;
    let proxy = Proxy::to(&fixture.cluster).await;
    let host = fixture.host_behind(&proxy);
    let by_map = json!({"trigger": {"by": "map"}, "labelSelector": "mapped"});
    let probe = fixture.probe("1").watch(CONFIG_MAPS, by_map);
    let probe = probe.watch(PODS, json!({}));
    fixture.first_version(&host, &probe).await;
    let read = Calls::new(PODS, Some(&fixture.name)).get("any");
    let steps = json!({"onMap": [read, {"fail": "no pod"}]});
    let candidate = upgrade(probe, json!([])).config(steps);
    fixture.apply(&candidate).await;
    let runs = |status: &Value| status["running"]["version"] == "2";
    fixture.status(runs).await;

    proxy.inject(usize::MAX, &["GET ", "/pods?"], Fault::Status(500));
    proxy.reopen();
    fixture.becomes("WatchFailed").await;
    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    maps.create("blind", labelled("mapped", "yes")).await;
    let failure = line("map failed, so every object is reconciled");
    host.log.wait_for(&failure).await;
    let revision = fixture.settle(&host).await;
    assert_eq!(revision, fixture.status(runs).await["running"]["revision"]);
    assert_eq!(host.log.count(&line("rolling back")), 0);

    proxy.clear_faults();
    fixture
        .status(|status| reason(status) != "WatchFailed")
        .await;
    maps.create("seeing", labelled("mapped", "yes")).await;
    let status = fixture.becomes("RolledBack").await;
    assert_contains(text(&status["rejected"]["reason"]), &["in map", "no pod"]);
}
