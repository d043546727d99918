//! The history of good revisions, and going back to one.

use super::installation::{Installation, progress, upgrade};
use crate::support::probe;
use crate::support::*;

fn numbers_and_versions(status: &Value) -> Value {
    let history = status["history"].as_array().unwrap().iter();
    history
        .map(|entry| json!([entry["number"], entry["version"]]))
        .collect()
}

async fn settles_at(fixture: &Installation, version: &str) -> Value {
    let is_settled = |status: &Value| {
        progress(status) == ["Settled"] && status["lastGood"]["version"] == version
    };
    fixture.status(is_settled).await
}

#[tokio::test]
async fn undo_goes_back_to_a_module_that_was_overwritten_with_its_configuration_and_limits() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let first = fixture.first_version(&host, &fixture.probe("1")).await["lastGood"].take();
    assert_contains(
        &fixture.rollout_error(&["undo"]),
        &["no good revision before"],
    );
    fixture
        .modules
        .write(&format!("{}.wasm", fixture.name), probe::module('2'));
    fixture
        .status(|status| status["history"][1].is_object())
        .await;
    let roomy = fixture
        .probe("3")
        .spec(json!({"limits": {"memory": "128Mi"}}));
    fixture.apply(&roomy).await;
    let status = settles_at(&fixture, "3").await;
    assert_eq!(
        numbers_and_versions(&status),
        json!([[1, "1"], [2, "1"], [3, "3"]])
    );
    let since = text(&status["history"][0]["goodSince"]);
    let table = fixture.rollout(&["history"]);
    assert_contains(
        table.lines().nth(1).unwrap(),
        &[text(&first["revision"]), since],
    );
    assert_contains(
        &fixture.rollout(&["history", "--revision=3"]),
        &["memory: 128Mi"],
    );
    assert_contains(
        &fixture.rollout_error(&["undo", "--to-revision=9"]),
        &["no revision \"9\""],
    );

    let before = fixture.plugins.get(&fixture.name).await.unwrap()["spec"].take();
    fixture.rollout(&["undo", "--dry-run"]);
    assert_eq!(
        fixture.plugins.get(&fixture.name).await.unwrap()["spec"],
        before
    );

    fixture.rollout(&["undo", "--to-revision=1"]);
    let status = settles_at(&fixture, "1").await;
    assert_eq!(status["lastGood"], first);
    assert_eq!(
        numbers_and_versions(&status),
        json!([[2, "1"], [3, "3"], [4, "1"]])
    );
    assert_eq!(fixture.settle(&host).await, first["revision"]);

    fixture.rollout(&["undo"]);
    assert_eq!(
        settles_at(&fixture, "3").await["lastGood"]["limits"]["memory"],
        "128Mi"
    );
}

#[tokio::test]
async fn undo_during_a_trial_ends_it_and_kubectl_can_do_the_same() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let good = fixture.first_version(&host, &fixture.probe("1")).await;
    let with_oarlock = || drop(fixture.rollout(&["undo"]));
    let with_kubectl = || {
        let copy = |field| json!({"op": "copy", "from": format!("/status/lastGood/{field}"), "path": format!("/spec/{field}")});
        let patch = json!(["module", "config", "limits"].map(copy)).to_string();
        fixture.kubectl(
            &[
                "patch",
                "plugin",
                &fixture.name,
                "--type=json",
                "-p",
                &patch,
            ],
            "",
        );
    };
    let ways: [&dyn Fn(); 2] = [&with_oarlock, &with_kubectl];
    for undo in ways {
        fixture.apply(&upgrade(fixture.probe("1"), json!([]))).await;
        fixture
            .status(|status| status["running"]["version"] == "2")
            .await;
        assert_contains(
            &fixture.rollout_error(&["status", "--timeout=1s"]),
            &["has not settled"],
        );
        undo();
        let status = settles_at(&fixture, "1").await;
        assert_eq!(
            [&status["running"], &status["history"]],
            [&good["running"], &good["history"]]
        );
    }
}
