//! The CRDs that modules carry, and `oarlock manifests`.

mod derived;
mod identity;
mod installing;
mod untrusted;

use crate::support::*;
use crate::webhooks::rig::two_versions;
use std::process::Command;

const SECTION: &str = "oarlock:crds";
const LAKES: Kind = Kind::new("boatyard.test/v1", "Lake", "lakes");

/// A component with one more custom section. Its size always takes five bytes, which is allowed.
fn with_section(component: &[u8], name: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    let body = [&[name.len() as u8], name.as_bytes(), content.as_ref()].concat();
    let mut size = [0, 7, 14, 21, 28].map(|shift| (body.len() >> shift) as u8 | 0x80);
    size[4] &= 0x7f;
    [component, &[0], &size, &body].concat()
}

fn lakes() -> Value {
    let identity = json!({"apiVersion": kind::CRDS.api_version, "kind": kind::CRDS.name});
    merge(LAKES.crd("Cluster"), identity)
}

fn documents(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

/// Whether it succeeded, and what it printed on each stream.
fn outcome(command: &mut Command) -> (bool, String, String) {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let is_success = output.status.success();
    (is_success, text(output.stdout), text(output.stderr))
}

#[test]
fn the_shipped_modules_carry_the_crds_of_the_chart() {
    for name in ["etcd-cluster", "pod-secret"] {
        let module = dist(&format!("plugins/{name}.wasm"));
        let printed = stdout_of(oarlock("inspect").arg(module).args(["-o", "crds"]));
        let mut shipped = read_documents(&dist(&format!("plugins/{name}.crds.yaml")));
        shipped.sort_by_key(|crd| name_of(crd).to_owned());
        assert_eq!(documents(&printed), shipped);
    }
}

#[test]
fn a_crd_whose_objects_would_lose_fields_is_not_printed() {
    let versions = two_versions(LAKES)["spec"]["versions"].take();
    let crd = merge(lakes(), json!({"spec": {"versions": versions}}));
    let reloader = std::fs::read(dist("plugins/reloader.wasm")).unwrap();
    let folder = Folder::with(&[]);
    let module = with_section(&reloader, SECTION, json!([crd]).to_string());
    let module = folder.write("module.wasm", module);
    for (subcommand, flags) in [("manifests", &[][..]), ("inspect", &["-o", "crds"])] {
        let (is_success, stdout, stderr) = outcome(oarlock(subcommand).arg(&module).args(flags));
        assert!(!is_success && stdout.is_empty(), "{stdout}");
        assert_contains(&stderr, &[".spec.size", "version v2", "Add a conversion"]);
    }
    stdout_of(oarlock("manifests").arg(module).arg("--skip-crds"));
}

#[test]
fn inspect_lists_the_crds_and_rbac_and_manifests_confine_a_document_by_them() {
    let module = dist("test-guests/boatyard.wasm");
    assert_contains(
        &stdout_of(oarlock("inspect").arg(&module)),
        &[
            "boats.boatyard.test (Boat, Namespaced, v1, v1beta1)",
            "ferries.boatyard.test (Ferry, Cluster, v1)",
            "Warning: The plugin does not use the CRD ferries.boatyard.test",
        ],
    );

    let edits = json!({
        "metadata": {"labels": {"shard": "a"}, "annotations": {"owner": "docks"}},
        "spec": {"namespaces": ["shop"], "limits": {"concurrency": 1}},
    });
    let mut written = merge(printed_plugin(&module, json!({})), edits);
    let rules = written["spec"]["grants"]["kube"].as_array_mut().unwrap();
    rules.retain(|rule| rule["resources"] != json!(["configmaps"]));
    let folder = Folder::with(&[]);
    let file = folder.write("plugin.json", written.to_string());
    let roles = documents(&stdout_of(oarlock("rbac").arg("-f").arg(&file)));
    let kinds = Vec::from_iter(roles.iter().map(|object| text(&object["kind"])));
    assert_eq!(kinds, ["Role", "RoleBinding"]);

    let mut command = oarlock("manifests");
    command.arg(&module).arg("--skip-crds").arg("-f").arg(&file);
    let (is_success, stdout, stderr) = outcome(&mut command);
    assert!(is_success, "{stderr}");
    assert_contains(&stderr, &["will not start until", "configmaps"]);
    let objects = documents(&stdout);
    assert_eq!(objects[..2], roles);
    let printed = objects.last().unwrap();
    assert_eq!(printed["metadata"], written["metadata"]);
    assert_eq!(printed["spec"]["grants"], written["spec"]["grants"]);
    assert_eq!(printed["spec"]["limits"]["concurrency"], 1);
}
