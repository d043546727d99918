//! What the nursery does, or is kept from doing, only as a plugin.

use super::garden::{Garden, NAMESPACE};
use crate::support::kind::{CONFIG_MAPS, SECRETS};
use crate::support::*;
use std::path::Path;

/// It grants what the module needs, but no `reveal`.
pub fn document(module: &Path) -> Value {
    let mut document = printed_plugin(module, json!({}));
    assert_eq!(document["spec"]["limits"]["cpuTime"], "30s");
    let grants = &mut document["spec"]["grants"];
    assert_eq!(grants["admission"][1]["timeoutSeconds"], 20, "{grants:#}");
    let rules = grants["kube"].as_array_mut().unwrap();
    rules.retain(|rule| rule["reveal"] != true);
    document
}

pub fn a_terminal_error_is_not_retried(host: &Host) {
    let failures = host
        .log
        .all(&line("reconcile failed").object(NAMESPACE, "weed"));
    assert!(!failures.is_empty());
    for failure in failures {
        assert_eq!(failure["permanent"], true, "{failure}");
    }
}

pub async fn random_values_differ_in_every_call(garden: &Garden) {
    let first = garden.chore("draw-1", "random").await;
    let second = garden.chore("draw-2", "random").await;
    let generators = first.as_object().unwrap();
    assert_eq!(generators.len(), 6);
    for (generator, drawn) in generators {
        assert_ne!(second[generator], *drawn, "{generator}");
    }
}

pub async fn most_of_the_snapshot_is_outside_the_memory_limit(
    garden: &Garden,
    host: &Host,
    document: &Value,
) {
    // The snapshot alone is larger.
    let limited = json!({"spec": {"limits": {"memory": "30Mi"}}});
    host.swap(&merge(document.clone(), limited)).await;
    garden.chore("limited", "random").await;
    host.swap(document).await;
}

pub async fn a_secret_is_read_only_with_reveal(garden: &Garden, host: &Host, document: &Value) {
    let given = json!({"stringData": {"word": "sesame"}});
    garden.api(SECRETS).create("given", given).await;
    let hidden = garden.chore("hidden", "secret").await;
    for read in ["read", "listed"] {
        let refusal = ["garden/given", "the keys word", "`reveal: true`"];
        assert_contains(text(&hidden[read]), &refusal);
    }
    assert_eq!(hidden["written"], r#""own" <nil>"#);

    let mut revealing = document.clone();
    let rule = merge(SECRETS.rule(&["get", "list"]), json!({"reveal": true}));
    let rules = revealing["spec"]["grants"]["kube"].as_array_mut().unwrap();
    rules.push(rule);
    host.folder.put(&revealing);
    let mut attempts = 0..;
    eventually(async || {
        let name = format!("shown-{}", attempts.next().unwrap());
        let shown = garden.chore(&name, "secret").await;
        let is_shown = shown["read"] == r#""sesame" <nil>"# && shown["listed"] == "<nil>";
        ensure(is_shown, shown.to_string())
    })
    .await;
    assert!(!host.log.mentions("sesame"));
}

pub async fn a_late_watch_fails_the_reconcile(garden: &Garden, host: &Host) {
    garden.start_chore("late", "late-watch").await;
    let failed = line("reconcile failed").object(NAMESPACE, "late");
    let failure = host.log.wait_for(&failed).await;
    assert_contains(
        text(&failure["error"]),
        &["v1.Service", "add it in the set-up"],
    );
    garden.api(CONFIG_MAPS).delete("late").await;
}

pub async fn protobuf_is_refused_by_name(garden: &Garden, host: &Host) {
    garden.start_chore("protobuf", "protobuf").await;
    let failed = line("reconcile failed").object(NAMESPACE, "protobuf");
    let failure = host.log.wait_for(&failed).await;
    assert_contains(text(&failure["error"]), &["cannot use protobuf", "as JSON"]);
    garden.api(CONFIG_MAPS).delete("protobuf").await;
}

pub async fn a_panic_has_its_stack_and_is_replayed(garden: &Garden, host: &Host) {
    garden.start_chore("unknown", "unknown").await;
    let about = |message: &str| line(message).object(NAMESPACE, "unknown");
    let trace = [
        "panic: assignment to entry in nil map",
        "(*ChoreReconciler).Reconcile",
        "internal/controller/chore.go:",
    ];
    let failure = host.log.wait_for(&about("reconcile failed")).await;
    assert_contains(text(&failure["error"]), &trace);
    let recorded = host.log.wait_for(&about("reconcile recorded")).await;
    garden.api(CONFIG_MAPS).delete("unknown").await;

    let replayed = stdout_of(oarlock("replay").arg(text(&recorded["path"])));
    assert_contains(&replayed, &trace);
    assert_contains(&replayed, &["is identical"]);
}

pub async fn diff_finds_only_what_has_drifted(garden: &Garden, host: &Host, document: &Value) {
    // The host goes on converting.
    let log = host.log.after_now();
    host.folder
        .put(&merge(document.clone(), json!({"spec": {"suspend": true}})));
    log.wait_for(&Line::default().containing("message", "suspended"))
        .await;
    garden
        .api(CONFIG_MAPS)
        .patch("oak-tag", data("species", "elm"))
        .await;

    let folder = Folder::with(&[document]);
    let mut diff = oarlock("diff");
    diff.arg("-f")
        .arg(folder.path())
        .args(["--controller", "plant"]);
    let output = diff
        .arg("--kubeconfig")
        .arg(garden.cluster.kubeconfig())
        .output()
        .unwrap();
    let [printed, said] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert_contains(
        &format!("{printed}{said}"),
        &["oak-tag", "species: elm", "species: oak"],
    );
    assert!(!printed.contains("ivy"), "{printed}");
    let tag = garden.api(CONFIG_MAPS).get("oak-tag").await.unwrap();
    assert_eq!(tag["data"]["species"], "elm");
}
