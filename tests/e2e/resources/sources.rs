//! Modules from ConfigMaps and from the host's plugin folder.

use super::installation::{Installation, message, ready_and_serving, reason};
use crate::support::kind::CONFIG_MAPS;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};

fn digest_of(build: char) -> String {
    sha256(probe::module(build))
}

fn from(site: &Installation, module: Value) -> Value {
    let mut plugin = Value::clone(&site.probe("1"));
    plugin["spec"]["module"] = module;
    plugin
}

async fn runs_build(site: &Installation, host: &Host, build: char) {
    let digest = digest_of(build);
    let status = site
        .status(|status| status["lastGood"]["module"]["sha256"] == digest)
        .await;
    assert_eq!(reason(&status), "Running");
    assert_eq!(site.settle(host).await, status["lastGood"]["revision"]);
}

#[tokio::test]
async fn a_config_map_is_read_from_the_hosts_namespace_and_followed() {
    let site = Installation::new().await;
    let host = site.host();
    let holding = |key: &str, build| {
        json!({
            "binaryData": {key: BASE64_STANDARD.encode(probe::module(build))},
        })
    };
    let is_missing = async |cause: &str| {
        site.status(|status| reason(status) == "FetchFailed" && message(status).contains(cause))
            .await
    };
    let own = site.cluster.api(CONFIG_MAPS, &site.name);
    let served = site.cluster.namespace().await;
    let source = from(
        &site,
        json!({"configMap": {"name": site.name, "key": "probe.wasm"}}),
    );
    site.cluster
        .api(CONFIG_MAPS, &served)
        .create(&site.name, holding("probe.wasm", '1'))
        .await;
    site.apply(&merge(
        source,
        json!({"spec": {"namespaces": [served, site.name]}}),
    ))
    .await;
    assert_eq!(
        ready_and_serving(&is_missing(&format!("{0}/{0}", site.name)).await),
        ["False", "False"]
    );

    own.apply(&site.name, holding("other.wasm", '1')).await;
    is_missing("no key probe.wasm").await;
    for build in ['1', '2'] {
        own.apply(&site.name, holding("probe.wasm", build)).await;
        runs_build(&site, &host, build).await;
    }

    own.delete(&site.name).await;
    site.annotate("fetch again").await;
    let status = is_missing("not found").await;
    assert_eq!(ready_and_serving(&status), ["False", "True"]);
    assert_eq!(site.settle(&host).await, status["lastGood"]["revision"]);
}

#[tokio::test]
async fn a_file_is_awaited_followed_and_held_to_its_digest() {
    let site = Installation::new().await;
    let host = site.host();
    let file = format!("late-{}.wasm", site.name);
    site.apply(&from(&site, json!({"file": file}))).await;
    assert_contains(message(&site.becomes("FetchFailed").await), &[&file]);
    for build in ['1', '2'] {
        site.modules.write(&file, probe::module(build));
        runs_build(&site, &host, build).await;
    }

    let pinned = site
        .establish(&from(
            &site,
            json!({"file": file, "sha256": digest_of('2')}),
        ))
        .await;
    site.modules.write(&file, probe::module('1'));
    assert_contains(
        message(&site.becomes("VerificationFailed").await),
        &[&digest_of('1'), &digest_of('2')],
    );
    assert_eq!(site.settle(&host).await, pinned["running"]["revision"]);
}

#[tokio::test]
async fn a_file_outside_the_plugin_folder_is_refused() {
    let site = Installation::new().await;
    let _host = site.host();
    let elsewhere = Folder::with(&[]);
    let absolute = elsewhere.write("probe.wasm", probe::module('1'));
    let climbing = format!(
        "../{}/probe.wasm",
        elsewhere.path().file_name().unwrap().display()
    );
    assert!(site.modules.path().join(&climbing).exists());
    std::os::unix::fs::symlink(&absolute, site.modules.path().join("link.wasm")).unwrap();
    for file in [absolute.to_str().unwrap(), &climbing, "link.wasm"] {
        site.apply(&from(&site, json!({"file": file}))).await;
        let status = site.becomes("InvalidSpec").await;
        assert_eq!(ready_and_serving(&status), ["False", "False"]);
        assert_contains(message(&status), &["within --plugin-dir", file]);
    }
}

#[tokio::test]
async fn a_host_with_no_plugin_folder_reads_no_file() {
    let site = Installation::new().await;
    let _host = site.host_from(
        oarlock("run").current_dir(site.modules.path()),
        site.cluster.kubeconfig(),
    );
    site.apply(&site.probe("1")).await;
    let status = site.becomes("InvalidSpec").await;
    assert_eq!(ready_and_serving(&status), ["False", "False"]);
    assert_contains(message(&status), &["started with --plugin-dir"]);
}
