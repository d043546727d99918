//! When a new revision is rolled back, and when it is not.

use super::installation::{Installation, message, ready_and_serving, reason, scripted};
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::{Calls, Probe};
use crate::support::proxy::Proxy;
use crate::support::*;
use std::process::Command;
use std::time::{Duration, Instant};

/// Longer than the host lets an error stand before it counts.
const GRACE: Duration = Duration::from_secs(4);

/// It stays on probation for the rest of the test.
fn upgrade(probe: Probe, steps: Value) -> Probe {
    probe
        .describe(json!({"version": "2"}))
        .config(json!({"onReconcile": steps}))
        .spec(json!({"rollout": {"probation": "1h"}}))
}

/// Gives the status of a good version 1, which has handled the object `steady`.
async fn first_version(fixture: &Installation, host: &Host, probe: &Probe) -> Value {
    fixture.primaries.create("steady", json!({})).await;
    let status = fixture.establish(probe).await;
    fixture.settle(host).await;
    status
}

/// Waits until reconciles have gone on failing for longer than the grace.
async fn keeps_failing(host: &Host) {
    let log = host.log.after_now();
    let failed = line("reconcile failed");
    log.wait_for(&failed).await;
    let since = Instant::now();
    while since.elapsed() < GRACE {
        assert_eq!(host.log.all(&line("rolling back")), [] as [Value; 0]);
        host.log.after_now().wait_for(&failed).await;
    }
}

#[tokio::test]
async fn a_trap_a_broken_limit_and_errors_on_unchanged_objects_are_each_rolled_back() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let good = first_version(&fixture, &host, &fixture.probe("1")).await;
    let faults = [
        (json!({"panic": "off by one"}), "off by one"),
        (json!({"allocate": 100}), "memory"),
        (json!({"fail": "a new bug"}), "a new bug"),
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
    first_version(&fixture, &host, &fixture.probe("1")).await;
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
}

#[tokio::test]
async fn a_rejected_revision_runs_again_only_when_the_annotation_changes() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let probe = fixture.probe("1").allow(CONFIG_MAPS.rule(&["get"]));
    first_version(&fixture, &host, &probe).await;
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
    let read = merge(
        Calls::new(CONFIG_MAPS, Some("$/namespace")).get("settings"),
        json!({"as": "settings"}),
    );
    json!([read, "$/settings/data/step"])
}

#[tokio::test]
async fn with_rollback_off_a_revision_that_traps_stays() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    first_version(&fixture, &host, &fixture.probe("1")).await;
    let trapping = upgrade(fixture.probe("1"), json!([{"panic": "off by one"}]));
    fixture
        .establish(&trapping.spec(json!({"rollout": {"rollback": false}})))
        .await;
    let status = fixture.status(|status| status["failingObjects"] == 2).await;
    assert_eq!(
        [&status["running"]["version"], &status["rejected"]],
        [&json!("2"), &Value::Null]
    );
}

#[tokio::test]
async fn a_bad_edit_to_one_object_causes_no_rollback() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let good = first_version(&fixture, &host, &fixture.probe("1")).await;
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
    let probe = probe.spec(json!({"rollout": {"probation": "0s"}}));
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
async fn a_restart_returns_to_the_last_good_revision_or_says_that_its_module_is_gone() {
    let fixture = Installation::new().await;
    let file = format!("good-{}.wasm", fixture.name);
    let module = probe::module('g');
    fixture.modules.write(&file, &module);
    let mut host = fixture.host();
    let good = first_version(
        &fixture,
        &host,
        &fixture.probe("1").spec(json!({"module": {"file": file}})),
    )
    .await;
    fixture
        .apply(&upgrade(
            fixture.probe("1"),
            json!([{"panic": "off by one"}]),
        ))
        .await;
    let rejected = fixture.becomes("RolledBack").await["rejected"].take();
    let restart_with_empty_cache = async |host: &mut Host, cache: &str| {
        host.terminate();
        assert!(host.exit_status().await.success());
        let mut command = Command::new(dist("oarlock"));
        command
            .args(["run", "--cache-dir"])
            .arg(fixture.modules.path().join(cache));
        *host = fixture.host_from(
            command.arg("--plugin-dir").arg(fixture.modules.path()),
            fixture.cluster.kubeconfig(),
        );
    };

    restart_with_empty_cache(&mut host, "first-cache").await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
    assert_eq!(host.log.count(&line("reconcile failed")), 0);

    fixture.modules.remove(&file);
    restart_with_empty_cache(&mut host, "second-cache").await;
    let stopped = fixture
        .status(|status| reason(status) == "RolledBack" && status["running"].is_null())
        .await;
    assert_eq!(ready_and_serving(&stopped), ["False", "False"]);
    assert_contains(
        message(&stopped),
        &["off by one", "the last good revision cannot run", &file],
    );
    assert_eq!(
        [&stopped["lastGood"], &stopped["rejected"]],
        [&good["lastGood"], &rejected]
    );
    assert_eq!(host.log.count(&fixture.saw("steady")), 0);

    fixture.modules.write(&file, &module);
    fixture
        .status(|status| status["running"] == good["running"])
        .await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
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
    first_version(&fixture, &host, &probe).await;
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
    first_version(&fixture, &host, &probe).await;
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
