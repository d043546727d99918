//! Holds the answers in tests/kube-cases to a real host and a real API server. The three fake hosts
//! are held to the same answers. With `UPDATE_KUBE_CASES=1`, it rewrites them.

#[path = "../../plugins/sdk/src/testing/kube/cases/transcript.rs"]
mod transcript;

use crate::support::kind::{CONFIG_MAPS, NAMESPACES, SECRETS};
use crate::support::probe::{Probe, Rig};
use crate::support::*;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use transcript::{Answers, Step, cases_in, crds_in, is_answer, namespace_of, steps_of};

/// The namespace of the probe's own objects.
const HOME: &str = "default";
const VERBS: [&str; 6] = ["get", "list", "create", "patch", "update", "delete"];

#[tokio::test]
async fn the_stored_answers_are_those_of_a_real_api_server() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("kube-cases");
    let rig = start(&folder).await;
    let mut differences = Vec::new();
    for case in cases_in(&folder) {
        let steps = steps_of(&case);
        let answers = play(&rig, namespace_of(&case), &steps).await;
        if std::env::var_os("UPDATE_KUBE_CASES").is_some() {
            rewrite(&case, &answers);
            continue;
        }
        for (step, answer) in steps.iter().zip(&answers) {
            if step.answer != *answer {
                differences.push(format!("{}:{}: {answer}", case.display(), step.line));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// The cases make cluster-scoped objects and list every kind, so they get a cluster of their own.
async fn start(folder: &Path) -> Rig {
    let cluster = Cluster::private().await;
    for group in ["givenToFakes", "keptFromFakes"] {
        for crd in crds_in(folder, group) {
            cluster.install_crd(&crd).await;
        }
    }
    let namespaces = cluster.global(NAMESPACES);
    namespaces.create("elsewhere", json!({})).await;

    let remote = Cluster::shared().await;
    remote.global(NAMESPACES).create("remote", json!({})).await;
    let view = ["config", "view", "--flatten", "--raw"];
    let kubeconfig = stdout_of(remote.kubectl().args(view));
    let secret = json!({"stringData": {"value": kubeconfig}});
    let secrets = cluster.api(SECRETS, HOME);
    secrets.create("kubeconfig", secret).await;

    let probe = probe(&subresources_in(folder));
    let host = Host::start(&cluster, &[&probe]).await;
    Rig::new(cluster, HOME.into(), probe, host)
}

/// Each status and scale that a case uses, as a rule names it.
fn subresources_in(folder: &Path) -> BTreeSet<String> {
    let steps = cases_in(folder)
        .into_iter()
        .flat_map(|case| steps_of(&case));
    let name = |step: Step| {
        let subresource = step.call["options"]["subresource"].as_str()?;
        let is_common = ["status", "scale"].contains(&subresource);
        is_common.then(|| format!("{}/{subresource}", text(&step.call["plural"])))
    };
    steps.filter_map(name).collect()
}

/// It may do anything, since the fake hosts check no grants, but it sees only part of a Secret.
fn probe(subresources: &BTreeSet<String>) -> Probe {
    let subresources = Vec::from_iter(subresources.iter().map(String::as_str));
    let rule = |resources: &[&str], verbs: &[&str]| json!({"apiGroups": ["*"], "resources": resources, "verbs": verbs});
    let finalizers = json!({"finalizers": ["example.com/a", "example.com/b", "example.com/c"]});
    let finalize = merge(rule(&["*"], &["finalize"]), finalizers);
    let writes = ["get", "patch", "update"];
    let core = json!({"apiGroups": [""]});
    let actions = ["pods/eviction", "serviceaccounts/token"];
    let signers = json!({"apiGroups": ["certificates.k8s.io"], "signers": ["example.com/cases"]});
    let approval = rule(&["certificatesigningrequests/approval"], &writes);
    let revealed = json!({"reveal": ["shown"], "revealAnnotations": ["shown"]});
    let clusters = json!({"clusters": [{
        "servers": ["https://127.0.0.1:*"],
        "kubeconfigs": [format!("{HOME}/kubeconfig")],
        "kube": [CONFIG_MAPS.rule(&VERBS), finalize],
    }]});
    Probe::new("probe", HOME)
        .spec(json!({"namespaces": [], "grants": clusters}))
        .describe(json!({"needs": clusters}))
        .watch(CONFIG_MAPS, json!({"metadataOnly": true}))
        .allow(rule(&["*"], &VERBS))
        .allow(finalize)
        .allow(rule(&subresources, &writes))
        .allow(merge(rule(&["pods/resize"], &writes), core.clone()))
        .allow(merge(rule(&actions, &["create"]), core))
        .allow(merge(approval, signers))
        .allow(merge(SECRETS.rule(&["get", "list"]), revealed))
}

/// Makes all the calls of a case in one reconcile.
async fn play(rig: &Rig, namespace: &str, steps: &[Step]) -> Vec<Value> {
    let namespaces = rig.cluster.global(NAMESPACES);
    namespaces.create(namespace, json!({})).await;
    let mut script = vec![
        json!({"outside": {"read": [HOME, "kubeconfig", "value"]}, "as": "kubeconfig"}),
        json!({"outside": {"fromBytes": "a value"}, "as": "value"}),
    ];
    let preparations = script.len();
    for step in steps {
        let mut call = step.call.as_object().unwrap().clone();
        call.retain(|field, _| field != "compare" && field != "refused");
        let name = call.remove("as");
        script.push(json!({"kube": call, "as": name}));
    }
    let replies = rig.set_script(namespace, &script).await;
    let lines = rig.host.log.wait_for_many(script.len(), &replies).await;

    let mut answers = Answers::default();
    let answer = |(step, line): (&Step, &Value)| {
        let reply: Value = serde_json::from_str(text(&line["message"])).unwrap();
        match reply.get("ok") {
            Some(value) => answers.to(&step.call, value),
            None => json!({"reason": reply["reason"]}),
        }
    };
    let lines = &lines[preparations..];
    steps.iter().zip(lines).map(answer).collect()
}

fn rewrite(case: &Path, answers: &[Value]) {
    let mut answers = answers.iter();
    let mut lines = Vec::new();
    for text in fs::read_to_string(case).unwrap().lines() {
        let line: Value = serde_json::from_str(text).unwrap();
        if !is_answer(&line) {
            lines.push(text.to_owned());
        }
        if line.get("function").is_some() {
            lines.push(answers.next().unwrap().to_string());
        }
    }
    fs::write(case, lines.join("\n") + "\n").unwrap();
}
