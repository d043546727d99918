//! What the administrator's grants decide, and the roles that the host needs for them.

use super::rig::*;
use crate::resources::installation::{message, reason};
use crate::support::kind::{CONFIG_MAPS, SECRETS};
use crate::support::*;
use std::collections::BTreeSet;
use std::process::Command;

/// The failure policy and the timeout of the first entry.
async fn terms(fixture: &Fixture, kind: Kind) -> Value {
    let configuration = fixture.configuration(kind).await.unwrap_or_default();
    let entry = &configuration["webhooks"][0];
    json!([entry["failurePolicy"], entry["timeoutSeconds"]])
}

async fn wait_for_terms(fixture: &Fixture, kind: Kind, wanted: Value) {
    eventually(async || {
        let found = terms(fixture, kind).await;
        ensure(found == wanted, format!("{found} is not {wanted}"))
    })
    .await;
}

#[tokio::test]
async fn a_hook_is_registered_only_while_it_is_granted_and_on_the_terms_of_its_rule() {
    let fixture = Fixture::shared().await;
    let _host = fixture.serve(&[]);
    let doorman = fixture
        .doorman("1")
        .hook(validating("check", CONFIG_MAPS, &["create"]))
        .hook(mutating("change", CONFIG_MAPS, &["create"]));
    let may_check =
        json!({"apiGroups": [""], "resources": ["configmaps"], "operations": ["create"]});
    let lenient = json!({"mutating": true, "failurePolicy": "Ignore", "timeoutSeconds": 25});
    let may_change = merge(may_check.clone(), lenient);
    let on_updates = merge(may_change.clone(), json!({"operations": ["update"]}));

    let too_little: [&[&Value]; 3] = [&[], &[&may_check], &[&on_updates]];
    for rules in too_little {
        fixture.apply(&doorman.clone().granted(rules)).await;
        let status = fixture.becomes("MissingGrants").await;
        assert_contains(message(&status), &["admission", "configmaps"]);
        assert_eq!(fixture.configuration(VALIDATING).await, None);
        assert_eq!(fixture.configuration(MUTATING).await, None);
    }

    fixture
        .establish(&doorman.clone().granted(&[&may_change]))
        .await;
    for kind in [VALIDATING, MUTATING] {
        assert_eq!(terms(&fixture, kind).await, json!(["Ignore", 25]));
    }
    wait_until_asked(&fixture.maps, json!({})).await;

    fixture
        .apply(&doorman.clone().granted(&[&may_change, &may_check]))
        .await;
    wait_for_terms(&fixture, VALIDATING, json!(["Fail", 10])).await;
    assert_eq!(terms(&fixture, MUTATING).await, json!(["Ignore", 25]));

    fixture.apply(&doorman.granted(&[])).await;
    fixture.becomes("MissingGrants").await;
    fixture.wait_until_unregistered().await;
    wait_until_unasked(&fixture.maps).await;
}

#[tokio::test]
async fn the_rule_for_each_resource_says_what_a_failure_or_a_timeout_does_to_the_write() {
    let fixture = Fixture::shared().await;
    let host = fixture.serve(&[]);
    let secrets = fixture.api(SECRETS);
    let on_maps = validating("check", CONFIG_MAPS, &["create"]);
    let on_secrets = validating("check", SECRETS, &["create"]);
    let strict = grant_for(&on_maps);
    let impatient = json!({"failurePolicy": "Ignore", "timeoutSeconds": 1});
    let lenient = merge(grant_for(&on_secrets), impatient);
    let resources = json!([on_maps["resources"][0], on_secrets["resources"][0]]);
    // Nothing but a rule's timeout ends a hook that spins before the test gives up.
    let doorman = fixture
        .doorman("1")
        .hook(merge(on_maps, json!({"resources": resources})))
        .granted(&[&strict, &lenient])
        .spec(json!({"limits": {"cpuTime": "10m", "timeout": "10m"}}));
    fixture.establish(&doorman).await;
    wait_until_asked(&secrets, json!({})).await;

    let configuration = fixture.configuration(VALIDATING).await.unwrap();
    let entries = configuration["webhooks"].as_array().unwrap();
    let names = Vec::from_iter(entries.iter().map(|entry| text(&entry["name"])));
    let plugin = &fixture.name;
    assert_eq!(
        names,
        [
            format!("check.{plugin}.oarlock.dev"),
            format!("check.{plugin}.2.oarlock.dev")
        ]
    );

    for fault in ["trap", "error", "hog"] {
        assert_hook_failed(&fixture.maps.try_create(fault, told(fault)).await);
        secrets.create(fault, told(fault)).await;
    }
    let hog = fixture.maps.try_create("hog", told("hog")).await;
    assert_contains(hog.refusal(), &["memory"]);

    secrets.create("spin", told("spin")).await;
    let in_flight = "controller_runtime_webhook_requests_in_flight";
    wait_for_metric(&host, in_flight, &[], 0).await;
    let after = fixture.maps.try_create("after", json!({})).await;
    assert_eq!(tag_of(&after), Some("1"));
}

/// What `oarlock rbac` allows for a Plugin, each as `VERB RESOURCE NAME`.
fn printed_permissions(plugin: &Value) -> BTreeSet<String> {
    let folder = Folder::with(&[plugin]);
    let mut rbac = Command::new(dist("oarlock"));
    let printed = stdout_of(rbac.args(["rbac", "-f"]).arg(folder.path()));
    let objects: Vec<Value> = serde_saphyr::from_multiple(&printed).unwrap();
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let mut permissions = BTreeSet::new();
    for rule in objects.iter().flat_map(|object| items(&object["rules"])) {
        let names = Vec::from_iter(
            items(&rule["resourceNames"])
                .iter()
                .map(|name| text(name).to_owned()),
        );
        for resource in items(&rule["resources"]) {
            for verb in items(&rule["verbs"]) {
                permissions.insert([text(&verb), text(&resource), &names.join(",")].join(" "));
            }
        }
    }
    permissions
}

#[test]
fn the_printed_roles_reach_only_what_the_host_registers_and_only_by_name() {
    let on_configurations = |kind: Kind| {
        ["get", "list", "watch", "create", "patch", "delete"]
            .map(|verb| format!("{verb} {} door.plugins.oarlock.dev", kind.plural))
    };
    let checker = Doorman::new("door", "team", "1").hook(validating("check", SECRETS, &["create"]));
    let mut expected = BTreeSet::from(on_configurations(VALIDATING));
    assert_eq!(printed_permissions(&checker), expected);

    let all = checker
        .hook(mutating("change", SECRETS, &["create"]))
        .converts(BOATS);
    let on_the_crd = ["get", "list", "watch", "patch"]
        .map(|verb| format!("{verb} customresourcedefinitions {BOATS_CRD}"));
    expected.extend(on_configurations(MUTATING));
    expected.extend(on_the_crd);
    assert_eq!(printed_permissions(&all), expected);
}

/// Gives every service account what an installation needs for itself, whatever its Plugins.
async fn allow_hosting(fixture: &Fixture) {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    let id = &fixture.name;
    let rule = |group: &str, resource: &str, verbs: &[&str], names: &[&str]| {
        let rule = json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
        merge(rule, json!({"resourceNames": names}))
    };
    let leases =
        |verbs: &[&str], names: &[&str]| rule("coordination.k8s.io", "leases", verbs, names);
    let local = json!([
        rule(
            "",
            "configmaps",
            &["get", "list", "watch", "create", "delete"],
            &[]
        ),
        rule("", "secrets", &["get", "create"], &[]),
        rule(
            "",
            "secrets",
            &["update"],
            &[&format!("oarlock-webhook-ca-{id}")]
        ),
        leases(&["create"], &[]),
        leases(&["update"], &[id]),
        leases(
            &["get", "list", "watch", "patch"],
            &[&format!("{id}-webhooks")]
        ),
    ]);
    let global = json!([
        rule("oarlock.dev", "plugins", &["get", "list", "watch"], &[]),
        rule("oarlock.dev", "plugins/status", &["patch"], &[]),
        rule("events.k8s.io", "events", &["create", "patch"], &[]),
        rule("", "namespaces", &["list", "watch"], &[]),
        leases(&["get"], &[]),
    ]);
    let binding = |kind: &str| {
        let accounts = json!({"kind": "Group", "name": "system:serviceaccounts"});
        json!({"roleRef": {"kind": kind, "name": "host"}, "subjects": [accounts]})
    };
    let here = |name, plural| fixture.cluster.api(Kind::new(RBAC, name, plural), id);
    let everywhere = |name, plural| fixture.cluster.global(Kind::new(RBAC, name, plural));
    for (api, object) in [
        (here("Role", "roles"), json!({"rules": local})),
        (here("RoleBinding", "rolebindings"), binding("Role")),
        (
            everywhere("ClusterRole", "clusterroles"),
            json!({"rules": global}),
        ),
        (
            everywhere("ClusterRoleBinding", "clusterrolebindings"),
            binding("ClusterRole"),
        ),
    ] {
        api.create("host", object).await;
    }
}

#[tokio::test]
async fn the_printed_roles_are_enough_and_status_tells_of_a_plugin_that_has_none() {
    let fixture = Fixture::private().await;
    fixture.cluster.install_crd(&two_versions(BOATS)).await;
    fixture
        .api(BOATS)
        .create("skiff", json!({"spec": {"size": 4}}))
        .await;
    let doorman = fixture
        .checker("1")
        .hook(mutating("change", SECRETS, &["create"]))
        .converts(BOATS);
    allow_hosting(&fixture).await;
    let folder = Folder::with(&[&doorman]);
    let account = ServiceAccount::for_plugins(&fixture.cluster, &folder).await;
    let _host = fixture.replica("only", &account.kubeconfig, &[]);

    fixture.establish(&doorman).await;
    wait_until_asked(&fixture.maps, json!({})).await;
    wait_until_asked(&fixture.api(SECRETS), json!({})).await;
    wait_until_converted(&fixture.api(BOATS_V2), "skiff", 4).await;
    fixture.apply(&doorman.spec(json!({"suspend": true}))).await;
    fixture.wait_until_unregistered().await;
    assert_eq!(account.audit_log.forbidden_requests(), [""; 0]);

    let hook = validating("check", CONFIG_MAPS, &["create"]);
    let roleless = fixture.another("roleless").hook(hook);
    let is_forbidden = |status: &Value| reason(status) == "MissingRBAC";
    let status = fixture.add_until(&roleless, is_forbidden).await;
    assert_contains(message(&status), &[VALIDATING.plural]);
}

#[tokio::test]
async fn a_hook_on_a_kind_that_does_not_exist_is_reported() {
    let fixture = Fixture::shared().await;
    let _host = fixture.serve(&[]);
    let misplaced = Kind::new("v1", "Deployment", "deployments");
    let hook = validating("check", misplaced, &["create"]);
    fixture.apply(&fixture.doorman("1").hook(hook)).await;
    let status = fixture.becomes("MissingCRD").await;
    assert_contains(message(&status), &["deployments in v1"]);
}
