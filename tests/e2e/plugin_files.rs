//! Plugin documents, as people save them.

use crate::support::probe::{self, Probe, Rig};
use crate::support::*;
use std::collections::BTreeSet;

/// A Plugin as a person would write it.
fn yaml(name: &str, namespace: &str) -> String {
    format!(
        r#"# Reconciles service accounts.
apiVersion: oarlock.dev/v1alpha1
kind: Plugin
metadata:
  name: {name}
spec:
  module: {{file: probe.wasm}}
  namespaces: [{namespace}]
  grants: &rules
    kube:
      - apiGroups: [""]
        resources: [serviceaccounts]
        verbs: [watch]
  config:
    description:
      name: probe
      version: |
        two
        lines
      primary: {{apiVersion: v1, plural: serviceaccounts}}
      needs: *rules
"#
    )
}

/// What `kubectl get` adds.
fn exported(plugin: Value) -> Value {
    let metadata = json!({
        "annotations": {"kubectl.kubernetes.io/last-applied-configuration": format!("{plugin}\n")},
        "creationTimestamp": "2026-01-02T03:04:05Z",
        "generation": 2,
        "managedFields": [{
            "manager": "kubectl",
            "operation": "Update",
            "fieldsV1": {"f:spec": {".": {}}},
        }],
        "resourceVersion": "812",
        "uid": "6f1c1f0e-8f4e-4c55-9d0e-0d6c7a3b9a11",
    });
    let conditions = json!([{
        "type": "Ready",
        "status": "True",
        "reason": "Running",
        "message": "",
        "lastTransitionTime": "2026-01-02T03:04:06Z",
    }]);
    merge(
        plugin,
        json!({
            "metadata": metadata,
            "status": {"observedGeneration": 2, "conditions": conditions},
        }),
    )
}

#[tokio::test]
async fn every_way_of_saving_a_plugin_loads_alike() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let yaml = |name| yaml(name, &namespace);
    let value = |name| serde_saphyr::from_str::<Value>(&yaml(name)).unwrap();
    let list = |kind, items: &[Value]| {
        json!({
            "apiVersion": "v1",
            "kind": kind,
            "metadata": {"resourceVersion": ""},
            "items": items,
        })
    };
    let to_yaml = |value: Value| serde_saphyr::to_string(&value).unwrap();
    let other_kind =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}});
    let typed_list = merge(
        list("PluginList", &[value("typed-list")]),
        json!({"apiVersion": "oarlock.dev/v1alpha1"}),
    );

    let folder = Folder::with(&[]);
    folder.write("probe.wasm", probe::module('1'));
    let files = [
        ("plain.yaml", yaml("plain")),
        ("short.yml", yaml("short")),
        (
            "several.yaml",
            format!(
                "{}---\n{other_kind}\n--- # next\n{}...\n",
                yaml("first"),
                yaml("second")
            ),
        ),
        (
            "gaps.yaml",
            format!(
                "---\n---\n# Source: chart/empty.yaml\n---\n{}---\n",
                yaml("gaps")
            ),
        ),
        (
            "crlf.yaml",
            format!("---\n{}", yaml("crlf")).replace('\n', "\r\n"),
        ),
        ("bom.yaml", format!("\u{feff}{}", yaml("bom"))),
        ("compact.json", value("compact").to_string()),
        (
            "windows.json",
            format!("\u{feff}{:#}\n", value("windows"))
                .replace("  ", "\t")
                .replace('\n', "\r\n"),
        ),
        ("exported.yaml", to_yaml(exported(value("exported")))),
        (
            "list.yaml",
            to_yaml(list(
                "List",
                &[
                    exported(value("item-1")),
                    other_kind,
                    exported(value("item-2")),
                ],
            )),
        ),
        ("typed-list.json", typed_list.to_string()),
        ("empty.yaml", String::new()),
        ("notes.txt", "not: [yaml".to_owned()),
    ];
    for (name, content) in files {
        folder.write(name, content);
    }
    let host = Host::spawn(cluster.kubeconfig(), folder);

    let expected =
        "bom compact crlf exported first gaps item-1 item-2 plain second short typed-list windows";
    let expected: BTreeSet<_> = expected.split(' ').collect();
    let running = host
        .log
        .wait_for_many(expected.len(), &line("revision is running"))
        .await;
    let distinct = |field: &str| {
        running
            .iter()
            .map(|line| text(&line[field]))
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(distinct("plugin"), expected);
    assert_eq!(distinct("version"), ["two lines "].into());
    assert_eq!(
        distinct("revision").len(),
        1,
        "the same module and configuration are the same revision"
    );
}

#[tokio::test]
async fn a_mistake_at_start_up_is_fatal_and_names_the_file_and_the_field() {
    let cluster = Cluster::shared().await;
    let good = yaml("probe", "default");
    let mistakes = [
        (good.replace("  namespaces:", "  namspaces:"), "namspaces"),
        (good.replace("verbs:", "verb:"), "verb"),
        (good.replace("[watch]", "[wacth]"), "wacth"),
        (good.replace("{file:", "{fiel:"), "fiel"),
        (good.replace("spec:", "spce:"), "spce"),
        (good.replace("v1alpha1", "v9"), "v9"),
        (format!("{good}  limits: {{memory: lots}}\n"), "memory"),
        (format!("{good}  namespaces: [again]\n"), "namespaces"),
        (good.replace("[watch]", "[watch"), "line"),
        (
            format!("{good}---\n{}", yaml("probe", "elsewhere")),
            "Plugin probe",
        ),
    ];
    for (content, culprit) in mistakes {
        let folder = Folder::with(&[]);
        folder.write("mine.yaml", content);
        let mut host = Host::spawn(cluster.kubeconfig(), folder);
        assert_eq!(host.exit_status().await.code(), Some(1), "{culprit}");
        assert_contains(
            &json!(host.log.all(&Line::default())).to_string(),
            &["mine.yaml", culprit],
        );
    }
}

#[tokio::test]
async fn a_mistake_in_an_edit_is_reported_and_the_files_plugins_keep_running() {
    let rig = Rig::start(|probe| probe).await;
    rig.host
        .folder
        .put(&rig.probe.clone().spec(json!({"limits": {"concurency": 2}})));
    let report = rig
        .host
        .log
        .wait_for(&line("cannot load Plugin documents"))
        .await;
    assert_contains(
        text(&report["error"]),
        &["probe.json", "spec.limits", "concurency"],
    );

    rig.host
        .swap(&Probe::new(
            "added-meanwhile",
            &rig.cluster.namespace().await,
        ))
        .await;
    rig.settle().await;
    assert_eq!(
        rig.host
            .swap(&rig.probe.clone().describe(json!({"version": "2"})))
            .await["version"],
        "2"
    );
    assert_eq!(rig.host.log.count(&line("plugin stopped")), 0);
}
