//! Modules from ConfigMaps and from the host's plugin folder.

use super::installation::{Installation, message, ready_and_serving, reason};
use crate::support::kind::CONFIG_MAPS;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};

fn digest_of(build: char) -> String {
    sha256(probe::module(build))
}

fn from(fixture: &Installation, module: Value) -> Value {
    let mut plugin = Value::clone(&fixture.probe("1"));
    plugin["spec"]["module"] = module;
    plugin
}

async fn runs_build(fixture: &Installation, host: &Host, build: char) {
    let digest = digest_of(build);
    let status = fixture
        .status(|status| status["lastGood"]["module"]["sha256"] == digest)
        .await;
    assert_eq!(reason(&status), "Running");
    assert_eq!(fixture.settle(host).await, status["lastGood"]["revision"]);
}

#[tokio::test]
async fn a_config_map_is_read_from_the_hosts_namespace_and_followed() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let holding = |key: &str, build| {
        json!({
            "binaryData": {key: BASE64_STANDARD.encode(probe::module(build))},
        })
    };
    let is_missing = async |cause: &str| {
        fixture
            .status(|status| reason(status) == "FetchFailed" && message(status).contains(cause))
            .await
    };
    let own = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    let served = fixture.cluster.namespace().await;
    let source = from(
        &fixture,
        json!({"configMap": {"name": fixture.name, "key": "probe.wasm"}}),
    );
    fixture
        .cluster
        .api(CONFIG_MAPS, &served)
        .create(&fixture.name, holding("probe.wasm", '1'))
        .await;
    fixture
        .apply(&merge(
            source,
            json!({"spec": {"namespaces": [served, fixture.name]}}),
        ))
        .await;
    assert_eq!(
        ready_and_serving(&is_missing(&format!("{0}/{0}", fixture.name)).await),
        ["False", "False"]
    );

    own.apply(&fixture.name, holding("other.wasm", '1')).await;
    is_missing("no key probe.wasm").await;
    for build in ['1', '2'] {
        own.apply(&fixture.name, holding("probe.wasm", build)).await;
        runs_build(&fixture, &host, build).await;
    }

    own.delete(&fixture.name).await;
    fixture.annotate("fetch again").await;
    let status = is_missing("not found").await;
    assert_eq!(ready_and_serving(&status), ["False", "True"]);
    assert_eq!(fixture.settle(&host).await, status["lastGood"]["revision"]);
}

#[tokio::test]
async fn a_module_that_a_plugin_has_written_runs_only_if_it_is_pinned() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let holding =
        |build| json!({"binaryData": {"wasm": BASE64_STANDARD.encode(probe::module(build))}});
    let own = fixture.cluster.api(CONFIG_MAPS, &fixture.name);
    own.create("code", holding('1')).await;
    let module = json!({"configMap": {"name": "code", "key": "wasm"}});
    fixture.apply(&from(&fixture, module.clone())).await;
    runs_build(&fixture, &host, '1').await;

    // What the host sends for a plugin's patch.
    let patch = fixture
        .modules
        .write("patch.json", holding('2').to_string());
    let mut kubectl = fixture.cluster.kubectl();
    kubectl.args([
        "patch",
        "configmap",
        "code",
        "-n",
        &fixture.name,
        "--type=merge",
    ]);
    kubectl.arg("--field-manager=oarlock/intruder/suffix");
    stdout_of(kubectl.arg("--patch-file").arg(patch));
    let status = fixture.becomes("FetchFailed").await;
    assert_contains(message(&status), &["the plugin intruder", "sha256"]);
    assert_eq!(status["lastGood"]["module"]["sha256"], digest_of('1'));

    let pinned = merge(module, json!({"sha256": digest_of('2')}));
    fixture.apply(&from(&fixture, pinned)).await;
    runs_build(&fixture, &host, '2').await;
}

#[tokio::test]
async fn a_file_is_awaited_followed_and_held_to_its_digest() {
    let fixture = Installation::new().await;
    let host = fixture.host();
    let file = format!("late-{}.wasm", fixture.name);
    fixture.apply(&from(&fixture, json!({"file": file}))).await;
    assert_contains(message(&fixture.becomes("FetchFailed").await), &[&file]);
    for build in ['1', '2'] {
        fixture.modules.write(&file, probe::module(build));
        runs_build(&fixture, &host, build).await;
    }

    let pinned_to = |build| from(&fixture, json!({"file": file, "sha256": digest_of(build)}));
    fixture.apply(&pinned_to('3')).await;
    let refused = fixture.becomes("VerificationFailed").await;
    assert_contains(message(&refused), &[&digest_of('2'), &digest_of('3')]);
    assert_eq!(fixture.settle(&host).await, refused["lastGood"]["revision"]);

    // A module that has been good needs its source no longer.
    fixture.apply(&pinned_to('1')).await;
    runs_build(&fixture, &host, '1').await;
}

#[tokio::test]
async fn a_file_outside_the_plugin_folder_is_refused() {
    let fixture = Installation::new().await;
    let _host = fixture.host();
    let elsewhere = Folder::with(&[]);
    let absolute = elsewhere.write("probe.wasm", probe::module('1'));
    let climbing = format!(
        "../{}/probe.wasm",
        elsewhere.path().file_name().unwrap().display()
    );
    assert!(fixture.modules.path().join(&climbing).exists());
    std::os::unix::fs::symlink(&absolute, fixture.modules.path().join("link.wasm")).unwrap();
    for file in [absolute.to_str().unwrap(), &climbing, "link.wasm"] {
        fixture.apply(&from(&fixture, json!({"file": file}))).await;
        let status = fixture.becomes("InvalidSpec").await;
        assert_eq!(ready_and_serving(&status), ["False", "False"]);
        assert_contains(message(&status), &["within --plugin-dir", file]);
    }
}

#[tokio::test]
async fn a_host_with_no_plugin_folder_reads_no_file() {
    let fixture = Installation::new().await;
    let _host = fixture.host_from(
        oarlock("run").current_dir(fixture.modules.path()),
        fixture.cluster.kubeconfig(),
    );
    fixture.apply(&fixture.probe("1")).await;
    let status = fixture.becomes("InvalidSpec").await;
    assert_eq!(ready_and_serving(&status), ["False", "False"]);
    assert_contains(message(&status), &["started with --plugin-dir"]);
}
