//! Faults around the host. After each, everything converges with no restart of the host.
//!
//! The tests that kill the host are with their controllers, in files named `crashes.rs`.

mod compile_cache;
mod requests;
mod watches;

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Probe, Rig};
use crate::support::proxy::{Fault, Proxy};
use crate::support::*;

/// The parts of the request that lists ConfigMaps, and of the one that watches them.
const LIST: &[&str] = &["GET ", "/configmaps?", "limit="];
const WATCH: &[&str] = &["GET ", "/configmaps?", "watch=true"];

fn spawn(kubeconfig: &Value, plugin: &Value, flags: &[&str]) -> Host {
    let folder = Folder::with(&[plugin]);
    Host::spawn_with(
        &folder.write("kubeconfig", kubeconfig.to_string()),
        folder,
        flags,
    )
}

/// A probe that watches ConfigMaps and hears of deletions, behind a proxy.
async fn proxied(flags: &[&str], configure: impl FnOnce(Probe) -> Probe) -> (Rig, Proxy) {
    let cluster = Cluster::shared().await;
    let proxy = Proxy::to(&cluster).await;
    let probe = |namespace: &str| configure(watcher(namespace));
    (rig(cluster, &proxy.kubeconfig, flags, probe).await, proxy)
}

fn watcher(namespace: &str) -> Probe {
    Probe::new("probe", namespace)
        .watch(CONFIG_MAPS, json!({}))
        .describe(json!({"deletions": true}))
}

async fn rig(
    cluster: Cluster,
    kubeconfig: &Value,
    flags: &[&str],
    probe: impl FnOnce(&str) -> Probe,
) -> Rig {
    let namespace = cluster.namespace().await;
    let probe = probe(&namespace);
    let host = spawn(kubeconfig, &probe, flags);
    host.log.wait_for(&line("revision is running")).await;
    Rig::new(cluster, namespace, probe, host)
}

/// Waits until the probe's cache of ConfigMaps has just what the server has.
async fn wait_until_cache_is_current(rig: &Rig) {
    let maps = rig.api(CONFIG_MAPS);
    let calls = rig.calls(CONFIG_MAPS);
    let versions = |objects: &Value| -> Vec<Value> {
        let version =
            |object: &Value| json!([name_of(object), object["metadata"]["resourceVersion"]]);
        objects.as_array().unwrap().iter().map(version).collect()
    };
    eventually(async || {
        let [cached] = rig.values([calls.list()]).await;
        let cached = versions(&cached);
        let stored = versions(&json!(maps.list().await));
        ensure(
            cached == stored,
            format!("the cache has {cached:?}, and the server {stored:?}"),
        )
    })
    .await;
}
