//! The output goes to kubectl, where a host runs with only its base role.

use super::{LAKES, SECTION, derived, lakes, outcome, with_section};
use crate::registry::server::Registry;
use crate::resources::installation::PLUGINS;
use crate::support::kind::{CONFIG_MAPS, CRDS, NAMESPACES};
use crate::support::*;
use sha2::{Digest, Sha256};
use std::ffi::OsStr;
use std::process::Command;

const CHART: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/oarlock");
const HOME: &str = "oarlock-system";

/// Texts that mean something else to YAML, or to the way kubectl cuts it into documents.
const AWKWARD: [&str; 14] = [
    "a\n---\nkind: Namespace\n",
    "---",
    "\n  indented\n\n",
    "a\u{2028}b: c\u{85}d\u{2029}",
    "a\r\n\tb \n",
    "\u{feff}\u{1b}[2J\u{fffe}",
    "<<",
    "on",
    "y",
    "0644",
    "1e3",
    "~",
    "2030-01-01",
    "a: b # c",
];

fn awkward_schema() -> Value {
    let long = format!("{}  \n {}", "word ".repeat(100), "word  ".repeat(100));
    let field = |text: &str| json!({"type": "string", "description": text});
    let mut properties = Value::from_iter(AWKWARD.map(|text| (text, field(text))));
    properties["long"] = field(&long);
    json!({"type": "object", "properties": properties})
}

/// It has a CRD from a file too, and more that cannot be compressed than one ConfigMap holds.
fn large_module(seed: u8) -> Vec<u8> {
    let mut lakes = lakes();
    lakes["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = awkward_schema();
    let boatyard = std::fs::read(dist("test-guests/boatyard.wasm")).unwrap();
    let module = with_section(&boatyard, SECTION, json!([lakes]).to_string());
    let noise = (0..33_000).flat_map(|index| Sha256::digest(format!("{seed} {index}")));
    with_section(&module, "ballast", Vec::from_iter(noise))
}

fn apply(cluster: &Cluster, yaml: &str) {
    let folder = Folder::with(&[]);
    let file = folder.write("objects.yaml", yaml);
    let (is_success, _, stderr) = outcome(cluster.kubectl().args(["apply", "-f"]).arg(file));
    assert!(is_success && stderr.is_empty(), "{stderr}");
}

async fn start_host(cluster: &Cluster) -> Host {
    cluster.install_plugin_crd().await;
    cluster.global(NAMESPACES).create(HOME, json!({})).await;
    let folder = Folder::with(&[]);
    let mut helm = Command::new("helm");
    helm.env("HOME", folder.path()).env_remove("KUBECONFIG");
    helm.args(["template", "oarlock", CHART, "-n", HOME]);
    apply(
        cluster,
        &stdout_of(helm.args(["-s", "templates/rbac.yaml"])),
    );

    let create_token = ["create", "token", "oarlock", "-n", HOME];
    let token = stdout_of(cluster.kubectl().args(create_token));
    let mut kubeconfig = read_yaml(cluster.kubeconfig());
    kubeconfig["users"][0]["user"] = json!({"token": token.trim()});
    let mut run = oarlock("run");
    run.args(["--log-format", "json", "-n", HOME, "--kubeconfig"]);
    run.arg(folder.write("kubeconfig", kubeconfig.to_string()));
    Host::spawn_command(run.env("NO_PROXY", "*"), folder)
}

/// Gives the Plugin once the module runs.
async fn install(cluster: &Cluster, source: &[&OsStr], module: &[u8]) -> Value {
    let home = Folder::with(&[]);
    let mut manifests = oarlock("manifests");
    manifests
        .env("DOCKER_CONFIG", home.path())
        .env("NO_PROXY", "*");
    manifests.args(source).args(["--namespaces", "default"]);
    let (is_success, stdout, stderr) = outcome(&mut manifests);
    assert!(is_success, "{stderr}");
    assert_contains(
        &stderr,
        &["replaces the CRD lakes.boatyard.test", "warning: "],
    );
    apply(cluster, &stdout);

    let digest = sha256(module);
    let runs = |plugin: &Value| {
        let status = &plugin["status"];
        let revision = status["running"]["revision"].as_str().unwrap_or_default();
        revision.starts_with(&digest[..12]) && condition(status, "Ready")["status"] == "True"
    };
    cluster.global(PLUGINS).wait_for("boatyard", runs).await
}

#[tokio::test]
async fn the_output_alone_makes_a_plugin_work_from_a_file_and_from_a_registry() {
    let cluster = Cluster::private().await;
    let _host = start_host(&cluster).await;
    let folder = Folder::with(&[]);

    for seed in [1, 2] {
        let module = large_module(seed);
        let file = folder.write("boatyard.wasm", &module);
        let plugin = install(&cluster, &[file.as_os_str()], &module).await;
        let parts = cluster.api(CONFIG_MAPS, HOME).list().await;
        let is_part = |map: &&Value| name_of(map).starts_with("oarlock-source-");
        let count = parts.iter().filter(is_part).count();
        assert_eq!(plugin["spec"]["module"]["configMap"]["parts"], count);
    }
    let name = format!("{}.{}", LAKES.plural, LAKES.group());
    let stored = cluster.global(CRDS).get(&name).await.unwrap();
    let schema = &stored["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    assert_eq!(*schema, awkward_schema());
    derived::check_the_plugin(&cluster).await;
    derived::check_the_schema(&cluster).await;

    let registry = Registry::open().await;
    let module = large_module(3);
    let pinned = registry.push(&module, "vendor/boatyard:1");
    let tagged = registry.reference("vendor/boatyard:1");
    let source = [tagged.as_str(), "--plain-http"].map(OsStr::new);
    let plugin = install(&cluster, &source, &module).await;
    let expected = json!({"oci": {"ref": pinned, "plainHttp": true}});
    assert_eq!(plugin["spec"]["module"], expected);
}

#[tokio::test]
async fn a_server_side_apply_can_empty_each_map_of_a_spec() {
    let cluster = Cluster::private().await;
    cluster.install_plugin_crd().await;
    let folder = Folder::with(&[]);
    let module = json!({"file": "a.wasm"});
    let filled = json!({
        "module": module,
        "config": {"gzip": true},
        "grants": {"kube": [CONFIG_MAPS.rule(&["get"])]},
        "limits": {"concurrency": 2},
        "rollout": {"rollback": false},
    });
    let emptied =
        json!({"module": module, "config": {}, "grants": {}, "limits": {}, "rollout": {}});
    for spec in [&filled, &emptied] {
        let plugin = json!({
            "apiVersion": "oarlock.dev/v1alpha1",
            "kind": "Plugin",
            "metadata": {"name": "emptied"},
            "spec": spec,
        });
        let file = folder.write("plugin.json", plugin.to_string());
        let mut apply = cluster.kubectl();
        stdout_of(apply.args(["apply", "--server-side", "-f"]).arg(file));
    }
    let plugin = cluster.global(PLUGINS).get("emptied").await.unwrap();
    let document = folder.write("stored.json", plugin.to_string());
    let roles = stdout_of(oarlock("rbac").arg("-f").arg(document));
    assert!(!roles.contains("configmaps"), "{roles}");
    for map in ["config", "grants", "limits", "rollout"] {
        let fields = plugin["spec"][map].as_object();
        assert!(fields.is_none_or(|fields| fields.is_empty()), "{plugin}");
    }
}
