//! What the chart gives tenants, and what they can then apply.

use super::aggregator::Fixture;
use super::*;
use crate::support::kind::{CONFIG_MAPS, SECRETS};

const HOST: &str = "system:serviceaccount:oarlock:oarlock";
const TENANT_PLUGINS: Kind = Kind::new("oarlock.dev/v1alpha1", "TenantPlugin", "tenantplugins");
const POLICIES: Kind = Kind::new("oarlock.dev/v1alpha1", "TenantPolicy", "tenantpolicies");
const VERBS: [&str; 7] = [
    "get", "list", "watch", "create", "update", "patch", "delete",
];

#[test]
fn the_switches_decide_the_flag_and_the_roles() {
    let mentions = |tenants: Value| {
        let rendering = json!(render(json!({"tenants": tenants})).unwrap()).to_string();
        ["--tenants", "tenantplugins", "webhookconfigurations"].map(|word| rendering.contains(word))
    };
    assert_eq!(mentions(json!({})), [true, true, false]);
    assert_eq!(mentions(json!({"webhooks": true})), [true; 3]);
    assert_eq!(mentions(json!({"enabled": false})), [false; 3]);
}

/// It asks for every verb on each resource of which `admin` holds any, and for some beyond.
fn greedy_plugin(namespace: &str, held: &BTreeSet<Access>) -> Value {
    let mut kinds = BTreeSet::from_iter(held.iter().map(|access| (access.group, access.resource)));
    kinds.retain(|(group, resource)| {
        let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let can_be_granted = ["", "status", "scale", "eviction", "token"].contains(&subresource);
        let is_defunct = *group == "extensions" || plural == "bindings";
        let is_added = *group == "oarlock.dev" || plural.starts_with("test-");
        can_be_granted && !is_defunct && !is_added && plural != "namespaces"
    });
    kinds.extend([
        ("", "nodes"),
        ("", "*"),
        ("*", "pods"),
        ("apps", "deployments/finalizers"),
        ("scheduling.k8s.io", "priorityclasses"),
    ]);
    let rule =
        |(group, resource)| json!({"apiGroups": [group], "resources": [resource], "verbs": VERBS});
    let hook = json!({"apiGroups": [""], "resources": ["pods"], "operations": ["create"]});
    json!({
        "apiVersion": TENANT_PLUGINS.api_version,
        "kind": TENANT_PLUGINS.name,
        "metadata": {"name": "greedy", "namespace": namespace},
        "spec": {
            "module": {"oci": {"ref": "registry.example/greedy:1", "pullSecret": "login"}},
            "serviceAccount": {"name": "greedy"},
            "grants": {"kube": Vec::from_iter(kinds.into_iter().map(rule)), "admission": [hook]},
        },
    })
}

/// The objects, and the warnings.
fn rbac(plugin: &Value) -> (String, String) {
    let folder = Folder::with(&[plugin]);
    let output = oarlock("rbac")
        .args(["-n", "oarlock", "-f"])
        .arg(folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (text(output.stdout), text(output.stderr))
}

#[tokio::test]
async fn a_namespaces_administrator_can_apply_all_that_is_printed_and_write_no_status() {
    let fixture = Fixture::start().await;
    let cluster = &fixture.cluster;
    let namespace = cluster.namespace().await;
    let policies = json!({"teams": {"namespaces": [namespace], "maxPlugins": 1}});
    let values = json!({"selector": "shard=a", "tenants": {"policies": policies}});
    install(cluster, "oarlock", values);
    let policy = cluster.global(POLICIES).get("teams").await.unwrap();
    assert_eq!(policy["metadata"]["labels"]["shard"], "a");
    fixture.settle().await;

    // Each user is named after its role.
    for (user, may_write) in [("view", false), ("edit", true), ("admin", true)] {
        let mut bind = cluster.kubectl();
        bind.args(["create", "rolebinding", user, "-n", &namespace]);
        stdout_of(bind.args(["--clusterrole", user, "--user", user]));
        let to = |verb| Access::to(verb, TENANT_PLUGINS, &namespace);
        cluster.wait_until_it_allows(user, to("watch")).await;
        assert_eq!(cluster.allows(user, to("create")).await, may_write);
        for verb in ["patch", "update"] {
            let resource = "tenantplugins/status";
            assert!(
                !cluster
                    .allows(
                        user,
                        Access {
                            resource,
                            ..to(verb)
                        }
                    )
                    .await
            );
        }
        let policies = Access::to("create", POLICIES, "");
        assert!(!cluster.allows(user, policies).await);
    }

    let mut admin = fixture.roles.get("admin").await.unwrap();
    admin["metadata"]["namespace"] = json!(namespace);
    let held = Access::in_role(&admin);
    let plugin = greedy_plugin(&namespace, &held);
    let (printed, warnings) = rbac(&plugin);
    let left_out = [
        "nodes",
        "`*`",
        "deployments.apps/status",
        "tenants.webhooks",
    ];
    assert_contains(&warnings, &left_out);
    let objects = documents(&printed);
    for object in &objects {
        assert_eq!(object["metadata"]["namespace"], namespace, "{object}");
    }
    let folder = Folder::with(&[&plugin]);
    folder.write("roles.yaml", printed);
    let mut apply = cluster.kubectl();
    stdout_of(apply.args(["apply", "--as=admin", "-f"]).arg(folder.path()));

    // Nothing is left out that the administrator could have given.
    let mut unconfined = merge(plugin, json!({"kind": "Plugin"}));
    unconfined["spec"]["serviceAccount"].take();
    let mut needed = documents(&rbac(&unconfined).0).remove(0);
    needed["metadata"]["namespace"] = json!(namespace);
    let given = Access::in_role(of_kind(&objects, "Role")[0]);
    assert_eq!(given, &Access::in_role(&needed) & &held);

    let pulling = Access::to("get", SECRETS, &namespace);
    let name = "login";
    cluster
        .wait_until_it_allows(HOST, Access { name, ..pulling })
        .await;
    assert!(!cluster.allows(HOST, pulling).await);
    let writing = Access::to("patch", CONFIG_MAPS, &namespace);
    assert!(!cluster.allows(HOST, writing).await);
}
