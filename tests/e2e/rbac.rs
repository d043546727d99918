//! What `oarlock rbac` prints. The shipped controllers' own tests all run under such roles.

use crate::support::kind::{CONFIG_MAPS, NAMESPACES, SECRETS};
use crate::support::probe::{Probe, Rig};
use crate::support::*;
use std::collections::BTreeSet;
use std::process::Command;

const BOATS: Kind = Kind::new("example.com/v1", "Boat", "boats");
const LAKES: Kind = Kind::new("example.com/v1", "Lake", "lakes");

fn rbac(kinds: &[Kind], flags: &[&str]) -> std::process::Output {
    let rules = Vec::from_iter(kinds.iter().map(|kind| kind.rule(&["get"])));
    let folder = Folder::with(&[&plugin(
        "a",
        "a.wasm",
        json!({"namespaces": ["team"], "grants": {"kube": rules}}),
    )]);
    Command::new(dist("oarlock"))
        .arg("rbac")
        .arg("-f")
        .arg(folder.path())
        .args(flags)
        .output()
        .unwrap()
}

fn printed(kinds: &[Kind], flags: &[&str]) -> Vec<Value> {
    let output = rbac(kinds, flags);
    assert!(output.status.success(), "{output:?}");
    serde_saphyr::from_multiple(std::str::from_utf8(&output.stdout).unwrap()).unwrap()
}

fn kinds_of(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| text(&object["kind"])).collect()
}

fn account(name: &str, namespace: &str) -> Value {
    json!([{"kind": "ServiceAccount", "name": name, "namespace": namespace}])
}

#[test]
fn a_cluster_role_aggregates_to_the_installation_and_a_role_is_bound_to_its_service_account() {
    for (flags, installation) in [(&[][..], "oarlock"), (&["--installation", "blue"], "blue")] {
        let objects = printed(&[NAMESPACES, CONFIG_MAPS], flags);
        assert_eq!(kinds_of(&objects), ["ClusterRole", "Role", "RoleBinding"]);
        let labels = json!({"oarlock.dev/aggregate-to": installation});
        assert_eq!(
            objects[0]["metadata"],
            json!({"name": format!("{installation}-plugin-a"), "labels": labels})
        );
        assert_eq!(
            objects[2]["subjects"],
            account(installation, "oarlock-system")
        );
    }
}

#[test]
fn without_the_chart_a_cluster_role_is_bound_and_aggregates_to_nothing() {
    let objects = printed(
        &[NAMESPACES],
        &["--bind", "--service-account", "host", "-n", "ops"],
    );
    assert_eq!(kinds_of(&objects), ["ClusterRole", "ClusterRoleBinding"]);
    assert_eq!(objects[0]["metadata"], json!({"name": "oarlock-plugin-a"}));
    assert_eq!(objects[1]["subjects"], account("host", "ops"));
}

#[test]
fn a_confined_plugin_with_only_hooks_gets_a_cluster_role_for_its_own_configuration() {
    let rule = json!({"apiGroups": [""], "resources": ["pods"], "operations": ["create"]});
    let spec = json!({"namespaces": ["team"], "grants": {"admission": [rule]}});
    let folder = Folder::with(&[&plugin("a", "a.wasm", spec)]);
    let mut command = Command::new(dist("oarlock"));
    let output = stdout_of(command.args(["rbac", "-f"]).arg(folder.path()));
    assert_contains(
        &output,
        &["#   validatingwebhookconfigurations: any content"],
    );
    let objects: Vec<Value> = serde_saphyr::from_multiple(&output).unwrap();
    assert_eq!(kinds_of(&objects), ["ClusterRole"]);
    let [rule] = &objects[0]["rules"].as_array().unwrap()[..] else {
        panic!("{output}")
    };
    assert_eq!(rule["resourceNames"], json!(["a.plugins.oarlock.dev"]));
}

/// Each object as its kind, namespace and name, with its subject or its verbs.
fn outline(object: &Value) -> String {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    let mut words = vec![text(&object["kind"]), namespace, name_of(object)];
    words.extend(object["subjects"][0]["name"].as_str());
    words.extend(BTreeSet::from_iter(
        Access::in_role(object).iter().map(|access| access.verb),
    ));
    words.retain(|word| !word.is_empty());
    words.join(" ")
}

fn printed_for(accounts: &[(&str, &str)], flags: &[&str]) -> Vec<String> {
    let folder = Folder::with(&[]);
    let rules = [
        CONFIG_MAPS.rule(&["watch", "patch"]),
        NAMESPACES.rule(&["get"]),
    ];
    for ((namespace, name), plugin_name) in accounts.iter().zip(["a", "b"]) {
        let spec = json!({
            "namespaces": ["team"],
            "serviceAccount": {"namespace": namespace, "name": name},
            "grants": {"kube": rules},
        });
        folder.put(&plugin(plugin_name, "a.wasm", spec));
    }
    let output = stdout_of(oarlock("rbac").arg("-f").arg(folder.path()).args(flags));
    let objects: Vec<Value> = serde_saphyr::from_multiple(&output).unwrap();
    objects.iter().map(outline).collect()
}

#[test]
fn an_account_gets_the_roles_and_the_hosts_are_narrowed_to_its_watches() {
    let expected = [
        "ServiceAccount ops rower",
        "ClusterRole oarlock:plugin:a:account get",
        "ClusterRoleBinding oarlock:plugin:a:account rower",
        "Role default oarlock:plugin:a:account create patch",
        "RoleBinding default oarlock:plugin:a:account rower",
        "Role team oarlock:plugin:a:account create get list patch watch",
        "RoleBinding team oarlock:plugin:a:account rower",
        "Role ops oarlock:plugin:a:impersonate get impersonate",
        "RoleBinding ops oarlock:plugin:a:impersonate oarlock",
        "Role team oarlock-plugin-a list watch",
        "RoleBinding team oarlock-plugin-a oarlock",
        "ClusterRole oarlock-plugin-a",
    ];
    assert_eq!(printed_for(&[("ops", "rower")], &[]), expected);
}

#[test]
fn an_account_is_printed_once_and_never_one_that_is_anothers() {
    let count = |accounts: &[(&str, &str)], flags: &[&str]| {
        let objects = printed_for(accounts, flags).into_iter();
        objects
            .filter(|object| object.starts_with("ServiceAccount"))
            .count()
    };
    assert_eq!(count(&[("ops", "rower"); 2], &[]), 1);
    assert_eq!(count(&[("ops", "rower"), ("team", "rower")], &[]), 2);
    assert_eq!(count(&[("ops", "rower")], &["--skip-account"]), 0);
    assert_eq!(
        count(&[("team", "default"), ("oarlock-system", "oarlock")], &[]),
        0
    );
    assert_eq!(count(&[("oarlock-system", "oarlock-shipped-a")], &[]), 0);
}

#[test]
fn an_installation_that_cannot_be_a_label_is_refused() {
    let output = rbac(&[NAMESPACES], &["--installation", "Blue Team"]);
    assert!(!output.status.success());
    assert_contains(
        &String::from_utf8_lossy(&output.stderr),
        &["--installation", "lower-case"],
    );
}

#[test]
fn a_crd_among_the_inputs_confines_its_kind_to_the_served_namespaces() {
    let crd = |kind: Kind, scope| {
        let spec = json!({"group": kind.group(), "names": {"plural": kind.plural}, "scope": scope});
        json!({"kind": "CustomResourceDefinition", "spec": spec})
    };
    let folder = Folder::with(&[]);
    let crds = [crd(BOATS, "Namespaced"), crd(LAKES, "Cluster")].map(|crd| crd.to_string());
    let yaml = crds.join("\n---\n");
    let utf16 = format!("\u{feff}{yaml}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let [boats, lakes] = [BOATS, LAKES].map(|kind| kind.rule(&["get"]));

    assert_eq!(
        printed(&[BOATS, LAKES], &[])[0]["rules"],
        json!([boats, lakes])
    );
    for saved in [yaml.into_bytes(), crds.concat().into_bytes(), utf16] {
        let objects = printed(
            &[BOATS, LAKES],
            &["-f", folder.write("crds.yaml", saved).to_str().unwrap()],
        );
        assert_eq!(
            [&objects[0]["rules"], &objects[1]["rules"]],
            [&json!([lakes]), &json!([boats])]
        );
        assert_eq!(objects[1]["metadata"]["namespace"], "team");
    }
}

#[tokio::test]
async fn configmap_publisher_needs_no_more_than_its_roles_and_the_host_has_no_others() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let shipped = std::fs::read_to_string(dist("plugins/configmap-publisher.yaml")).unwrap();
    let spec = json!({
        "namespaces": [namespace],
        "module": {"file": dist("plugins/configmap-publisher.wasm")},
    });
    let publisher = merge(
        serde_saphyr::from_str(&shipped).unwrap(),
        json!({"spec": spec}),
    );
    let host = Host::start_with_roles(&cluster, &[&publisher]).await;
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello")
        .await;
    maps.patch("greeting", json!({"data": {"message": "edited"}}))
        .await;
    maps.wait_for("greeting", |map| map["data"]["message"] == "hello")
        .await;
    host.assert_nothing_was_forbidden();

    host.folder.put(&Probe::new("roleless", &namespace));
    eventually(async || ensure(host.log.mentions("forbidden"), "no refusal")).await;
    assert!(!host.forbidden_requests().is_empty());
}

/// The host withholds the text of an error about a Secret, so its log does not show this refusal.
#[tokio::test]
#[should_panic(expected = "/secrets")]
async fn the_tests_notice_a_forbidden_write_of_a_secret() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let probe = Probe::new("probe", &namespace);
    let host = Host::start_with_roles(&cluster, &[&probe]).await;
    host.swap(&probe.clone().allow(SECRETS.rule(&["create"])))
        .await;

    let rig = Rig::new(cluster, namespace, probe, host);
    let secrets = rig.calls(SECRETS);
    rig.run([secrets.create("login", json!({}))]).await;
    assert!(!rig.host.log.mentions("forbidden"));
    eventually(async || ensure(!rig.host.forbidden_requests().is_empty(), "no refusal")).await;
    rig.host.assert_nothing_was_forbidden();
}
