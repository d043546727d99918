//! Watches that no longer follow the server: the host says so, and does not act on their caches.

use super::*;
use crate::resources::installation::{Installation, message};
use rustix::process::Signal;
use std::process::Command;

#[tokio::test]
async fn a_watch_that_keeps_failing_is_reported_and_its_cache_is_not_read() {
    let faults = [
        Fault::Status(500),
        Fault::Status(429),
        Fault::ErrorEvent(500),
    ];
    futures::future::join_all(faults.map(fail_for_long)).await;
}

async fn fail_for_long(fault: Fault) {
    let installation = Installation::new().await;
    let proxy = Proxy::to(&installation.cluster).await;
    let host = installation.host_behind(&proxy);
    let read = Calls::new(CONFIG_MAPS, Some(&installation.name)).get("$/name");
    let probe = installation.probe("1").watch(CONFIG_MAPS, json!({}));
    installation
        .establish(&probe.config(json!({"onReconcile": [read]})))
        .await;

    proxy.inject(usize::MAX, &["GET ", "/configmaps?"], fault);
    proxy.reopen();
    let status = installation.becomes("WatchFailed").await;
    assert_contains(message(&status), &["cannot watch v1 configmaps"]);
    assert_eq!(condition(&status, "Ready")["status"], "False");
    installation.event("WatchFailed").await;

    let maps = installation.cluster.api(CONFIG_MAPS, &installation.name);
    maps.create("late", data("made", "after-the-failure")).await;
    installation.primaries.create("late", json!({})).await;
    host.log
        .wait_for(&Line::default().containing("message", "after-the-failure"))
        .await;

    // The list works again, and only the watch is refused.
    proxy.clear_faults();
    proxy.inject(usize::MAX, WATCH, fault);
    installation
        .status(|status| message(status).ends_with("injected"))
        .await;
    proxy.clear_faults();
    installation.becomes("Running").await;
}

#[tokio::test]
async fn a_restore_of_the_server_s_etcd_is_noticed_also_by_a_host_that_slept_through_it() {
    let cluster = Cluster::private().await;
    let kubeconfig = read_yaml(cluster.kubeconfig());
    let probe = |probe| writer(probe, json!({}));
    let asleep = Rig::start_on(cluster.another_client().await, &kubeconfig, &[], probe).await;
    let mut awake = Rig::start_on(cluster, &kubeconfig, &[], probe).await;
    let copy = |from: &'static str, to: &'static str| {
        move |folder: &std::path::Path| {
            let script = r#"rm -rf "$2" && cp -r "$1" "$2""#;
            stdout_of(
                Command::new("sh")
                    .args(["-c", script, "sh", from, to])
                    .current_dir(folder),
            );
        }
    };
    for rig in [&asleep, &awake] {
        rig.api(CONFIG_MAPS).create("kept", json!({})).await;
    }
    awake
        .cluster
        .restart_after(copy("etcd-data", "snapshot"))
        .await;

    let wait_for_names = async |rig: &Rig, expected: &[&str]| {
        eventually(async || {
            let [listed] = rig.values([rig.calls(CONFIG_MAPS).list()]).await;
            ensure(names(&listed) == expected, listed.to_string())
        })
        .await;
    };
    for rig in [&asleep, &awake] {
        // So that the restored server does not reach the watch's version by itself.
        let rounds =
            json!({"repeat": [150, rig.calls(CONFIG_MAPS).apply("lost", data("round", "#"))]});
        rig.values([rounds]).await;
        rig.api(CONFIG_MAPS).create("lost-too", json!({})).await;
        wait_for_names(rig, &["kept", "lost", "lost-too"]).await;
    }

    asleep.host.signal(Signal::STOP);
    awake
        .cluster
        .restart_after(copy("snapshot", "etcd-data"))
        .await;
    asleep.host.signal(Signal::CONT);
    let noticed = line("the API server has gone back to an earlier version");
    asleep
        .host
        .log
        .wait_for(&noticed.containing("watch", "configmaps"))
        .await;
    for rig in [&asleep, &awake] {
        rig.api(CONFIG_MAPS).create("new", json!({})).await;
        wait_for_names(rig, &["kept", "new"]).await;
    }
}
