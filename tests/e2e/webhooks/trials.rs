//! How a new revision takes over the requests, and how it is judged on them.

use super::rig::*;
use crate::resources::installation::{ready_and_serving, reason};
use crate::support::kind::{CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::*;
use std::collections::BTreeSet;

async fn trial_waits(fixture: &Fixture, wanted: &str) -> Value {
    fixture
        .status(|status| condition(status, "Settled")["reason"] == wanted)
        .await
}

async fn replaces(fixture: &Fixture, earlier: &Value) -> Value {
    fixture
        .status(|status| status["lastGood"]["revision"] != earlier["lastGood"]["revision"])
        .await
}

/// The tag of the doorman that allows an object.
async fn answerer(api: &Api, name: &str, object: Value) -> String {
    let attempt = api.dry_run(name, object).await;
    assert!(attempt.succeeded(), "{attempt:#?}");
    tag_of(&attempt).unwrap_or("none").to_owned()
}

async fn wait_for_answerer(api: &Api, object: Value, wanted: &str) {
    eventually(async || {
        let tag = answerer(api, "knock", object.clone()).await;
        ensure(tag == wanted, format!("{tag} answers, and not {wanted}"))
    })
    .await;
}

#[tokio::test]
async fn no_write_fails_through_a_swap_or_the_rollback_of_any_fault() {
    let fixture = Fixture::shared().await;
    let _host = fixture.serve(&[]);
    let checker = |tag| {
        fixture
            .checker(tag)
            .spec(json!({"limits": {"cpuTime": "300ms"}}))
    };
    fixture.establish(&checker("1")).await;
    let stream = Stream::start(&fixture.maps).await;
    stream.flows_through("1").await;
    let good = fixture.establish(&checker("2")).await;
    stream.flows_through("2").await;

    let mut rejected = Value::Null;
    for fault in ["trap", "spin", "hog", "error"] {
        let faulty = checker(fault)
            .config(json!({"fault": fault}))
            .on_probation();
        fixture.apply(&faulty).await;
        let is_rejected = |status: &Value| {
            reason(status) == "RolledBack" && status["rejected"]["revision"] != rejected
        };
        let status = fixture.status(is_rejected).await;
        assert_eq!(ready_and_serving(&status), ["False", "True"]);
        assert_eq!(status["running"], good["running"]);
        assert_contains(text(&status["rejected"]["reason"]), &["check"]);
        rejected = status["rejected"]["revision"].clone();
        stream.flows_through("2").await;
    }
    stream.finish(&["1", "2"]);
}

#[tokio::test]
async fn a_quiet_plugin_waits_for_one_request_and_is_judged_on_it_from_then_on() {
    let fixture = Fixture::shared().await;
    let host = fixture.serve(&[]);
    let first = fixture.establish(&fixture.checker("1")).await;
    fixture.apply(&fixture.checker("2")).await;
    trial_waits(&fixture, "NoRequests").await;
    fixture.rollout(&["promote"]);
    let second = replaces(&fixture, &first).await;

    fixture.apply(&fixture.checker("3")).await;
    trial_waits(&fixture, "NoRequests").await;
    let only_request = wait_until_asked(&fixture.maps, json!({})).await;
    assert_eq!(tag_of(&only_request), Some("3"));
    let third = replaces(&fixture, &second).await;

    fixture
        .apply(&fixture.checker("4").config(json!({"fault": "trap"})))
        .await;
    let status = fixture.becomes("RolledBack").await;
    assert_eq!(status["lastGood"], third["lastGood"]);
    fixture.apply(&fixture.checker("5")).await;
    replaces(&fixture, &third).await;
    assert_eq!(metric(&host, REQUESTS, &[]).await, Some(1.0));
}

#[tokio::test]
async fn each_step_adds_its_requests_and_a_denial_is_no_failure() {
    let fixture = Fixture::shared().await;
    let _host = fixture.serve(&[]);
    let other = fixture.cluster.namespace().await;
    let near = &fixture.maps;
    let far = fixture.cluster.api(CONFIG_MAPS, &other);
    let canary = labelled("tier", "test");
    let both = json!({"namespaces": [fixture.namespace, other]});
    let first = fixture
        .establish(&fixture.checker("1").spec(both.clone()))
        .await;
    wait_until_asked(near, json!({})).await;
    let promote_from = async |step: u32| {
        let is_waiting = |status: &Value| {
            condition(status, "Reconciling")["reason"] == "AwaitingPromotion"
                && status["trial"]["step"] == step
        };
        fixture.status(is_waiting).await;
        fixture.rollout(&["promote"]);
    };

    let steps = json!([{"selector": "tier=test"}, {"namespaces": [other]}, {"percent": 50}]);
    let staged = fixture
        .checker("2")
        .spec(both)
        .spec(json!({"rollout": {"steps": steps}}));
    fixture.apply(&staged).await;
    wait_for_answerer(near, canary.clone(), "2").await;
    for _ in 0..10 {
        let refused = near
            .dry_run("knock", merge(canary.clone(), told("deny")))
            .await;
        assert_eq!(denial(&refused), "refused by 2");
    }
    assert_eq!(answerer(near, "knock", json!({})).await, "1");
    assert_eq!(answerer(&far, "knock", json!({})).await, "1");

    promote_from(1).await;
    wait_for_answerer(&far, json!({}), "2").await;
    assert_eq!(answerer(near, "knock", canary).await, "2");
    assert_eq!(answerer(near, "knock", json!({})).await, "1");

    promote_from(2).await;
    let answerers = async || {
        let mut tags = Vec::new();
        for number in 0..40 {
            tags.push(answerer(near, &format!("map-{number}"), json!({})).await);
        }
        tags
    };
    eventually(async || ensure(answerers().await.contains(&"2".into()), "no share")).await;
    let shares = answerers().await;
    assert_eq!(BTreeSet::from_iter(&shares).len(), 2, "{shares:?}");
    assert_eq!(answerers().await, shares);

    promote_from(3).await;
    assert_eq!(replaces(&fixture, &first).await["rejected"], Value::Null);
    // The host's own watch may bring that status later than the test's read.
    eventually(async || ensure(answerers().await == ["2"; 40], "the old one answers")).await;
    assert_eq!(answerers().await, ["2"; 40]);
}

#[tokio::test]
async fn during_a_trial_a_hook_that_only_one_revision_has_is_answered_by_that_one() {
    let fixture = Fixture::shared().await;
    let _host = fixture.serve(&[]);
    let accounts = fixture.api(SERVICE_ACCOUNTS);
    let secrets = fixture.api(SECRETS);
    let dropped = validating("dropped", SERVICE_ACCOUNTS, &["create"]);
    let added = validating("added", SECRETS, &["create"]);
    fixture
        .establish(&fixture.doorman("1").hook(dropped.clone()))
        .await;
    wait_until_asked(&accounts, json!({})).await;

    let candidate = fixture
        .doorman("2")
        .hook(added)
        .grant("admission", grant_for(&dropped));
    fixture.apply(&candidate.on_probation()).await;
    wait_for_answerer(&secrets, json!({}), "2").await;
    assert_eq!(answerer(&accounts, "knock", json!({})).await, "1");
    // The last good revision would not have been asked, so it allows.
    assert_eq!(answerer(&secrets, "knock", told("fail-2")).await, "none");
}

#[tokio::test]
async fn no_write_gets_past_a_hook_that_is_renamed_with_no_fallback() {
    let fixture = Fixture::shared().await;
    let _pair = fixture.pair().await;
    let named = |name: &str| {
        let hook = validating(name, CONFIG_MAPS, &["create"]);
        let rollout = json!({"rollout": {"rollback": false}});
        fixture.doorman(name).hook(hook).spec(rollout)
    };
    fixture.establish(&named("old")).await;
    wait_until_asked(&fixture.maps, json!({})).await;

    let second = named("new");
    let knocking = async {
        loop {
            let attempt = fixture.maps.dry_run("knock", told("deny")).await;
            assert_contains(denial(&attempt), &["refused by"]);
        }
    };
    tokio::select! {
        _ = fixture.establish(&second) => {}
        () = knocking => {}
    }
    wait_for_answerer(&fixture.maps, json!({}), "new").await;
}
