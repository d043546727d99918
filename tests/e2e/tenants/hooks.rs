//! A tenant's admission hooks.

use super::*;
use crate::support::kind::{CONFIG_MAPS, NAMESPACES};
use crate::webhooks::rig::{Doorman, VALIDATING, denial, told, validating, wait_until_asked};

const SERVE: [&str; 1] = ["--webhook-bind-address=127.0.0.1:0"];

#[tokio::test]
async fn hooks_are_asked_only_about_the_namespace_and_go_with_the_policy() {
    let admission =
        json!([{"apiGroups": ["*"], "resources": ["*"], "operations": ["create", "update"]}]);
    let policy = json!({"modules": {"files": [Doorman::MODULE]}, "admission": admission});
    let estate = Estate::start(policy, &SERVE).await;
    let module = std::fs::read(dist("test-guests/doorman.wasm")).unwrap();
    estate.modules.write(Doorman::MODULE, module);
    let tenant = estate.tenant().await;
    let namespace = &tenant.namespace;
    let doorman = Doorman::new("gate", namespace, "1")
        .hook(validating("maps", CONFIG_MAPS, &["create"]))
        .hook(validating("namespaces", NAMESPACES, &["create", "update"]));

    let status = tenant.establish(&doorman).await;
    assert!(
        !status["webhooks"].to_string().contains("kube-system"),
        "{status:#}"
    );
    wait_until_asked(&tenant.maps, json!({})).await;
    assert_eq!(
        denial(&tenant.maps.dry_run("knock", told("deny")).await),
        "refused by 1"
    );
    let abroad = estate
        .cluster
        .api(CONFIG_MAPS, &estate.cluster.namespace().await);
    abroad.dry_run("knock", told("deny")).await.object();
    let namespaces = estate.cluster.global(NAMESPACES);
    namespaces.try_patch(namespace, told("deny")).await.object();

    let configurations = estate.cluster.global(VALIDATING);
    let name = format!("gate.{namespace}.plugins.oarlock.dev");
    estate.select(namespace, false).await;
    configurations.wait_until_gone(&name).await;
    estate.select(namespace, true).await;
    configurations.wait_for(&name, |_| true).await;
    tenant.plugins.delete("gate").await;
    configurations.wait_until_gone(&name).await;
}
