//! Faults around the host. After each, everything converges with no restart of the host.
//!
//! The tests that kill the host are with their controllers, in files named `crashes.rs`.

mod compile_cache;
mod requests;
mod watches;

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Probe, Rig};
use crate::support::proxy::{Fault, LIST, Proxy, WATCH};
use crate::support::*;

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
    Rig::proxied(flags, |probe| configure(watcher(probe))).await
}

fn watcher(probe: Probe) -> Probe {
    probe
        .watch(CONFIG_MAPS, json!({}))
        .describe(json!({"deletions": true}))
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
