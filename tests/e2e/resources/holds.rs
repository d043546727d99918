//! A new revision that deletes what the old one kept.

use super::installation::{Installation, progress, scripted};
use crate::kube_verbs::running_pod;
use crate::support::kind::{BUDGETS, CONFIG_MAPS, PODS};
use crate::support::probe::{Calls, Probe, WithOptions};
use crate::support::proxy::{Fault, Proxy};
use crate::support::*;

const OBJECTS: usize = 30;

fn children() -> Calls {
    Calls::new(CONFIG_MAPS, Some("$/namespace"))
}

fn version(fixture: &Installation, version: &str, steps: Value) -> Probe {
    fixture
        .probe(version)
        .allow(CONFIG_MAPS.rule(&["create", "patch", "delete"]))
        .config(json!({"onReconcile": steps}))
        .spec(json!({"limits": {"concurrency": 8}}))
}

/// Gives the UIDs of the children that a good version 1 has made.
async fn populate(fixture: &Installation) -> Vec<Value> {
    for number in 0..OBJECTS {
        fixture
            .primaries
            .create(&format!("o{number}"), json!({}))
            .await;
    }
    let child = children().apply("$/name", json!({"data": {"is": "child"}}));
    fixture
        .establish(&version(fixture, "1", json!([child])))
        .await;
    child_uids(fixture).await
}

async fn child_uids(fixture: &Installation) -> Vec<Value> {
    let mut maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name).list().await;
    maps.retain(|map| map["data"]["is"] == "child");
    maps.iter()
        .map(|map| map["metadata"]["uid"].clone())
        .collect()
}

async fn lost(fixture: &Installation, before: &[Value]) -> usize {
    let now = child_uids(fixture).await;
    before.iter().filter(|uid| !now.contains(uid)).count()
}

#[tokio::test]
async fn it_is_held_after_ten_also_on_the_next_host_until_it_is_promoted() {
    let fixture = Installation::new().await;
    let mut host = fixture.host();
    let before = populate(&fixture).await;
    fixture
        .apply(&version(
            &fixture,
            "2",
            json!([children().delete("$/name")]),
        ))
        .await;
    let status = fixture
        .status(|status| progress(status) == ["Stalled"])
        .await;
    let stalled = condition(&status, "Stalled");
    assert_eq!(stalled["reason"], "Held");
    assert_contains(
        text(&stalled["message"]),
        &["10 objects", "rollout promote", "rollout undo"],
    );
    assert_eq!(status["trial"]["deleted"].as_array().unwrap().len(), 10);
    assert_eq!(fixture.settle(&host).await, status["lastGood"]["revision"]);
    assert_eq!(fixture.event("Held").await["type"], "Warning");

    fixture.replace_pod(&mut host).await;
    for number in 0..OBJECTS {
        host.log.wait_for(&fixture.saw(&format!("o{number}"))).await;
    }
    assert_eq!(fixture.settle(&host).await, status["lastGood"]["revision"]);
    assert_eq!(lost(&fixture, &before).await, 10);

    fixture.promote_once_loaded(&[]).await;
    fixture
        .status(|status| status["lastGood"]["version"] == "2")
        .await;
    assert_eq!(lost(&fixture, &before).await, OBJECTS);
}

#[tokio::test]
async fn no_delete_is_sent_until_the_status_has_the_one_before() {
    let fixture = Installation::new().await;
    let proxy = Proxy::to(&fixture.cluster).await;
    let host = fixture.host_behind(&proxy);
    let before = populate(&fixture).await;
    let status_write = ["PATCH ", "/plugins/", "/status"];
    proxy.inject(usize::MAX, &status_write, Fault::Status(503));
    let deleting = version(&fixture, "2", json!([children().delete("$/name")]));
    fixture.apply(&deleting).await;
    let refusal = Line::default().containing("message", "earlier deletes in the Plugin's status");
    host.log.wait_for(&refusal).await;
    assert_eq!(lost(&fixture, &before).await, 1);

    proxy.clear_faults();
    let is_held = |status: &Value| condition(status, "Stalled")["reason"] == "Held";
    fixture.status(is_held).await;
    assert_eq!(lost(&fixture, &before).await, 10);
}

#[tokio::test]
async fn a_hold_does_not_stop_the_verdict() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    let before = populate(&fixture).await;
    let steps = json!([children().delete("$/name"), {"fail": "a new bug"}]);
    let limit = json!({"rollout": {"holdAfterDeletes": 1}});
    fixture
        .apply(&version(&fixture, "2", steps).spec(limit))
        .await;
    fixture.event("Held").await;
    let status = fixture.becomes("RolledBack").await;
    assert_contains(text(&status["rejected"]["reason"]), &["a new bug"]);
    assert_eq!(lost(&fixture, &before).await, 1);
}

#[tokio::test]
async fn deletes_of_nothing_and_deletes_that_an_edit_explains_do_not_count() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let before = populate(&fixture).await;
    let tidy = version(&fixture, "2", json!([children().delete("absent")]));
    let rollout = json!({"rollout": {"probation": "1h", "holdAfterDeletes": 1}});
    fixture.apply(&tidy.spec(rollout)).await;
    let running = fixture
        .status(|status| status["running"]["version"] == "2")
        .await["running"]
        .take();
    for number in 0..OBJECTS {
        let remove = scripted(json!([children().delete("$/name")]));
        fixture.primaries.patch(&format!("o{number}"), remove).await;
    }
    eventually(async || ensure(lost(&fixture, &before).await == OBJECTS, "children remain")).await;
    assert_eq!(fixture.settle(&host).await, running["revision"]);
    assert_eq!(host.log.count(&line("revision is held")), 0);
}

#[tokio::test]
async fn deletes_for_primary_objects_that_never_existed_count() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    let before = populate(&fixture).await;
    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    for number in 0..OBJECTS {
        let orphan = format!("orphan{number}");
        let metadata = json!({"labels": {"wrong": orphan}});
        maps.create(&orphan, json!({"metadata": metadata})).await;
    }
    let astray = version(&fixture, "2", json!([children().delete("$/name")]))
        .watch(
            CONFIG_MAPS,
            json!({"trigger": {"by": "label", "key": "wrong"}}),
        )
        .describe(json!({"deletions": true, "primary": {"labelSelector": "none"}}));
    fixture.apply(&astray).await;
    let status = fixture
        .status(|status| condition(status, "Stalled")["reason"] == "Held")
        .await;
    assert_eq!(status["trial"]["deleted"].as_array().unwrap().len(), 10);
    assert_eq!(lost(&fixture, &before).await, 0);
}

#[tokio::test]
async fn an_eviction_counts_but_not_a_dry_run_or_one_that_a_budget_refuses() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    populate(&fixture).await;
    let stored = fixture.cluster.api(PODS, &fixture.name);
    running_pod(&stored, "guarded", labelled("app", "guarded")).await;
    running_pod(&stored, "free", json!({})).await;
    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "guarded"}}});
    let budgets = fixture.cluster.api(BUDGETS, &fixture.name);
    budgets.create("guard", json!({"spec": spec})).await;

    let pods = Calls::new(PODS, Some("$/namespace"));
    let dry_run = children().delete("$/name").options(json!({"dryRun": true}));
    let steps = json!([dry_run, pods.evict("guarded"), pods.evict("free")]);
    let evictions = json!({"resources": ["pods/eviction"]});
    let evicting = version(&fixture, "2", steps)
        .allow(merge(PODS.rule(&["create"]), evictions))
        .spec(json!({"rollout": {"holdAfterDeletes": 1}}));
    fixture.apply(&evicting).await;
    let status = fixture
        .status(|status| condition(status, "Stalled")["reason"] == "Held")
        .await;
    let evicted = format!("pods {}/free", fixture.name);
    let deleted = status["trial"]["deleted"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(deleted.iter().map(|each| text(&each["object"]))),
        [evicted]
    );
}
