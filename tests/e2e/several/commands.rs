//! A module that is written with the Rust SDK, from `inspect` to `replay`.

use crate::support::kind::{CONFIG_MAPS, SECRETS};
use crate::support::*;

#[tokio::test]
async fn inspect_diff_roles_and_recordings_cover_every_controller_and_timer() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    maps.create("in-full", data("a", "b")).await;
    maps.create("in-empty", json!({})).await;
    maps.create("other", merge(data("a", "b"), labelled("check", "")))
        .await;

    let module = dist("test-guests/counter.wasm");
    let config = json!({"namespace": namespace});
    let scratch = Folder::with(&[]);
    let mut inspect = oarlock("inspect");
    inspect.arg(&module).arg("--config");
    let summary = stdout_of(inspect.arg(scratch.write("config", config.to_string())));
    assert_contains(
        &summary,
        &[
            "Controller copier:\n  Reconciles configmaps (v1), named in-*, through filter\n",
            "Controller checker:\n",
            "Timer census: runs every 3600 s\n",
        ],
    );

    let confined = json!({"spec": {"namespaces": [namespace]}});
    let plugin = merge(printed_plugin(&module, config), confined);
    let folder = Folder::with(&[&plugin]);
    let diff = |flags: &[&str]| {
        let mut command = oarlock("diff");
        command.arg("-f").arg(folder.path()).args(["-o", "json"]);
        command.arg("--kubeconfig").arg(cluster.kubeconfig());
        let output = command.args(flags).output().unwrap();
        let report = serde_json::from_slice::<Value>(&output.stdout);
        report.map_err(|_| String::from_utf8(output.stderr).unwrap())
    };
    let changed = |report: &Value| {
        let differences = report["differences"].as_array().unwrap().iter();
        Vec::from_iter(differences.map(|each| name_of(&each["after"]).to_owned()))
    };
    let report = diff(&[]).unwrap();
    assert_eq!(changed(&report), ["total", "in-full"]);
    assert_eq!(report["failures"][0]["controller"], "checker");
    assert_eq!(
        changed(&diff(&["--controller", "census"]).unwrap()),
        ["total"]
    );
    assert_contains(&diff(&["--controller", "typo"]).unwrap_err(), &["\"typo\""]);
    assert_eq!(maps.get("total").await, None);

    let recordings = scratch.path().join("recordings");
    let flags = ["--record-all", "--record", recordings.to_str().unwrap()].map(str::to_owned);
    let host = Host::start_with_roles_and_flags(&cluster, &[&plugin], &flags).await;
    maps.wait_for("total", |total| total["data"]["count"] == "3")
        .await;
    let secrets = cluster.api(SECRETS, &namespace);
    secrets.wait_for("in-full", |_| true).await;
    for (field, name) in [
        ("timer", "census"),
        ("controller", "copier"),
        ("controller", "checker"),
    ] {
        let recorded = line("reconcile recorded").with(field, name);
        let recorded = host.log.wait_for(&recorded).await;
        let replayed = stdout_of(oarlock("replay").arg(text(&recorded["path"])));
        assert_contains(&replayed, &[&format!("{field} {name}")]);
    }
    host.assert_only_failure_events_were_forbidden();
}
