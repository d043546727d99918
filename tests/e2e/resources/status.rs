//! What status and Events tell an administrator.

use super::installation::{Installation, event, message, ready_and_serving, reason, scripted};
use crate::support::kind::{EVENTS, SECRETS};
use crate::support::probe::{Calls, watch};
use crate::support::*;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

const GADGETS: Kind = Kind::new("stuck.example.com/v1", "Gadget", "gadgets");
const ROLES: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "ClusterRole",
    "clusterroles",
);
const BINDINGS: Kind = Kind::new(
    "rbac.authorization.k8s.io/v1",
    "ClusterRoleBinding",
    "clusterrolebindings",
);

#[tokio::test]
async fn conditions_and_events_follow_each_generation() {
    let site = Installation::new().await;
    let host = site.host();
    let first = site.establish(&site.probe("1")).await;
    assert_eq!(ready_and_serving(&first), ["True", "True"]);
    assert_eq!(first["lastGood"]["revision"], first["running"]["revision"]);
    let started = site.event("Started").await;
    assert_eq!(
        [&started["type"], &started["regarding"]["kind"]],
        ["Normal", "Plugin"]
    );
    assert_eq!(
        started["regarding"]["uid"],
        site.plugins.get(&site.name).await.unwrap()["metadata"]["uid"]
    );

    site.apply(&site.probe("2").config(json!({"misspelt": true})))
        .await;
    let refused = site.becomes("InvalidConfig").await;
    assert_eq!(ready_and_serving(&refused), ["False", "True"]);
    assert_contains(message(&refused), &["misspelt"]);
    assert_eq!(site.settle(&host).await, first["running"]["revision"]);
    assert_eq!(site.event("InvalidConfig").await["type"], "Warning");

    let third = site.establish(&site.probe("3")).await;
    assert_eq!(
        [&third["running"]["version"], &third["lastGood"]["version"]],
        ["3", "3"]
    );
    let revisions = [&first, &third].map(|status| text(&status["running"]["revision"]));
    assert_contains(text(&site.event("Swapped").await["note"]), &revisions);
    for (generation, status) in (1..).zip([&first, &refused, &third]) {
        let [ready, serving, settled] =
            ["Ready", "Serving", "Settled"].map(|kind| condition(status, kind));
        assert_eq!(
            [ready, serving, settled].map(|it| &it["observedGeneration"]),
            [generation; 3]
        );
        assert_eq!(
            [&settled["status"], &settled["reason"]],
            [&ready["status"], &ready["reason"]]
        );
        assert_eq!(
            serving["lastTransitionTime"],
            condition(&first, "Serving")["lastTransitionTime"]
        );
    }
}

#[tokio::test]
async fn a_missing_grant_crd_and_role_are_each_named_until_they_appear() {
    let site = Installation::new().await;
    let Installation { cluster, name, .. } = &site;
    let mut rules = vec![
        json!({
            "apiGroups": ["oarlock.dev"],
            "resources": ["plugins"],
            "verbs": ["get", "list", "watch"],
        }),
        json!({"apiGroups": ["oarlock.dev"], "resources": ["plugins/status"], "verbs": ["patch"]}),
        json!({
            "apiGroups": ["coordination.k8s.io"],
            "resources": ["leases"],
            "verbs": ["get", "create", "update"],
        }),
        EVENTS.rule(&["create", "patch"]),
    ];
    cluster
        .global(ROLES)
        .apply(name, json!({"rules": rules}))
        .await;
    let binding = json!({
        "roleRef": {"kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "User", "name": name}],
    });
    cluster.global(BINDINGS).create(name, binding).await;
    let mut kubeconfig: Value =
        serde_saphyr::from_str(&std::fs::read_to_string(cluster.kubeconfig()).unwrap()).unwrap();
    kubeconfig["users"][0]["user"]["as"] = json!(name);
    let kubeconfig = site.modules.write("kubeconfig", kubeconfig.to_string());
    let host = site.host_from(
        oarlock("run").arg("--plugin-dir").arg(site.modules.path()),
        &kubeconfig,
    );
    let is_stuck = async |reason: &str, parts: &[&str]| {
        let status = site.becomes(reason).await;
        assert_eq!(ready_and_serving(&status), ["False", "False"]);
        assert_contains(message(&status), parts);
        assert_eq!(site.event(reason).await["type"], "Warning");
    };

    let probe = site
        .probe("1")
        .describe(json!({"primary": watch(GADGETS, json!({}))}))
        .need(GADGETS.rule(&["watch"]));
    site.apply(&probe).await;
    is_stuck("MissingGrants", &["spec.grants", "gadgets", "watch"]).await;

    site.apply(&probe.grant(GADGETS.rule(&["watch"]))).await;
    is_stuck("MissingCRD", &["gadgets"]).await;

    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let spec = json!({
        "group": GADGETS.group(),
        "names": {"kind": GADGETS.name, "plural": GADGETS.plural},
        "scope": "Namespaced",
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    cluster
        .install_crd(&json!({"metadata": {"name": "gadgets.stuck.example.com"}, "spec": spec}))
        .await;
    is_stuck("MissingRBAC", &["gadgets", "forbidden"]).await;

    cluster.api(GADGETS, name).create("first", json!({})).await;
    rules.push(GADGETS.rule(&["list", "watch"]));
    cluster
        .global(ROLES)
        .apply(name, json!({"rules": rules}))
        .await;
    assert_eq!(site.becomes("Running").await["observedGeneration"], 2);
    host.log.wait_for(&site.saw("first")).await;

    cluster
        .global(kind::CRDS)
        .delete("gadgets.stuck.example.com")
        .await;
    assert_eq!(
        ready_and_serving(&site.becomes("MissingCRD").await),
        ["False", "True"]
    );
}

#[tokio::test]
async fn failing_objects_are_counted_listed_and_warned_until_mended_or_deleted() {
    let site = Installation::new().await;
    let _host = site.host();
    site.establish(&site.probe("1")).await;
    let mut broken = Vec::new();
    for index in 0..7 {
        let script = scripted(json!([{"fail": format!("mistake {index}")}]));
        broken.push(
            site.primaries
                .create(&format!("broken-{index}"), script)
                .await,
        );
    }
    let status = site.status(|status| status["failingObjects"] == 7).await;
    assert_eq!(ready_and_serving(&status), ["True", "True"]);
    let failure = |index| {
        json!({
            "object": format!("{}/broken-{index}", site.name),
            "error": format!("mistake {index}"),
        })
    };
    assert_eq!(status["failures"], json!([6, 5, 4, 3, 2].map(failure)));

    let warning = event(
        &site.cluster.api(EVENTS, &site.name),
        "broken-0",
        "ReconcileFailed",
    )
    .await;
    assert_eq!(
        [&warning["type"], &warning["note"]],
        ["Warning", "mistake 0"]
    );
    assert_eq!(warning["regarding"]["uid"], broken[0]["metadata"]["uid"]);

    for object in &broken[1..] {
        site.primaries
            .patch(name_of(object), scripted(json!([])))
            .await;
    }
    assert_eq!(
        site.status(|status| status["failingObjects"] == 1).await["failures"],
        json!([failure(0)])
    );
    site.primaries.delete("broken-0").await;
    assert_eq!(
        site.status(|status| status["failingObjects"] == 0).await["failures"],
        Value::Null
    );
}

#[tokio::test]
async fn status_is_written_at_most_once_a_second() {
    let site = Installation::new().await;
    let _host = site.host();
    site.establish(&site.probe("1")).await;
    let start = Instant::now();
    let mut versions = BTreeSet::new();
    let mut round = 0;
    eventually(async || {
        round += 1;
        site.primaries
            .apply(
                "restless",
                scripted(json!([{"failPermanently": format!("mistake {round}")}])),
            )
            .await;
        versions.insert(
            site.plugins.get(&site.name).await.unwrap()["metadata"]["resourceVersion"].to_string(),
        );
        if versions.len() > 3 {
            Ok(())
        } else {
            Err(format!("only {versions:?} were written"))
        }
    })
    .await;
    // A lower bound, which load cannot break.
    assert!(
        start.elapsed() >= Duration::from_secs(2),
        "three writes in {:?}",
        start.elapsed()
    );
}

#[tokio::test]
async fn a_denied_call_is_a_warning_on_the_plugin() {
    let site = Installation::new().await;
    let _host = site.host();
    site.establish(&site.probe("1")).await;
    site.primaries
        .create(
            "curious",
            scripted(json!([Calls::new(SECRETS, Some(&site.name)).list()])),
        )
        .await;
    let denial = site.event("Denied").await;
    assert_eq!(denial["type"], "Warning");
    assert_contains(text(&denial["note"]), &["list", "secrets"]);
    assert_eq!(reason(&site.status(|_| true).await), "Running");
}
