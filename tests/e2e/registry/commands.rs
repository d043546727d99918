//! Commands on a vendor's module in a registry.

use super::server::Registry;
use super::{client, stderr_of_failure};
use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{self, Calls, Probe};
use crate::support::*;
use std::path::Path;
use std::process::Command;

fn command(registry: &Registry, subcommand: &str, arguments: &[&str]) -> Command {
    let mut command = client(dist("oarlock"), registry.folder.path());
    command.args(oarlock(subcommand).get_args());
    command.args(arguments).arg("--plain-http");
    command
}

fn push_file(registry: &Registry, path: &Path, name: &str) -> String {
    registry.push(&std::fs::read(path).unwrap(), name)
}

#[tokio::test]
async fn inspect_and_rbac_take_a_reference_in_each_spelling() {
    let registry = Registry::open().await;
    let module = dist("plugins/configmap-publisher.wasm");
    let pinned = push_file(&registry, &module, "vendor/publisher:latest");
    let tagged = registry.reference("vendor/publisher:latest");
    let untagged = format!("oci://{}", registry.reference("vendor/publisher"));
    registry.folder.write("settings.yaml", "name: motd");
    let run = |subcommand, module: &str, flags: &[&str]| {
        let mut command = command(
            &registry,
            subcommand,
            &[module, "--config", "settings.yaml"],
        );
        stdout_of(command.args(flags))
    };
    let of_file = run("inspect", module.to_str().unwrap(), &[]);
    for reference in [&pinned, &tagged, &untagged] {
        assert_eq!(run("inspect", reference, &[]), of_file);
    }

    let document = run("inspect", &tagged, &["-o", "plugin"]);
    let plugin: Value = serde_saphyr::from_str(&document).unwrap();
    assert_eq!(
        plugin["spec"]["module"],
        json!({"oci": {"ref": tagged, "plainHttp": true}})
    );
    registry.folder.write("plugin.yaml", document);
    let of_document = stdout_of(&mut command(&registry, "rbac", &["-f", "plugin.yaml"]));
    assert_contains(&of_document, &["configmaps"]);
    assert_eq!(run("rbac", &tagged, &[]), of_document);

    let absent = registry.reference("vendor/publisher:2");
    assert_contains(
        &stderr_of_failure(&mut command(&registry, "inspect", &[&absent])),
        &[&format!("cannot pull {absent}"), "manifest unknown"],
    );
}

#[tokio::test]
async fn render_replay_and_push_take_a_reference() {
    let registry = Registry::open().await;
    let release = Path::new(env!("CARGO_MANIFEST_DIR")).join("released/0.1.0");
    let renderer = push_file(&registry, &release.join("renderer.wasm"), "renderer:1");
    let controller = push_file(
        &registry,
        &release.join("released-0-1-0.wasm"),
        "controller:1",
    );
    let mut replay = command(&registry, "replay", &["--module", &controller]);
    let story = stdout_of(replay.arg(release.join("recording.json")));
    assert_contains(&story, &["is identical"]);

    let mirror = Registry::open().await;
    let copy = mirror.reference("copy:1");
    let mut push = client(dist("oarlock"), mirror.folder.path());
    push.args(["push", &renderer, &copy, "--plain-http"]);
    assert_contains(&stderr_of_failure(&mut push), &["use --from-plain-http"]);
    stdout_of(push.arg("--from-plain-http"));

    let mut render = command(&mirror, "render", &[&copy]);
    render.arg("--input").arg(release.join("input.json"));
    assert_eq!(
        stdout_of(&mut render),
        std::fs::read_to_string(release.join("rendered.txt")).unwrap()
    );
}

#[tokio::test]
async fn diff_grants_a_module_its_needs_but_the_network_only_on_request() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let accounts = cluster.api(SERVICE_ACCOUNTS, &namespace);
    accounts.create("web", json!({})).await;
    let registry = Registry::open().await;
    let reference = registry.push(&probe::module('v'), "vendor/probe:1");
    let write = Calls::new(CONFIG_MAPS, Some(&namespace)).apply("out", data("build", "$/build"));
    let probe = Probe::new("probe", &namespace)
        .allow(CONFIG_MAPS.rule(&["create", "patch"]))
        .config(json!({"onReconcile": [write]}));
    let diff = |probe: &Probe, arguments: &[&str]| {
        registry.folder.put(probe);
        let mut command = command(&registry, "diff", arguments);
        command.args(["--object", &format!("{namespace}/web")]);
        let output = command
            .env("KUBECONFIG", cluster.kubeconfig())
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        (output.status.code(), printed)
    };
    let assert_planned = |(code, printed): (Option<i32>, String)| {
        assert_contains(&printed, &["+  build: probe-build-v"]);
        assert_eq!(code, Some(1));
    };
    let bare = [&reference, "--config", "probe.json"];
    assert_planned(diff(&probe, &bare));
    assert_planned(diff(&probe, &["-f", "probe.json", "--module", &reference]));

    let http = json!([{"urls": ["https://127.0.0.1/*"], "methods": ["GET"]}]);
    let calling = probe.describe(json!({"needs": {"http": http}}));
    let (code, printed) = diff(&calling, &bare);
    assert_contains(&printed, &["pass --grant-network"]);
    assert_eq!(code, Some(2));
    assert_planned(diff(&calling, &[&bare[..], &["--grant-network"]].concat()));
    assert_eq!(cluster.api(CONFIG_MAPS, &namespace).get("out").await, None);
}
