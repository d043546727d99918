//! Who a request says that it is from, and what the API server warns of.

use super::*;
use crate::support::kind::{EVENTS, SECRETS};
use crate::support::probe::record_event;
use std::collections::BTreeSet;

const HOST: &str = concat!("oarlock/", env!("CARGO_PKG_VERSION"));

#[tokio::test]
async fn the_audit_log_names_the_plugin_and_the_revision_of_each_request() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let probe = Probe::new("auditee", &namespace)
        .allow(CONFIG_MAPS.rule(&["create", "get", "list", "delete"]))
        .allow(EVENTS.rule(&["create"]));
    let host = Host::start_with_roles(&cluster, &[&probe]).await;
    let rig = Rig::new(cluster, namespace, probe, host);
    let maps = rig.calls(CONFIG_MAPS);
    let first = rig.host.log.wait_for(&line("revision is running")).await;
    let event = record_event(json!({"reason": "Rowed", "message": "ashore"}));
    rig.values([
        maps.create("note", json!({})),
        maps.get("note"),
        maps.list(),
        event,
    ])
    .await;
    let second = rig
        .host
        .swap(&rig.probe.clone().describe(json!({"version": "2"})))
        .await;
    rig.values([maps.delete("note")]).await;

    let agent = |running: &Value| {
        format!(
            "{HOST} plugin/auditee revision/{}",
            text(&running["revision"])
        )
    };
    let expected = [
        format!("create configmaps {}", agent(&first)),
        format!("get configmaps {}", agent(&first)),
        format!("list configmaps {}", agent(&first)),
        format!("create events {}", agent(&first)),
        format!("delete configmaps {}", agent(&second)),
        // Plugins share watches.
        format!("watch serviceaccounts {HOST}"),
    ];
    eventually(async || {
        let in_words = |event: &Value| {
            let words = [
                &event["verb"],
                &event["objectRef"]["resource"],
                &event["userAgent"],
            ];
            words
                .map(|word| word.as_str().unwrap_or_default())
                .join(" ")
        };
        let audited = BTreeSet::from_iter(rig.host.audit_log().events().iter().map(in_words));
        ensure(
            expected.iter().all(|request| audited.contains(request)),
            format!("{audited:#?}"),
        )
    })
    .await;
}

#[tokio::test]
async fn a_misspelt_field_is_logged_once_and_a_warning_never_quotes_a_secret() {
    let rig = Rig::start(|probe| {
        probe
            .allow(CONFIG_MAPS.rule(&["create"]))
            .allow(SECRETS.rule(&["create"]))
    })
    .await;
    let misspelt = |name| rig.calls(CONFIG_MAPS).create(name, json!({"dtaa": {}}));
    // The API server warns that this is no certificate.
    let faulty =
        json!({"type": "kubernetes.io/tls", "stringData": {"tls.crt": "a", "tls.key": "b"}});
    rig.values([
        misspelt("one"),
        misspelt("two"),
        rig.calls(SECRETS).create("tls", faulty),
    ])
    .await;

    let warnings = rig
        .host
        .log
        .all(&line("the API server warns").plugin("probe"));
    assert_eq!(
        Vec::from_iter(warnings.iter().map(|line| text(&line["warning"]))),
        [
            r#"unknown field "dtaa""#,
            "its text may quote the Secret, so it is withheld"
        ]
    );
    assert_contains(text(&warnings[0]["request"]), &["POST", "/configmaps"]);
}

#[tokio::test]
async fn diff_shows_a_misspelt_field_once() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    for name in ["one", "two"] {
        cluster
            .api(SERVICE_ACCOUNTS, &namespace)
            .create(name, json!({}))
            .await;
    }
    let misspelt =
        Calls::new(SERVICE_ACCOUNTS, Some(&namespace)).patch("$/name", json!({"secrest": []}));
    let probe = Probe::new("probe", &namespace)
        .allow(SERVICE_ACCOUNTS.rule(&["patch"]))
        .config(json!({"onReconcile": [misspelt]}));
    let folder = Folder::with(&[&probe]);
    let diff = |output| {
        let mut diff = oarlock("diff");
        diff.arg("-f").arg(folder.path()).args(["-o", output]);
        stdout_of(diff.arg("--kubeconfig").arg(cluster.kubeconfig()))
    };

    let request = format!("PATCH /api/v1/namespaces/{namespace}/serviceaccounts/one");
    let message = r#"unknown field "secrest""#;
    assert_eq!(diff("text"), format!("# warning on {request}: {message}\n"));
    let report: Value = serde_json::from_str(&diff("json")).unwrap();
    assert_eq!(
        report["warnings"],
        json!([{"request": request, "message": message}])
    );
}
