//! Controllers that reconcile whatever keys `map` gives.

use super::{saw, valued};
use crate::resources::installation::{Installation, reason};
use crate::support::kind::{CONFIG_MAPS, SECRETS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Probe, Rig, reports, watch};
use crate::support::*;

/// The probe maps an object to these names.
fn targeting(names: &str) -> Value {
    json!({"metadata": {"annotations": {"targets": names}}})
}

/// A controller to which config maps lead through a filter and `map`.
fn mapping(probe: Probe, primary: Value, steps: Value) -> Probe {
    let maps = watch(
        CONFIG_MAPS,
        json!({"filter": true, "trigger": {"by": "map"}}),
    );
    let fields = json!({"anyKey": true, "primary": primary, "watches": [maps]});
    (probe.without_primary())
        .controller("any", fields, steps)
        .allow(CONFIG_MAPS.rule(&["get", "list", "watch"]))
}

fn with_only_mapped_keys(probe: Probe, steps: Value) -> Probe {
    mapping(probe, json!({"trigger": {"by": "map"}}), steps)
}

fn saw_nothing() -> Line {
    line(r#"{"saw":null}"#)
}

#[tokio::test]
async fn a_key_with_no_object_is_reconciled_without_a_request_unless_its_object_is_hidden() {
    let (rig, proxy) = Rig::proxied(&[], |probe| {
        let visible = merge(
            SERVICE_ACCOUNTS.rule(&["watch"]),
            json!({"selector": "!hidden"}),
        );
        mapping(
            probe.spec(json!({"grants": {"kube": [visible]}})),
            json!({}),
            json!([]),
        )
    })
    .await;
    rig.primaries.create("hidden", labelled("hidden", "")).await;
    rig.settle().await;

    let long = "x".repeat(800);
    let targets = format!("hidden {long} no/name absent");
    let maps = rig.api(CONFIG_MAPS);
    maps.create("map", targeting(&targets)).await;
    let log = &rig.host.log;
    for name in ["no/name", "absent"] {
        log.wait_for(&saw_nothing().object(&rig.namespace, name))
            .await;
    }
    assert_eq!(log.count(&saw_nothing()), 2);
    assert_eq!(log.count(&saw().object(&rig.namespace, "hidden")), 0);
    assert_eq!(proxy.count(&["serviceaccounts?", "absent"]), 0);
    log.wait_for(&Line::default().containing("message", "more than 768 bytes"))
        .await;
}

#[tokio::test]
async fn a_key_that_the_plugin_chose_fills_no_placeholder_but_a_deleted_objects_does() {
    let rig = Rig::start(|probe| {
        let namespace = text(&probe["spec"]["namespaces"][0]).to_owned();
        let get = Calls::new(SECRETS, Some(&namespace)).get("$/name");
        let own = merge(SECRETS.rule(&["get"]), json!({"names": ["{name}"]}));
        mapping(probe, json!({}), json!([get])).allow(own)
    })
    .await;
    let reasons = async |name: &str, count: usize| {
        let replies = Line::default()
            .object(&rig.namespace, name)
            .containing("message", "reason");
        rig.host.log.wait_for_many(count, &replies).await;
        let replies = reports(&rig.host.log, &replies);
        Value::from_iter(replies.iter().map(|reply| reply["reason"].clone()))
    };
    rig.primaries.create("real", json!({})).await;
    assert_eq!(reasons("real", 1).await, json!(["NotFound"]));
    rig.primaries.delete("real").await;
    assert_eq!(reasons("real", 2).await, json!(["NotFound", "NotFound"]));

    rig.api(CONFIG_MAPS)
        .create("map", targeting("chosen"))
        .await;
    assert_eq!(reasons("chosen", 1).await, json!(["Denied"]));
}

#[tokio::test]
async fn a_pass_and_a_diff_ask_map_about_every_object_and_own_keys_may_count_for_nothing() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let primaries = cluster.api(SERVICE_ACCOUNTS, &namespace);
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    primaries.create("own", targeting("of-primary")).await;
    maps.create("loud", targeting("of-map")).await;
    maps.create("quiet", merge(valued("ignored"), targeting("filtered")))
        .await;
    let probe = |steps| with_only_mapped_keys(Probe::new("probe", &namespace), steps);

    let folder = Folder::with(&[&probe(json!([{"fail": "as asked"}]))]);
    let mut diff = oarlock("diff");
    diff.arg("-f").arg(folder.path()).args(["-o", "json"]);
    let output = diff.arg("--kubeconfig").arg(cluster.kubeconfig()).output();
    let report: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let objects_in = |all: &[Value]| {
        let name = |each: &Value| text(&each["object"]).replace(&format!("{namespace}/"), "");
        Vec::from_iter(all.iter().map(name))
    };
    let failures = report["failures"].as_array().unwrap();
    assert_eq!(objects_in(failures), ["of-map", "of-primary"]);

    let host = Host::start(&cluster, &[&probe(json!([]))]).await;
    host.log.wait_for_many(2, &saw()).await;
    primaries.delete("own").await;
    host.log.wait_for_many(3, &saw()).await;
    primaries.create("last", targeting("of-last")).await;
    let seen = host.log.wait_for_many(4, &saw()).await;
    assert_eq!(
        objects_in(&seen),
        ["of-primary", "of-map", "of-primary", "of-last"]
    );
}

#[tokio::test]
async fn a_trial_waits_for_the_keys_of_map_though_none_names_an_object() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    fixture.primaries.create("own", json!({})).await;
    let maps = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    for number in 0..20 {
        maps.create(
            &format!("map-{number}"),
            targeting(&format!("key-{number}")),
        )
        .await;
    }
    let version = |number, steps| with_only_mapped_keys(fixture.probe(number), steps);
    fixture.establish(&version("1", json!([]))).await;

    fixture
        .apply(&version("2", json!([{"fail": "a new bug"}])))
        .await;
    let status = fixture
        .status(|status| reason(status) == "RolledBack")
        .await;
    assert_contains(text(&status["rejected"]["reason"]), &["/key-", "a new bug"]);

    fixture.apply(&version("3", json!([]))).await;
    fixture
        .status(|status| status["lastGood"]["version"] == "3")
        .await;
}
