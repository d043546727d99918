//! A log that is flooded, or that nobody reads.

use super::*;
use rustix::process::{Pid, Signal, kill_process};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

const FLOOD_OBJECTS: usize = 24;

/// A probe whose every reconcile logs all that one call may.
fn noisy(name: &str, namespace: &str) -> Probe {
    let flood = json!({"repeat": [16, {"bulk": {"log": [["x", 16_000]]}}]});
    Probe::new(name, namespace).config(json!({"onReconcile": [flood]}))
}

async fn flood(cluster: &Cluster, namespace: &str) {
    for index in 0..FLOOD_OBJECTS {
        let name = format!("object-{index}");
        cluster
            .api(SERVICE_ACCOUNTS, namespace)
            .create(&name, json!({}))
            .await;
    }
}

#[tokio::test]
async fn a_plugin_that_floods_the_log_loses_its_own_lines_and_they_are_counted() {
    let (rig, _proxy) = Rig::proxied(&["--metrics-bind-address=127.0.0.1:0"], |probe| probe).await;
    let namespace = rig.cluster.namespace().await;
    let again = json!({"resyncMs": 1000});
    rig.host
        .swap(&noisy("noisy", &namespace).describe(again))
        .await;
    flood(&rig.cluster, &namespace).await;
    let notice = line("the plugin logs too much, so lines are dropped");
    rig.host.log.wait_for(&notice.plugin("noisy")).await;
    assert_eq!(rig.values([json!({"echo": "heard"})]).await, ["heard"]);
    let dropped = |plugin| format!(r#"oarlock_log_lines_dropped_total{{controller="{plugin}"}}"#);
    assert!(metric(&rig.host, &dropped("noisy")).await > 0.0);
    assert_eq!(metric(&rig.host, &dropped("probe")).await, 0.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_log_that_nobody_reads_costs_lines_and_no_reconciles() {
    let cluster = Cluster::shared().await;
    let namespace = cluster.namespace().await;
    let maps = cluster.api(CONFIG_MAPS, &namespace);
    flood(&cluster, &namespace).await;
    // Together they log more than may wait. Each notes how far it has come.
    let folder = Folder::with(&[]);
    let names = Vec::from_iter((0..6).map(|index| format!("noisy-{index}")));
    for name in &names {
        let probe = writer(noisy(name, &namespace), json!({}));
        let note = json!({"metadata": {"generateName": format!("{name}-")}});
        let note = Calls::new(CONFIG_MAPS, Some(&namespace)).create("", note);
        let steps = json!([probe["spec"]["config"]["onReconcile"][0], note]);
        folder.put(&probe.config(json!({"onReconcile": steps})));
    }
    let mut host = tokio::process::Command::from(Host::command(cluster.kubeconfig(), &folder));
    let (log, into_log) = std::io::pipe().unwrap();
    let mut process = host.stderr(into_log).kill_on_drop(true).spawn().unwrap();
    host.stderr(Stdio::null());
    eventually(async || {
        let count = maps.list().await.len();
        ensure(
            count >= names.len() * FLOOD_OBJECTS,
            format!("{count} reconciles"),
        )
    })
    .await;

    let mut lines = BufReader::new(log).lines().map(Result::unwrap);
    let pid = Pid::from_raw(process.id().unwrap().try_into().unwrap()).unwrap();
    let reading = tokio::task::spawn_blocking(move || {
        let notice = lines.find(|line| line.contains("since the log was not read"));
        // The pipe stays open, and is not read again.
        (notice, lines)
    });
    let patience = std::time::Duration::from_secs(90);
    let (notice, _unread) = tokio::time::timeout(patience, reading)
        .await
        .unwrap()
        .unwrap();
    let notice: Value = serde_json::from_str(&notice.unwrap()).unwrap();
    assert!(notice["lines"].as_u64() > Some(0), "{notice}");
    kill_process(pid, Signal::TERM).unwrap();
    let exit = tokio::time::timeout(patience, process.wait()).await;
    assert!(exit.unwrap().unwrap().success());
}
