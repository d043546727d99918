//! What one plugin costs the host and the API server, and that none of it goes unbounded or unseen.
//!
//! Plugins that hang beside a healthy one are in `limits/neighbours.rs`.

mod blindness;
mod bounds;
mod connections;
mod deletions;
mod log;
mod namespaces;
mod reads;

use crate::support::kind::{CONFIG_MAPS, SERVICE_ACCOUNTS};
use crate::support::probe::{Calls, Probe, Rig, WithOptions, reports};
use crate::support::proxy::{Fault, LIST, Proxy, WATCH};
use crate::support::*;

/// A probe that watches ConfigMaps with these settings, and may write them.
fn writer(probe: Probe, settings: Value) -> Probe {
    probe
        .watch(CONFIG_MAPS, settings)
        .allow(CONFIG_MAPS.rule(&["create", "patch", "delete"]))
}

/// The value of the one series that begins so.
async fn metric(host: &Host, series: &str) -> f64 {
    let (_, metrics) = host.get("metrics", "/metrics").await;
    let found = metrics.lines().find(|line| line.starts_with(series));
    let (_, value) = found.and_then(|line| line.rsplit_once(' ')).expect(series);
    value.parse().unwrap()
}
