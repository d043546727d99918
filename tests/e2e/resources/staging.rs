//! Steps, which give a new revision a growing share of the objects.

use super::installation::{Installation, progress};
use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Probe};
use crate::support::*;

/// Writes its version into a ConfigMap that has the object's name.
fn stamping(fixture: &Installation, version: &str, steps: Value) -> Probe {
    let stamp = Calls::new(CONFIG_MAPS, Some("$/namespace"))
        .apply("$/name", json!({"data": {"version": version}}));
    fixture
        .probe(version)
        .allow(CONFIG_MAPS.rule(&["create", "patch"]))
        .config(json!({"onReconcile": [stamp]}))
        .spec(json!({"rollout": {"steps": steps}}))
}

/// The names of the objects that this version has written for, in order.
async fn stamped(fixture: &Installation, namespace: &str, version: &str) -> Vec<String> {
    let maps = fixture.cluster.api(CONFIG_MAPS, namespace).list().await;
    let own = maps.iter().filter(|map| map["data"]["version"] == version);
    own.map(|map| name_of(map).to_owned()).collect()
}

/// Gives `status.trial`.
async fn awaits_promotion(fixture: &Installation, step: u32) -> Value {
    let is_waiting = |status: &Value| {
        condition(status, "Reconciling")["reason"] == "AwaitingPromotion"
            && status["trial"]["step"] == step
    };
    fixture.status(is_waiting).await["trial"].take()
}

#[tokio::test]
async fn each_step_adds_its_objects_and_the_rest_stay_with_the_last_good_revision() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let name = &fixture.name;
    let other = fixture.cluster.namespace().await;
    let both = json!({"namespaces": [name, other]});
    let canary = json!({"metadata": {"labels": {"tier": "test"}}});
    fixture.primaries.create("canary", canary).await;
    fixture.primaries.create("live", json!({})).await;
    let far = fixture.cluster.api(SERVICE_ACCOUNTS, &other);
    far.create("far", json!({})).await;
    fixture
        .establish(&stamping(&fixture, "1", json!([])).spec(both.clone()))
        .await;

    let steps = json!([{"selector": "tier=test"}, {"namespaces": [other]}]);
    fixture
        .apply(&stamping(&fixture, "2", steps).spec(both))
        .await;
    let trial = awaits_promotion(&fixture, 1).await;
    assert_eq!(
        [&trial["candidateObjects"], &trial["fallbackObjects"]],
        [1, 2]
    );
    fixture.primaries.create("late", json!({})).await;
    let maps = fixture.cluster.api(CONFIG_MAPS, name);
    maps.wait_for("late", |map| map["data"]["version"] == "1")
        .await;
    assert_eq!(stamped(&fixture, name, "2").await, ["canary"]);
    assert_eq!(stamped(&fixture, &other, "1").await, ["far"]);
    let revision = text(&trial["candidate"]["revision"]);
    let gauge = format!(
        r#"oarlock_trial_objects{{controller="{name}",revision="{revision}",role="candidate"}} 1"#
    );
    host.metrics_with(&[&gauge]).await;
    assert_contains(
        &fixture.rollout(&["status", "--watch=false"]),
        &["1 of ", "at step 1"],
    );

    fixture.rollout(&["promote"]);
    awaits_promotion(&fixture, 2).await;
    assert_eq!(stamped(&fixture, name, "2").await, ["canary"]);
    assert_eq!(stamped(&fixture, &other, "2").await, ["far"]);

    fixture.kubectl(
        &[
            "annotate",
            "--overwrite",
            "plugin",
            name,
            "oarlock.dev/promote=1",
        ],
        "",
    );
    assert_contains(
        &fixture.rollout(&["status", "--timeout=2m"]),
        &[revision, "is rolled out"],
    );
    assert_eq!(
        stamped(&fixture, name, "2").await,
        ["canary", "late", "live"]
    );
    let live = maps.get("live").await.unwrap();
    assert_eq!(
        live["metadata"]["managedFields"].as_array().unwrap().len(),
        1
    );
    assert_contains(
        &fixture.rollout_error(&["promote"]),
        &["no revision on trial"],
    );
}

#[tokio::test]
async fn a_timed_step_ends_by_itself_and_a_percentage_outlasts_the_host() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let name = &fixture.name;
    for number in 0..40 {
        fixture
            .primaries
            .create(&format!("o{number}"), json!({}))
            .await;
    }
    fixture.establish(&stamping(&fixture, "1", json!([]))).await;
    let steps = json!([{"percent": 10, "duration": "1s"}, {"percent": 50}, {"percent": 90}]);
    fixture.apply(&stamping(&fixture, "2", steps)).await;
    let trial = awaits_promotion(&fixture, 2).await;
    let share = stamped(&fixture, name, "2").await;
    assert_eq!(trial["candidateObjects"], share.len());
    assert!((1..40).contains(&share.len()), "{share:?}");

    fixture.replace_pod(&mut host).await;
    for number in 0..40 {
        let object = format!("o{number}");
        let revision = host.log.wait_for(&fixture.saw(&object)).await["revision"].take();
        assert_eq!(
            revision == trial["candidate"]["revision"],
            share.contains(&object)
        );
    }
    assert_eq!(awaits_promotion(&fixture, 2).await["since"], trial["since"]);

    fixture.promote_once_loaded(&["--full"]).await;
    fixture
        .status(|status| progress(status) == ["Settled"])
        .await;
    assert_eq!(stamped(&fixture, name, "2").await.len(), 40);
}

#[tokio::test]
async fn a_bad_canary_is_rolled_back_before_it_reaches_the_rest() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let canary = json!({"metadata": {"labels": {"tier": "test"}}});
    fixture.primaries.create("canary", canary).await;
    fixture.first_version(&host, &fixture.probe("1")).await;
    let steps = json!([{"selector": "tier=test", "duration": "0s"}]);
    let bad = stamping(&fixture, "2", steps).config(json!({"onReconcile": [{"panic": "a bug"}]}));
    fixture.apply(&bad).await;

    let error = fixture.rollout_error(&["status", "--timeout=2m"]);
    assert_contains(&error, &["RolledBack", "canary", "a bug"]);
    let rejected = fixture.becomes("RolledBack").await["rejected"]["revision"].take();
    assert_eq!(
        host.log
            .count(&fixture.saw("steady").with("revision", text(&rejected))),
        0
    );
}

#[tokio::test]
async fn the_label_that_makes_an_object_a_canary_excuses_no_error() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    fixture.first_version(&host, &fixture.probe("1")).await;
    let steps = json!([{"selector": "tier=test"}]);
    let bad = stamping(&fixture, "2", steps).config(json!({"onReconcile": [{"fail": "a bug"}]}));
    fixture.apply(&bad).await;
    awaits_promotion(&fixture, 1).await;
    assert_contains(
        &fixture.kubectl(&["get", "plugin", &fixture.name, "-o", "wide"], ""),
        &["AwaitingPromotion", "oarlock rollout promote"],
    );

    let canary = json!({"metadata": {"labels": {"tier": "test"}}});
    fixture.primaries.patch("steady", canary).await;
    let status = fixture.becomes("RolledBack").await;
    assert_contains(text(&status["rejected"]["reason"]), &["steady", "a bug"]);
}

#[tokio::test]
async fn a_canary_that_is_reverted_with_its_steps_gets_no_more_objects() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let good = fixture
        .first_version(&host, &stamping(&fixture, "1", json!([])))
        .await;
    fixture
        .apply(&stamping(&fixture, "2", json!([{"selector": "tier=test"}])))
        .await;
    awaits_promotion(&fixture, 1).await;

    let unreachable = json!({"module": {"file": "absent.wasm"}});
    fixture
        .apply(&stamping(&fixture, "1", json!([])).spec(unreachable))
        .await;
    assert_eq!(fixture.becomes("FetchFailed").await["trial"]["step"], 1);
    assert_contains(
        &fixture.rollout_error(&["promote"]),
        &["not ready", "absent.wasm"],
    );
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
    fixture.replace_pod(&mut host).await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
    assert_eq!(
        stamped(&fixture, &fixture.name, "2").await,
        [] as [String; 0]
    );
}

#[tokio::test]
async fn a_step_that_cannot_mean_what_it_says_is_refused() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let good = fixture
        .first_version(&host, &stamping(&fixture, "1", json!([])))
        .await;
    let refused = [
        (
            json!({"steps": [{"duration": "1m"}]}),
            "give selector, namespaces or percent",
        ),
        (
            json!({"steps": [{"percent": 101}]}),
            "less than or equal to 100",
        ),
        (
            json!({"steps": [{"percent": 5}], "rollback": false}),
            "need rollback: true",
        ),
    ];
    for (rollout, cause) in refused {
        let plugin = fixture.labelled(&fixture.probe("1").spec(json!({"rollout": rollout})));
        let output = fixture.try_kubectl(&["apply", "-f", "-"], &plugin.to_string());
        assert_contains(&String::from_utf8_lossy(&output.stderr), &[cause]);
    }
    for selector in ["tier in test", " "] {
        fixture
            .apply(&stamping(&fixture, "1", json!([{"selector": selector}])))
            .await;
        let status = fixture.becomes("InvalidSpec").await;
        assert_contains(
            text(&condition(&status, "Stalled")["message"]),
            &["steps[0]", "selector"],
        );
    }
    fixture.replace_pod(&mut host).await;
    assert_eq!(fixture.settle(&host).await, good["running"]["revision"]);
}
