//! A module can have nothing printed but plain CRDs.

use super::{SECTION, lakes, outcome, with_section};
use crate::support::*;

const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

fn print_crds(module: &[u8]) -> (bool, String, String) {
    let folder = Folder::with(&[]);
    let file = folder.write("module.wasm", module);
    outcome(oarlock("inspect").arg(file).args(["-o", "crds"]))
}

fn carrying(crds: Value) -> Vec<u8> {
    with_section(EMPTY_COMPONENT, SECTION, crds.to_string())
}

fn edited(edit: Value) -> Vec<u8> {
    carrying(json!([merge(lakes(), edit)]))
}

fn in_group(group: &str, plural: &str) -> Value {
    json!({
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "names": {"plural": plural}},
    })
}

#[test]
fn whatever_is_more_or_less_than_a_crd_is_refused() {
    let binding = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding"});
    let webhook = json!({"clientConfig": {"url": "https://127.0.0.1:1"}});
    let conversion = |conversion: Value| edited(json!({"spec": {"conversion": conversion}}));
    let metadata = |metadata: Value| edited(json!({"metadata": metadata}));
    let note = |size: usize| metadata(json!({"annotations": {"a": "a".repeat(size)}}));
    let namespaced = merge(lakes(), json!({"spec": {"scope": "Namespaced"}}));
    let many = (0..257).map(|n| merge(lakes(), in_group("a.test", &format!("a{n}"))));
    let whole = carrying(json!([lakes()]));
    for (module, said) in [
        (carrying(json!([lakes(), binding])), "it must have `apiV"),
        (carrying(json!([7])), "it must have `apiV"),
        (
            edited(json!({"items": [binding]})),
            r#""items" is not a field"#,
        ),
        (
            edited(json!({"spec": {"Conversion": {}}})),
            "spec.Conversion",
        ),
        (edited(in_group("oarlock.dev", "plugins")), "Oarlock's own"),
        (
            metadata(json!({"name": "plugins.oarlock.dev"})),
            "metadata.name must",
        ),
        (
            edited(in_group("dev", "plugins.oarlock")),
            "spec.group must",
        ),
        (
            conversion(json!({"strategy": "Webhook"})),
            "conversion webhook",
        ),
        (
            conversion(json!({"strategy": "None", "webhook": webhook})),
            "conversion webhook",
        ),
        (
            metadata(json!({"ownerReferences": [{"name": "gone"}]})),
            "when it is deleted",
        ),
        (
            metadata(json!({"name": "a\n---\n\u{1b}[2J"})),
            "metadata.name must",
        ),
        (edited(json!({"spec": {"versions": []}})), "`storage: true`"),
        (carrying(json!([lakes(), namespaced])), "is there twice"),
        (carrying(lakes()), "not a list"),
        (
            with_section(EMPTY_COMPONENT, SECTION, "[".repeat(100_000)),
            "not a list",
        ),
        (with_section(&whole, SECTION, "[]"), "more than one section"),
        (whole[..whole.len() - 1].to_vec(), "malformed"),
        (note(3 << 20), "more than 3 MiB"),
        (note(8 << 20), "8 MiB"),
        (carrying(Value::from_iter(many)), "up to 256 CRDs"),
    ] {
        let (is_success, stdout, stderr) = print_crds(&module);
        assert!(!is_success && stdout.is_empty(), "{said}: {stdout}");
        assert!(stderr.contains(said), "{said}: {stderr}");
        assert!(!stderr.contains('\u{1b}'), "{stderr:?}");
    }
}

#[test]
fn what_reaches_beyond_the_modules_own_kinds_is_warned_of() {
    for (edit, said) in [
        (
            in_group("gateway.networking.k8s.io", "gateways"),
            "of the Kubernetes project",
        ),
        (
            json!({"spec": {"names": {"shortNames": ["plugin"]}}}),
            "kubectl get plugins",
        ),
    ] {
        let (is_success, _, stderr) = print_crds(&edited(edit));
        assert!(is_success && stderr.contains(said), "{stderr}");
    }
}

#[test]
fn manifests_prints_nothing_for_a_refused_crd_unless_told_to_skip_them() {
    let own = merge(lakes(), in_group("oarlock.dev", "plugins"));
    let boatyard = std::fs::read(dist("test-guests/boatyard.wasm")).unwrap();
    let folder = Folder::with(&[]);
    let module = with_section(&boatyard, SECTION, json!([own]).to_string());
    let mut command = oarlock("manifests");
    command.arg(folder.write("module.wasm", module));
    let (is_success, stdout, stderr) = outcome(&mut command);
    assert!(!is_success && stdout.is_empty(), "{stderr}");
    assert_contains(&stderr, &["Oarlock's own"]);

    let printed = stdout_of(command.arg("--skip-crds"));
    assert!(printed.contains("kind: Plugin") && !printed.contains(kind::CRDS.name));
}
