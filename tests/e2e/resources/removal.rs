//! Deleting a Plugin, and releasing the objects that it held.

use super::installation::Installation;
use crate::support::kind::SERVICE_ACCOUNTS;
use crate::support::probe::Calls;
use crate::support::*;
use std::process::Command;

const MINE: &str = "example.com/mine";
const THEIRS: &str = "example.com/theirs";

#[tokio::test]
async fn a_deleted_plugin_stops_and_one_of_the_same_name_starts_afresh() {
    let site = Installation::new().await;
    let host = site.host();
    site.establish(&site.probe("1")).await;
    site.plugins.delete(&site.name).await;
    host.log
        .wait_for(&line("plugin stopped").plugin(&site.name))
        .await;

    site.primaries.create("meanwhile", json!({})).await;
    site.apply(
        &site
            .probe("2")
            .spec(json!({"rollout": {"probation": "1h"}})),
    )
    .await;
    let status = site.becomes("Running").await;
    assert_eq!(status["lastGood"], Value::Null);
    assert_eq!(
        host.log.wait_for(&site.saw("meanwhile")).await["revision"],
        status["running"]["revision"]
    );
    assert_eq!(host.log.count(&line("finalizers remain")), 0);
}

#[tokio::test]
async fn finalizers_that_remain_are_warned_of_listed_and_removed_on_request() {
    let site = Installation::new().await;
    let host = site.host();
    let rule = merge(
        SERVICE_ACCOUNTS.rule(&["finalize"]),
        json!({"finalizers": [MINE]}),
    );
    let hold = Calls::new(SERVICE_ACCOUNTS, Some("$/namespace")).finalize("$/name", MINE, true);
    let probe = site
        .probe("1")
        .allow(rule)
        .config(json!({"onReconcile": [hold]}));
    let unserved = site
        .cluster
        .api(SERVICE_ACCOUNTS, &site.cluster.namespace().await);
    let outsider = unserved
        .create("outsider", json!({"metadata": {"finalizers": [MINE]}}))
        .await;
    site.primaries.create("doomed", json!({})).await;
    site.primaries
        .create("shared", json!({"metadata": {"finalizers": [THEIRS]}}))
        .await;
    site.establish(&probe).await;
    let document = site.kubectl(&["get", "plugin", &site.name, "-o", "yaml"], "");
    let document = site.modules.write("plugin.yaml", document);

    site.plugins.delete(&site.name).await;
    let warning = site.event("FinalizersRemain").await;
    assert_eq!(warning["type"], "Warning");
    assert_contains(
        text(&warning["note"]),
        &["2 objects", "doomed", "oarlock finalizers"],
    );
    host.log
        .wait_for(&line("finalizers remain").plugin(&site.name))
        .await;
    site.primaries.delete("doomed").await;

    let run = |flags: &[&str]| {
        let mut command = Command::new(dist("oarlock"));
        command
            .args(["finalizers", "-f"])
            .arg(&document)
            .arg("--kubeconfig")
            .arg(site.cluster.kubeconfig());
        stdout_of(command.args(flags))
    };
    let listing = |verb: &str| {
        ["doomed", "shared"]
            .map(|name| format!("{verb}serviceaccounts {}/{name} ({MINE})\n", site.name))
            .concat()
    };
    let finalizers = async |name| {
        site.primaries
            .get(name)
            .await
            .map(|mut it| it["metadata"]["finalizers"].take())
    };
    assert_eq!(run(&[]), listing(""));
    assert!(run(&["-o", "json"]).contains(&format!(r#""finalizer":"{MINE}""#)));
    assert_eq!(finalizers("doomed").await, Some(json!([MINE])));

    assert_eq!(run(&["--remove"]), listing("released "));
    assert_eq!(
        [finalizers("doomed").await, finalizers("shared").await],
        [None, Some(json!([THEIRS]))]
    );
    assert_eq!(unserved.get("outsider").await, Some(outsider));
    assert_eq!(run(&[]), "");
}
