//! `oarlock diff` tries webhooks on the objects that exist, with no host and no server.

use super::rig::*;
use crate::support::kind::{CONFIG_MAPS, CRDS, NAMESPACES, SECRETS};
use crate::support::*;

struct Printed {
    code: i32,
    /// Without the name of the fixture's namespace.
    stdout: String,
    stderr: String,
}

impl Printed {
    fn headings(&self) -> Vec<&str> {
        let lines = self.stdout.lines();
        lines.filter_map(|line| line.strip_prefix("# ")).collect()
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}", self.stderr))
    }
}

async fn diff(fixture: &Fixture, plugins: &[&Value], arguments: &[&str]) -> Printed {
    let folder = Folder::with(plugins);
    let module = std::fs::read(dist("test-guests/doorman.wasm")).unwrap();
    folder.write(Doorman::MODULE, module);
    let mut command = oarlock("diff");
    command.arg("-f").arg(folder.path()).args(arguments);
    command
        .arg("--kubeconfig")
        .arg(fixture.cluster.kubeconfig());
    let output = tokio::process::Command::from(command).output().await;
    let output = output.unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Printed {
        code: output.status.code().unwrap(),
        stdout: stdout.replace(&format!("{}/", fixture.namespace), ""),
        stderr,
    }
}

fn doorman(fixture: &Fixture, name: &str) -> Doorman {
    Doorman::new(name, &fixture.namespace, "")
}

fn on_create(name: &str, kind: Kind) -> Value {
    validating(name, kind, &["create"])
}

#[tokio::test]
async fn require_labels_shows_what_it_would_refuse_and_change_and_nothing_is_written() {
    let fixture = Fixture::shared().await;
    let maps = &fixture.maps;
    let whole = merge(labelled("team", "a"), labelled("tier", "gold"));
    maps.create("bare", labelled("tier", "gold")).await;
    maps.create("plain", labelled("team", "a")).await;
    maps.create("whole", whole).await;
    let before = maps.list().await;
    let spec = json!({
        "module": {"file": dist("plugins/require-labels.wasm")},
        "namespaces": [fixture.namespace],
    });
    let shipped = read_yaml(&dist("plugins/require-labels.yaml"));
    let plugin = merge(shipped, json!({"spec": spec}));

    let printed = diff(&fixture, &[&plugin], &[]).await;
    let expected = [
        "change configmaps plain (hook default-labels of require-labels, on create)",
        "refuse configmaps bare (hook require-labels of require-labels, on create): it lacks the \
         required label team",
    ];
    assert_eq!(printed.headings(), expected, "{}", printed.stderr);
    assert_contains(&printed.stdout, &["\n+    tier: standard\n"]);
    let summary = "3 given to webhooks, 1 would change, 1 would be refused, 0 failed";
    assert_contains(&printed.stderr, &[summary]);
    assert_eq!(printed.code, 1);
    assert_eq!(maps.list().await, before);

    let only = async |name: &str| {
        let object = format!("--object={}/{name}", fixture.namespace);
        diff(&fixture, &[&plugin], &[&object, "-o=json"]).await
    };
    let bare = only("bare").await;
    let refusal = json!({
        "object": "configmaps bare",
        "plugin": "require-labels",
        "admission": "require-labels",
        "operation": "create",
        "message": "it lacks the required label team",
    });
    assert_eq!(bare.json()["refusals"], json!([refusal]));
    assert_eq!(bare.json()["tried"], 1);
    assert_eq!(bare.code, 1);
    assert_eq!(only("whole").await.code, 0);
    let missing = only("missing").await;
    assert_contains(&missing.stderr, &["is none of the objects"]);
    assert_eq!(missing.code, 2);
}

#[tokio::test]
async fn validating_hooks_get_what_the_mutating_hooks_of_all_plugins_made() {
    let fixture = Fixture::shared().await;
    fixture.maps.create("a", told("patch")).await;
    fixture.maps.create("b", json!({})).await;
    let patch = json!([{"op": "add", "path": "/metadata/labels/doorman~1do", "value": "echo"}]);
    let mutator = doorman(&fixture, "late")
        .config(json!({"tag": "1", "patch": patch}))
        .hook(merge(
            mutating("stamp", CONFIG_MAPS, &["create"]),
            json!({"labelSelector": "doorman/do"}),
        ));
    let stamped = json!({"labelSelector": "doorman=1"});
    let checker = doorman(&fixture, "early")
        .hook(merge(
            validating("edits", CONFIG_MAPS, &["update"]),
            stamped,
        ))
        .hook(validating("deletes", CONFIG_MAPS, &["delete"]));

    let report = diff(&fixture, &[&checker, &mutator], &["-o=json"]).await;
    let report = report.json();
    assert_eq!(report["tried"], 1, "{report:#}");
    let request: Value = serde_json::from_str(text(&report["refusals"][0]["message"])).unwrap();
    assert_eq!(request["operation"], "update");
    assert_eq!(request["dryRun"], true);
    assert_ne!(request["user"]["username"], "");
    assert_eq!(request["object"]["metadata"]["labels"]["doorman"], "1");
    let old_labels = &request["oldObject"]["metadata"]["labels"];
    assert_eq!(*old_labels, json!({"doorman/do": "patch"}));
    assert_eq!(report["differences"][0]["hooks"][0]["admission"], "stamp");
    assert_eq!(report["warnings"][0]["message"], "tag 1");
    assert_eq!(report["untried"][0]["admission"], "deletes");
}

#[tokio::test]
async fn a_hook_reads_its_cache_sees_no_secret_and_is_reported_if_it_fails() {
    let fixture = Fixture::shared().await;
    fixture.maps.create("lookup", data("found", "here")).await;
    let secrets = fixture.api(SECRETS);
    let values = json!({
        "metadata": {"annotations": {"copy": "sesame"}},
        "stringData": {"password": "sesame"},
    });
    for order in ["echo", "error", "patch", "read"] {
        secrets
            .create(order, merge(told(order), values.clone()))
            .await;
    }
    let patch = json!([{"op": "add", "path": "/data", "value": {"extra": "c2VzYW1l"}}]);
    let plugin = doorman(&fixture, "door")
        .config(json!({"patch": patch}))
        .caches(CONFIG_MAPS, None)
        .hook(mutating("stamp", SECRETS, &["create"]));

    let printed = diff(&fixture, &[&plugin], &[]).await;
    let parts = [
        "# change secrets patch (hook stamp of door, on create)",
        "\n+  extra: ",
        "\n   password: ",
        r#""hiddenKeys":["password"]"#,
        r#""found":"here""#,
        "# failed: door on secrets error (hook stamp): told to fail",
    ];
    assert_contains(&printed.stdout, &parts);
    assert_eq!(printed.code, 2);
    let json = diff(&fixture, &[&plugin], &["-o=json"]).await;
    assert_eq!(json.json()["failures"][0]["admission"], "stamp");
    let all = [printed.stdout, printed.stderr, json.stdout, json.stderr].concat();
    assert!(
        !all.contains("sesame") && !all.contains("c2VzYW1l"),
        "{all}"
    );
}

#[tokio::test]
async fn hooks_are_asked_only_in_the_namespaces_that_they_serve() {
    let fixture = Fixture::shared().await;
    let cluster = &fixture.cluster;
    let listed = fixture.namespace.as_str();
    let selected = cluster.namespace().await;
    let other = cluster.namespace().await;
    let namespaces = cluster.global(NAMESPACES);
    namespaces.patch(&selected, labelled("guard", listed)).await;
    let unwelcome = merge(told("deny"), labelled("case", listed));
    for namespace in [listed, &selected, &other, "kube-system"] {
        let maps = cluster.api(CONFIG_MAPS, namespace);
        maps.create(listed, unwelcome.clone()).await;
    }
    let plugin = doorman(&fixture, "door").hook(selecting(listed, on_create("check", CONFIG_MAPS)));
    let refused_in = async |spec: Value, arguments: &[&str], expected: &[&str]| {
        let plugin = plugin.clone().spec(spec);
        let printed = diff(&fixture, &[&plugin], &[arguments, &["-o=json"]].concat()).await;
        let report = printed.json();
        let refusals = report["refusals"].as_array().unwrap().iter();
        let mut found = Vec::from_iter(refusals.map(|refusal| text(&refusal["object"])));
        found.sort_unstable();
        let named = |namespace: &&str| match *namespace == listed {
            true => format!("configmaps {listed}"),
            false => format!("configmaps {namespace}/{listed}"),
        };
        let mut expected = Vec::from_iter(expected.iter().map(named));
        expected.sort_unstable();
        assert_eq!(found, expected);
    };

    let selector = json!({"namespaceSelector": format!("guard={listed}")});
    refused_in(selector, &[], &[listed, &selected]).await;
    let everywhere = json!({"namespaces": []});
    refused_in(everywhere, &["-n", &other], &[listed, &selected]).await;
    let system = json!({"namespaces": ["kube-system"]});
    refused_in(system, &[], &["kube-system"]).await;
}

#[tokio::test]
async fn a_conversion_is_tried_both_ways_and_no_controller_gets_relabelled_objects() {
    let fixture = Fixture::private().await;
    let converter = doorman(&fixture, "door").converts(BOATS);
    let printed = diff(&fixture, &[&converter], &[]).await;
    let absent = "not tried: conversion boats.example.com of door: the CRD is not installed";
    assert_eq!(printed.headings(), [absent], "{}", printed.stderr);

    // The doorman knows no length in v1, and takes one for the size on its way back.
    let mut crd = two_versions(BOATS);
    let spec = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties";
    crd.pointer_mut(spec).unwrap()["length"] = json!({"type": "integer"});
    // It passes a name on, and only v1 declares one.
    crd.pointer_mut(spec).unwrap()["name"] = json!({"type": "string"});
    fixture.cluster.install_crd(&crd).await;
    let boats = fixture.api(BOATS);
    let sized = json!({"spec": {"size": 3}});
    boats.create("sound", sized.clone()).await;
    assert_eq!(diff(&fixture, &[&converter], &[]).await.code, 0);

    boats
        .create("named", json!({"spec": {"name": "Gull"}}))
        .await;
    let printed = diff(&fixture, &[&converter], &[]).await;
    assert_contains(&printed.stdout, &["lose fields", "\n-  name: Gull\n"]);
    boats.delete("named").await;

    let leaky = json!({"spec": {"size": 3, "length": 9}});
    boats.create("leaky", leaky).await;
    let printed = diff(&fixture, &[&converter], &[]).await;
    let loss =
        "lose fields of boats.example.com leaky (converted by door to example.com/v2 and back)";
    assert_eq!(printed.headings(), [loss]);
    assert_contains(&printed.stdout, &["\n-  length: 9\n"]);
    assert_eq!(printed.code, 1);

    boats.create("wreck", merge(told("error"), sized)).await;
    let in_v2 = converter.clone().reconciles(BOATS_V2);
    let printed = diff(&fixture, &[&in_v2], &[]).await;
    let parts = [
        "wreck (conversion boats.example.com): from example.com/v1 to example.com/v2: told to fail",
        "the CRD stores example.com/v1 and has no conversion webhook yet",
    ];
    assert_contains(&printed.stdout, &parts);
    assert_contains(&printed.stderr, &["0 reconciled"]);
    assert_eq!(printed.code, 2);

    let in_v1 = converter.reconciles(BOATS);
    let printed = diff(&fixture, &[&in_v1], &[]).await;
    assert_contains(&printed.stderr, &["3 reconciled"]);
    let crd = fixture.cluster.global(CRDS).get(BOATS_CRD).await.unwrap();
    assert_eq!(crd["spec"]["conversion"]["strategy"], "None");

    // Once a host converts, a controller of any version can be tried.
    boats.delete("wreck").await;
    let _host = fixture.serve(&[]);
    let running = fixture.doorman("1").converts(BOATS);
    fixture.establish(&running).await;
    wait_until_converted(&fixture.api(BOATS_V2), "sound", 3).await;
    let printed = diff(&fixture, &[&in_v2], &[]).await;
    assert_contains(&printed.stderr, &["2 reconciled", "0 failed"]);
}
