//! `oarlock recordings`, from the chart's pods.

use super::release::Release;
use crate::resources::installation::scripted;
use crate::support::kind::SERVICE_ACCOUNTS;
use crate::support::probe::Probe;
use crate::support::*;
use std::path::Path;
use std::process::{Command, Output};

#[tokio::test]
#[ignore = "needs make test-node"]
async fn one_command_fetches_a_failure_that_replays_but_only_for_those_who_may_exec() {
    let release = Release::install("recorder", json!({})).await;
    release.hosts(2).await;
    let name = &release.name;
    let served = release.cluster.namespace().await;
    let mut plugin = Value::clone(&Probe::new(name, &served).spec(json!({"record": true})));
    plugin["metadata"]["labels"] = json!({"release": name});
    plugin["spec"]["module"] = release
        .store_module("probe", "test-guests/probe.wasm")
        .await;
    release.apply_with_roles(&plugin);
    release.running(name).await;

    let fetch = |kubeconfig: &Path| {
        let mut fetch = Command::new(dist("oarlock"));
        fetch
            .args(["recordings", name, "--kubeconfig"])
            .arg(kubeconfig);
        fetch.current_dir(release.folder.path()).output().unwrap()
    };
    let stderr = |output: Output| String::from_utf8(output.stderr).unwrap();
    let administrator = release.cluster.kubeconfig();
    assert_contains(
        &stderr(fetch(administrator)),
        &["has no recordings", "has not failed"],
    );

    let accounts = release.cluster.api(SERVICE_ACCOUNTS, &served);
    accounts
        .create("leaky", scripted(json!([{"fail": "it leaks"}])))
        .await;
    let paths = eventually(async || match fetch(administrator) {
        output if output.status.success() => Ok(String::from_utf8(output.stdout).unwrap()),
        output => Err(stderr(output)),
    })
    .await;
    assert_eq!(paths.lines().count(), 1, "{paths}");
    let replayed = stdout_of(oarlock("replay").arg(release.folder.path().join(paths.trim())));
    assert_contains(&replayed, &["it leaks", "is identical"]);

    let kubectl = |line: String| stdout_of(release.kubectl().args(line.split(' ')));
    kubectl(format!(
        "create clusterrole {name}-viewer --verb=get,list --resource=pods,plugins"
    ));
    kubectl(format!(
        "create clusterrolebinding {name}-viewer --clusterrole={name}-viewer --user=viewer"
    ));
    let mut viewer = read_yaml(administrator);
    viewer["users"][0]["user"]["as"] = json!("viewer");
    let viewer = release.folder.write("viewer", viewer.to_string());
    eventually(async || {
        let error = stderr(fetch(&viewer));
        ensure(
            error.contains("forbidden: it needs get and create on pods/exec"),
            error,
        )
    })
    .await;
}
