//! Commands on `plugin/NAME`, whose module is a file that only its host has.

use super::installation::Installation;
use crate::support::kind::CONFIG_MAPS;
use crate::support::probe::{self, Calls, Probe};
use crate::support::*;

const FINALIZER: &str = "example.com/hold";

/// The exit code, and all that was printed.
fn run(fixture: &Installation, subcommand: &str, name: &str, flags: &[&str]) -> (i32, String) {
    let mut command = oarlock(subcommand);
    command.arg(format!("plugin/{name}")).args(flags);
    command
        .arg("--kubeconfig")
        .arg(fixture.cluster.kubeconfig());
    let output = command.output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

#[track_caller]
fn expect((code, printed): (i32, String), expected_code: i32, parts: &[&str]) {
    assert_contains(&printed, parts);
    assert_eq!(code, expected_code, "{printed}");
}

/// It writes its build to a ConfigMap.
fn writer(fixture: &Installation, version: &str) -> Probe {
    let maps = Calls::new(CONFIG_MAPS, Some(&fixture.name));
    fixture
        .probe(version)
        .allow(CONFIG_MAPS.rule(&["create", "patch"]))
        .config(json!({"onReconcile": [maps.apply("out", data("build", "$/build"))]}))
}

async fn wait_until_kept(fixture: &Installation, name: &str) {
    let is_kept = |plugin: &Value| condition(&plugin["status"], "ModuleKept")["status"] == "True";
    fixture.plugins.wait_for(name, is_kept).await;
}

#[tokio::test]
async fn inspect_and_diff_take_what_a_plugin_runs_from_the_clusters_copy() {
    let fixture = Installation::new().await;
    let name = &fixture.name;
    fixture.apply(&writer(&fixture, "1")).await;
    expect(
        run(&fixture, "inspect", name, &[]),
        1,
        &["no host has loaded"],
    );
    expect(
        run(&fixture, "inspect", "absent", &[]),
        1,
        &["has no Plugin absent"],
    );

    let host = fixture.host();
    fixture.first_version(&host, &writer(&fixture, "1")).await;
    wait_until_kept(&fixture, name).await;
    fixture.modules.remove(&format!("{name}.wasm"));
    expect(
        run(&fixture, "inspect", name, &[]),
        0,
        &["probe 1\n", "grants all"],
    );
    expect(run(&fixture, "diff", name, &[]), 0, &["0 would change"]);
    let next = fixture.modules.write("next.wasm", probe::module('2'));
    let next = ["--module", next.to_str().unwrap()];
    let change = ["-  build: probe-build-1", "+  build: probe-build-2"];
    expect(run(&fixture, "diff", name, &next), 1, &change);

    // The live grants hold, whatever another configuration needs.
    let greedy = writer(&fixture, "3").need(CONFIG_MAPS.rule(&["delete"]));
    let greedy = fixture.modules.write("greedy.json", greedy.to_string());
    let greedy = ["--config", greedy.to_str().unwrap()];
    expect(
        run(&fixture, "inspect", name, &greedy),
        0,
        &["does not grant", "- delete"],
    );
    expect(
        run(&fixture, "diff", name, &greedy),
        2,
        &["spec.grants:\n", "- delete\n"],
    );

    let broken = writer(&fixture, "2").spec(json!({"module": {"file": "absent.wasm"}}));
    fixture.apply(&broken).await;
    fixture.becomes("FetchFailed").await;
    expect(
        run(&fixture, "inspect", name, &[]),
        0,
        &["probe 1\n", "may not be its spec's"],
    );
    let elsewhere = ["--namespace", "default"];
    expect(
        run(&fixture, "inspect", name, &elsewhere),
        1,
        &["default has no copy"],
    );
}

#[tokio::test]
async fn render_takes_a_plugins_module_and_configuration() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    let name = format!("{}-renderer", fixture.name);
    let template = std::fs::read(dist("plugins/template.wasm")).unwrap();
    fixture.modules.write("template.wasm", template);
    let config = json!({"config": {"template": "live {{ role }}"}});
    let renderer = fixture.labelled(&plugin(&name, "template.wasm", config));
    fixture.plugins.apply(&name, renderer).await;
    wait_until_kept(&fixture, &name).await;

    let sample = "/../plugins/etcdadm-input/samples/init.json";
    let sample = format!("{}{sample}", env!("CARGO_MANIFEST_DIR"));
    expect(
        run(&fixture, "render", &name, &["--input", &sample]),
        0,
        &["live init"],
    );
}

#[tokio::test]
async fn rbac_and_finalizers_read_a_plugins_grants_and_need_no_host() {
    const GIZMOS: Kind = Kind::new("commands.example.com/v1", "Gizmo", "gizmos");
    let fixture = Installation::new().await;
    let name = &fixture.name;
    fixture.cluster.install_crd(&GIZMOS.crd("Namespaced")).await;
    let finalize = merge(
        CONFIG_MAPS.rule(&["finalize"]),
        json!({"finalizers": [FINALIZER]}),
    );
    let probe = fixture
        .probe("1")
        .grant(finalize)
        .grant(GIZMOS.rule(&["get"]));
    fixture.apply(&probe).await;
    let held = json!({"metadata": {"finalizers": [FINALIZER]}});
    fixture
        .cluster
        .api(CONFIG_MAPS, name)
        .create("held", held)
        .await;
    expect(
        run(&fixture, "finalizers", name, &[]),
        0,
        &[&format!("{name}/held")],
    );

    // The cluster tells that gizmos are namespaced, so no ClusterRole is needed.
    let (code, roles) = run(&fixture, "rbac", name, &[]);
    assert!(!roles.contains("ClusterRole"), "{roles}");
    expect((code, roles), 0, &["kind: Role\n", "- gizmos"]);
}
