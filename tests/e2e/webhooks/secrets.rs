//! A hook on Secrets neither sees nor moves their values.

use super::rig::*;
use crate::support::kind::{EVENTS, SECRETS};
use crate::support::*;

/// The value of a key and of an annotation, as text and in base64.
const CANARY: [&str; 2] = ["canary", "Y2FuYXJ5"];

fn secret(case: &str, action: &str) -> Value {
    json!({
        "metadata": {
            "labels": {"case": case, "doorman/do": action},
            "annotations": {"note": CANARY[0]},
        },
        "data": {"password": CANARY[1]},
    })
}

#[track_caller]
fn assert_no_canary(text: &str) {
    for value in CANARY {
        assert!(!text.contains(value), "{value} is in {text}");
    }
}

/// Nothing that the host has logged or told the cluster holds a value.
async fn assert_nothing_leaked(fixture: &Fixture, host: &Host) {
    let mut told = host.log.all(&Line::default());
    let plugins = fixture.plugins.list().await;
    let events = fixture.cluster.api(EVENTS, "default").list().await;
    let is_ours = |object: &Value| object.to_string().contains(&fixture.name);
    told.extend(plugins.into_iter().chain(events).filter(is_ours));
    for item in told {
        assert_no_canary(&item.to_string());
    }
}

#[tokio::test]
async fn values_are_hidden_from_a_hook_and_from_its_recordings_whatever_the_grants() {
    let fixture = Fixture::shared().await;
    let secrets = fixture.api(SECRETS);
    secrets.create("stored", secret("any", "echo")).await;
    let recordings = Folder::with(&[]);
    let record = format!("--record={}", recordings.path().display());
    let host = fixture.serve(&["--log-level=debug", &record, "--record-secrets"]);
    let doorman = fixture
        .doorman("1")
        .hook(mutating("change", SECRETS, &["create", "update"]))
        .allow(merge(SECRETS.rule(&["get"]), json!({"reveal": true})));
    fixture.establish(&doorman).await;
    wait_until_asked(&secrets, json!({})).await;

    let update = secrets.try_patch("stored", data("token", CANARY[1])).await;
    assert_no_canary(update.refusal());
    let seen = echo(&update);
    assert_eq!(seen["object"]["hiddenKeys"], json!(["password", "token"]));
    assert_eq!(seen["oldObject"]["hiddenKeys"], json!(["password"]));
    assert_eq!(seen["object"]["hiddenAnnotations"], json!(["note"]));

    assert_hook_failed(&secrets.try_patch("stored", told("trap")).await);
    let is_of_hook = |recording: &Value| recording["admission"] == "change";
    let path = recording(recordings.path(), is_of_hook).await;
    let stored = std::fs::read_to_string(path).unwrap();
    assert_contains(&stored, &["hiddenKeys"]);
    assert_no_canary(&stored);
    assert_nothing_leaked(&fixture, &host).await;
}

#[tokio::test]
async fn a_patch_may_add_to_a_secret_but_not_replace_drop_or_move_its_values() {
    let fixture = Fixture::shared().await;
    let secrets = fixture.api(SECRETS);
    let recordings = Folder::with(&[]);
    let record = format!("--record={}", recordings.path().display());
    let host = fixture.serve(&["--log-level=debug", &record]);
    let write_through = async |case: &str, patch: Value| {
        let doorman = fixture
            .another(case)
            .hook(selecting(case, mutating("change", SECRETS, &["create"])))
            .caches(SECRETS, Some("mine=yes"))
            .config(json!({"patch": patch}));
        fixture.add(&doorman).await;
        wait_until_asked(&secrets, labelled("case", case)).await;
        secrets.try_create(case, secret(case, "patch")).await
    };
    let set = |path: &str, value: Value| json!({"op": "add", "path": path, "value": value});

    let patch = json!([
        set("/data", json!({"user": "b2Fy"})),
        set("/metadata/annotations", json!({"added": "yes"})),
        set("/hiddenKeys", json!([])),
        set("/hiddenAnnotations", json!([])),
    ]);
    let written = write_through("add", patch).await;
    let metadata = &written.object()["metadata"];
    assert_eq!(
        written.body["data"],
        json!({"password": CANARY[1], "user": "b2Fy"})
    );
    assert_eq!(
        metadata["annotations"],
        json!({"added": "yes", "note": CANARY[0]})
    );
    assert_eq!(metadata["labels"]["doorman"], "add");

    let copy = json!({"op": "copy", "from": "/data/password", "path": "/metadata/labels/copy"});
    for (case, operation) in [
        ("copy", copy),
        ("key", set("/data", json!({"password": "b2Fy"}))),
        ("string-key", set("/stringData", json!({"password": "oar"}))),
        (
            "annotation",
            set("/metadata/annotations", json!({"note": "oar"})),
        ),
        ("name", set("/metadata/name", json!("elsewhere"))),
        (
            "generate-name",
            set("/metadata/generateName", json!("elsewhere-")),
        ),
        ("type", set("/type", json!("example.com/other"))),
        ("own-rule", set("/metadata/labels/mine", json!("yes"))),
    ] {
        let attempt = write_through(case, json!([operation])).await;
        assert!(!attempt.succeeded(), "the hook may change {case}");
        assert_hook_failed(&attempt);
        assert_no_canary(attempt.refusal());
    }
    assert_eq!(names(&json!(secrets.list().await)), ["add"]);
    let skipped = host.log.wait_for(&line("reconcile not recorded")).await;
    assert_contains(text(&skipped["error"]), &["may add values to a Secret"]);
    assert_nothing_leaked(&fixture, &host).await;
}
