//! `--account` and `--tenant`.

use super::{documents, outcome};
use crate::support::*;

fn manifests(flags: &[&str]) -> (bool, String, String) {
    let module = dist("test-guests/boatyard.wasm");
    outcome(oarlock("manifests").arg(module).args(flags))
}

#[test]
fn a_tenants_objects_are_all_in_its_namespace_and_its_document_is_kept() {
    let (is_success, stdout, stderr) = manifests(&["--tenant", "0123"]);
    assert!(is_success, "{stderr}");
    assert_contains(&stderr, &["The CRD boats.boatyard.test is left out"]);
    let objects = documents(&stdout);
    for object in &objects {
        assert_eq!(
            object["metadata"]["namespace"], "0123",
            "{}",
            object["kind"]
        );
    }
    let plugin = objects.last().unwrap();
    assert_eq!(plugin["kind"], "TenantPlugin");
    let account = json!({"name": "boatyard-plugin"});
    assert_eq!(plugin["spec"]["serviceAccount"], account);
    assert_eq!(name_of(&objects[0]), "boatyard-plugin");

    let folder = Folder::with(&[]);
    let file = folder.write("plugin.json", plugin.to_string());
    assert_eq!(manifests(&["-f", file.to_str().unwrap()]).1, stdout);

    let (is_success, _, stderr) = manifests(&["--tenant", "a", "--account", "b/c"]);
    assert!(!is_success);
    assert_contains(&stderr, &["spec.serviceAccount.namespace"]);
}

#[test]
fn an_account_is_in_the_hosts_namespace_unless_it_names_another() {
    assert_contains(&manifests(&[]).2, &["it acts as the host", "--account"]);
    for (given, namespace) in [("rower", "ops"), ("shop/rower", "shop")] {
        let (_, stdout, stderr) = manifests(&["--account", given, "-n", "ops", "--skip-crds"]);
        assert_contains(&stderr, &[&format!("{namespace}/rower")]);
        let objects = documents(&stdout);
        let account = json!({"namespace": namespace, "name": "rower"});
        assert_eq!(objects[0]["metadata"], account);
        assert_eq!(objects.last().unwrap()["spec"]["serviceAccount"], account);
    }
}
