//! Accounts and tenants, as steps for a release that runs configmap-publisher in one namespace.

use super::release::Release;
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::{self, Calls, Probe};
use crate::support::*;

const LEASES: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases");
const TENANT_PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "TenantPlugin", "tenantplugins");
const POLICIES: Kind = Kind::new("oarlock.dev/v1alpha1", "TenantPolicy", "tenantpolicies");
const HOUR_MS: u64 = 3_600_000;

/// A probe that runs these steps when it starts, and needs this rule.
fn running_once(namespace: &str, rule: Value, steps: Value) -> Value {
    let probe = Probe::new("probe", namespace).without_primary();
    let probe = probe.timer("once", HOUR_MS, steps);
    let rules = json!({"kube": [rule]});
    let probe = probe.describe(json!({"needs": rules}));
    Value::clone(&probe.spec(json!({"grants": rules})))
}

pub async fn the_account_and_not_the_host_decides(release: &Release, served: &str) {
    let cluster = &release.cluster;
    let host = account_user(&release.name, &release.name);
    for verb in ["get", "create", "patch", "update", "delete"] {
        let access = Access::to(verb, CONFIG_MAPS, served);
        assert!(!cluster.allows(&host, access).await, "{verb}");
    }

    // The host may read any Lease, and the shipped plugin's account none.
    assert!(
        cluster
            .allows(&host, Access::to("get", LEASES, served))
            .await
    );
    let all = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "create", "patch"]});
    let steps = json!([
        Calls::new(CONFIG_MAPS, Some(served)).apply("within", json!({})),
        Calls::new(LEASES, Some(served)).get("beyond"),
    ]);
    let shipped = release.plugins.get("configmap-publisher").await.unwrap();
    let account = &shipped["spec"]["serviceAccount"];
    let mut plugin = running_once(served, all, steps);
    plugin["metadata"] = json!({"labels": {"release": release.name}});
    plugin["spec"]["serviceAccount"] = account.clone();
    let module = release.store_module("probe", "test-guests/probe.wasm");
    plugin["spec"]["module"] = module.await;
    release.plugins.create("wide-open", plugin).await;

    let maps = cluster.api(CONFIG_MAPS, served);
    maps.wait_for("within", |_| true).await;
    let user = account_user(&release.name, text(&account["name"]));
    let leader = release.leader().await;
    eventually(async || {
        let log = stdout_of(release.kubectl().args(["logs", &leader]));
        let is_refusal = |line: &str| line.contains(&user) && line.contains("cannot get resource");
        ensure(log.lines().any(is_refusal), log.clone())
    })
    .await;
    release.plugins.delete("wide-open").await;
}

pub async fn a_namespaces_administrator_deploys_and_upgrades(release: &Release) {
    let cluster = &release.cluster;
    let namespace = cluster.namespace().await;
    let mut bind = cluster.kubectl();
    bind.args(["create", "rolebinding", "tenant", "-n", &namespace]);
    stdout_of(bind.args(["--clusterrole=admin", "--user=tenant"]));
    let creating = Access::to("create", TENANT_PLUGINS, &namespace);
    cluster.wait_until_it_allows("tenant", creating).await;

    let write_build =
        Calls::new(CONFIG_MAPS, Some(&namespace)).apply("result", data("by", "$/build"));
    let rule = CONFIG_MAPS.rule(&["create", "patch"]);
    let config = &running_once(&namespace, rule, json!([write_build]))["spec"]["config"];
    let config = release.folder.write("config.json", config.to_string());
    let deploy = |build: char| {
        let mut manifests = oarlock("manifests");
        manifests.arg(release.folder.write("probe.wasm", probe::module(build)));
        manifests.arg("--config").arg(&config);
        manifests.args(["--tenant", &namespace]);
        manifests.args(["--installation", &release.name, "-n", &release.name]);
        let file = release
            .folder
            .write("tenant.yaml", stdout_of(&mut manifests));
        let mut apply = cluster.kubectl();
        stdout_of(apply.args(["apply", "--as=tenant", "-f"]).arg(file));
    };
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    let plugins = cluster.api(TENANT_PLUGINS, &namespace);

    deploy('1');
    let spec = json!({"namespaces": [namespace], "maxPlugins": 1, "modules": {"configMaps": true}});
    let policy = merge(labelled("release", &release.name), json!({"spec": spec}));
    assert_eq!(maps.get("result").await, None);
    cluster.global(POLICIES).create(&namespace, policy).await;
    let is_by = |build: &'static str| move |map: &Value| map["data"]["by"] == build;
    maps.wait_for("result", is_by("probe-build-1")).await;
    let is_kept = |plugin: &Value| condition(&plugin["status"], "ModuleKept")["status"] == "True";
    plugins.wait_for("probe", is_kept).await;

    deploy('2');
    maps.wait_for("result", is_by("probe-build-2")).await;
    let is_ready = |plugin: &Value| {
        plugin["status"]["observedGeneration"] == 2
            && condition(&plugin["status"], "Ready")["status"] == "True"
    };
    let status = plugins.wait_for("probe", is_ready).await["status"].take();
    assert_eq!(status["tenantPolicy"], namespace);
    plugins.delete("probe").await;
    cluster.global(POLICIES).delete(&namespace).await;
}
