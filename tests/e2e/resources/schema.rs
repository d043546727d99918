//! The CRD, as kubectl shows it.

use super::installation::Installation;
use crate::support::*;

const DRY_RUN: [&str; 4] = ["create", "--dry-run=server", "-f", "-"];

/// Helm installs CRDs by a server-side apply that forces nothing.
#[tokio::test]
async fn each_crd_applies_without_conflict_over_a_copy_from_another_tool() {
    let cluster = Cluster::private().await;
    let folder = Folder::with(&[]);
    let own = folder.write(
        "crd.yaml",
        stdout_of(std::process::Command::new(dist("oarlock")).arg("crd")),
    );
    for crd in [
        own,
        dist("plugins/etcd-cluster.crds.yaml"),
        dist("plugins/pod-secret.crds.yaml"),
    ] {
        for manager in ["kubectl", "helm"] {
            stdout_of(
                cluster
                    .kubectl()
                    .args(["apply", "--server-side", "--field-manager", manager, "-f"])
                    .arg(&crd),
            );
        }
    }
}

#[tokio::test]
async fn the_api_server_refuses_an_invalid_plugin_and_names_the_mistake() {
    let fixture = Installation::new().await;
    let valid = plugin("candidate", "a.wasm", json!({}));
    fixture.kubectl(&DRY_RUN, &valid.to_string());
    let spec = |fields: Value| json!({"spec": fields});
    let mistakes = [
        (json!({"metadata": {"name": "has.dots"}}), "metadata.name"),
        (json!({"spec": null}), "spec: Required"),
        (spec(json!({"module": null})), "spec.module: Required"),
        (spec(json!({"module": {"file": null}})), "exactly one of"),
        (
            spec(json!({"module": {"configMap": {"name": "a", "key": "b"}}})),
            "exactly one of",
        ),
        (
            spec(json!({"module": {"file": null, "configMap": {"name": "a"}}})),
            "spec.module.configMap.key",
        ),
        (
            spec(json!({"module": {"file": null, "url": {"href": "http://127.0.0.1/a"}}})),
            "url needs sha256",
        ),
        (
            spec(json!({"module": {"sha256": "abc"}})),
            "spec.module.sha256",
        ),
        (spec(json!({"namespaces": ["Upper"]})), "spec.namespaces[0]"),
        (
            spec(json!({"limits": {"memory": "64MB"}})),
            "spec.limits.memory",
        ),
        (
            spec(json!({"limits": {"timeout": "60"}})),
            "spec.limits.timeout",
        ),
        (
            spec(json!({"limits": {"concurrency": 0}})),
            "spec.limits.concurrency",
        ),
        (
            spec(json!({"rollout": {"probation": "soon"}})),
            "spec.rollout.probation",
        ),
        (spec(json!({"logLevel": "loud"})), "spec.logLevel"),
        (spec(json!({"suspended": true})), "spec.suspended"),
        (
            spec(json!({"grants": {"kube": [kind::PODS.rule(&["peek"])]}})),
            "spec.grants.kube[0].verbs[0]",
        ),
        (
            spec(json!({"grants": {"render": [{"renderers": ["a"], "optional": true}]}})),
            "render[0].optional",
        ),
    ];
    for (mistake, complaint) in mistakes {
        let output =
            fixture.try_kubectl(&DRY_RUN, &merge(valid.clone(), mistake.clone()).to_string());
        assert!(!output.status.success(), "{mistake} was accepted");
        assert_contains(&String::from_utf8_lossy(&output.stderr), &[complaint]);
    }
}

#[tokio::test]
async fn the_schema_keeps_the_whole_spec_of_every_shipped_plugin() {
    let fixture = Installation::new().await;
    let files = std::fs::read_dir(dist("plugins"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let modules: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|suffix| suffix == "wasm"))
        .collect();
    assert!(!modules.is_empty());
    for module in modules {
        let documents = std::fs::read_to_string(module.with_extension("yaml")).unwrap();
        for sent in serde_saphyr::from_multiple::<Value>(&documents).unwrap() {
            let stored =
                fixture.kubectl(&[&DRY_RUN[..], &["-o", "json"]].concat(), &sent.to_string());
            assert_eq!(
                serde_json::from_str::<Value>(&stored).unwrap()["spec"],
                sent["spec"],
                "{module:?}"
            );
        }
    }
}

#[tokio::test]
async fn kubectl_applies_a_plugin_waits_for_it_and_prints_its_state() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let target = format!("plugin/{}", fixture.name);
    for version in ["1.0", "2.0"] {
        fixture.kubectl(
            &["apply", "-f", "-"],
            &fixture.labelled(&fixture.probe(version)).to_string(),
        );
        for awaited in ["--for=condition=Ready", "--for=condition=Settled"] {
            fixture.kubectl(&["wait", awaited, "--timeout=90s", &target], "");
        }

        let table = fixture.kubectl(&["get", &target, "-o", "wide"], "");
        let rows: Vec<Vec<_>> = table
            .lines()
            .map(|row| row.split_whitespace().collect())
            .collect();
        assert_eq!(
            rows[0],
            [
                "NAME", "READY", "SERVING", "REASON", "SETTLED", "VERSION", "FAILING", "AGE",
                "REVISION", "MESSAGE"
            ]
        );
        assert_eq!(
            rows[1][..7],
            [
                fixture.name.as_str(),
                "True",
                "True",
                "Running",
                "True",
                version,
                "0"
            ]
        );
        assert_eq!(fixture.settle(&host).await, rows[1][8]);
    }
}
