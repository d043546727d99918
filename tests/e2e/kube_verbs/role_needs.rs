//! Needs of the kinds that come from a kubebuilder project's role and webhook manifests.

use super::*;
use crate::resources::installation::event;
use crate::support::kind::EVENTS;
use crate::support::probe::{DRIVER, record_event};

fn with_role(probe: Probe) -> Probe {
    let revealing = json!({"reveal": true, "optional": true});
    probe
        .allow(core_rule("pods/finalizers", &["update"], json!({})))
        .allow(core_rule("pods/status", &["get"], json!({})))
        .allow(core_rule("events", &["create", "patch"], json!({})))
        .allow(SECRETS.rule(&["get", "list", "create"]))
        .need(merge(SECRETS.rule(&["get", "list"]), revealing))
}

#[tokio::test]
async fn they_work_under_the_printed_roles() {
    let rig = start(&[], with_role).await;
    let pod = running_pod(&rig.api(PODS), "web", json!({})).await;
    rig.api(SECRETS).create("a", data("key", "dmFsdWU=")).await;
    let pods = rig.calls(PODS);
    let secrets = rig.calls(SECRETS);
    let by = |name, suffix: &str| {
        secrets
            .create(name, json!({}))
            .options(json!({"managerSuffix": suffix}))
    };
    let [secret, ..] = rig
        .expect([
            (secrets.get("a"), OK),
            (pods.get("web").options(through("status")), OK),
            (pods.update("web", pod), DENIED),
            (record_event(json!({"reason": "Seen", "message": ""})), OK),
            (by("b", "My operator/&force=true"), OK),
            (by("c", "a\nb"), INVALID),
        ])
        .await;
    assert_eq!(secret["ok"]["hiddenKeys"], json!(["key"]));
    event(&rig.api(EVENTS), DRIVER, "Seen").await;
    let [too_long] = rig.run([by("d", &"x".repeat(115))]).await;
    assert_contains(text(&too_long["message"]), &["managerSuffix"]);
    rig.host.assert_nothing_was_forbidden();
}

#[test]
fn inspect_and_rbac_pass_them_on() {
    let probe = with_role(Probe::new("probe", "team"));
    let plugin = printed_plugin(
        &dist("test-guests/probe.wasm"),
        probe["spec"]["config"].clone(),
    );
    let granted = plugin["spec"]["grants"]["kube"].as_array().unwrap();
    let revealing = merge(SECRETS.rule(&["get", "list"]), json!({"reveal": true}));
    assert_eq!(granted.last(), Some(&revealing));

    let folder = Folder::with(&[&plugin]);
    let printed = stdout_of(oarlock("rbac").arg("-f").arg(folder.path()));
    let role: Value = serde_saphyr::from_str(&printed).unwrap();
    let rules = role["rules"].as_array().unwrap();
    assert!(
        rules.contains(&core_rule("pods/finalizers", &["update"], json!({}))),
        "{printed}"
    );
}

#[test]
fn the_printed_grant_of_a_hook_has_the_terms_of_its_need() {
    let hook = json!({
        "name": "check",
        "resources": [{"apiVersion": "v1", "plural": "pods"}],
        "operations": ["create", "update"],
    });
    let need = json!({
        "apiGroups": [""],
        "resources": ["pods"],
        "operations": ["create", "update"],
        "failurePolicy": "Ignore",
        "timeoutSeconds": 3,
    });
    let config = json!({"hooks": [hook], "needs": {"admission": [need]}});
    let plugin = printed_plugin(&dist("test-guests/doorman.wasm"), config);
    assert_eq!(plugin["spec"]["grants"]["admission"], json!([need]));
}
