//! The metrics of the host and of its plugins, in Prometheus' text format.

use super::leadership::Leadership;
use super::running::{RunningPlugins, UnclaimedPlugins};
use crate::cluster::Watches;
use crate::log;
use crate::plugin::Meters;
use crate::webhook::Webhooks;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::Sandbox;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{
    Registry, TextEncoder, register_gauge_vec_with_registry, register_gauge_with_registry,
    register_int_counter_vec_with_registry, register_int_counter_with_registry,
};
use std::borrow::Cow;
use std::env::consts;
use std::sync::Arc;
use tokio::sync::watch;

/// What a scrape reads.
pub struct Exporter {
    pub lease: Option<Key>,
    pub leadership: watch::Receiver<Leadership>,
    pub sandbox: Arc<Sandbox>,
    pub watches: Arc<Watches>,
    pub webhooks: Option<Arc<Webhooks>>,
    pub running: RunningPlugins,
    pub unclaimed: UnclaimedPlugins,
}

impl Exporter {
    /// Each scrape has a new registry, so a watch or a plugin that is gone leaves no series behind.
    pub fn encode(&self) -> prometheus::Result<String> {
        let registry = Registry::new();
        self.register_leadership(&registry)?;
        self.register_watches(&registry)?;
        self.register_shares(&registry)?;
        self.register_certificate(&registry)?;
        registry.register(Box::new(PluginCollector {
            webhooks: self.webhooks.clone(),
            running: self.running.clone(),
            unclaimed: self.unclaimed.clone(),
        }))?;
        register_process(&registry)?;
        let text = TextEncoder::new().encode_to_string(&registry.gather())?;
        Ok(text.split_inclusive('\n').map(with_go_s_bound).collect())
    }

    fn register_leadership(&self, registry: &Registry) -> prometheus::Result<()> {
        let Some(lease) = &self.lease else {
            return Ok(());
        };
        let leader = register_gauge_vec_with_registry!(
            "leader_election_master_status",
            "1 if this host holds the Lease.",
            &["name"],
            registry
        )?;
        let value = f64::from(self.leadership.borrow().is_leader);
        leader.with_label_values(&[&lease.name]).set(value);
        Ok(())
    }

    fn register_certificate(&self, registry: &Registry) -> prometheus::Result<()> {
        let Some(expiry) = self
            .webhooks
            .as_ref()
            .and_then(|all| all.certificate_expiry())
        else {
            return Ok(());
        };
        let gauge = register_gauge_with_registry!(
            "oarlock_webhook_certificate_expiry_timestamp_seconds",
            "When the certificate of the webhook server expires.",
            registry
        )?;
        gauge.set(expiry.as_second() as f64);
        Ok(())
    }

    /// Of memory and of the log.
    fn register_shares(&self, registry: &Registry) -> prometheus::Result<()> {
        let memory = register_gauge_with_registry!(
            "oarlock_guest_memory_bytes",
            "What calls in flight use of --guest-memory.",
            registry
        )?;
        memory.set(self.sandbox.memory_in_use() as f64);
        let blocked = register_int_counter_with_registry!(
            "oarlock_log_lines_lost_total",
            "Lines that were dropped because the log was not read.",
            registry
        )?;
        blocked.inc_by(log::lines_lost_to_blocking());
        let over_volume = register_int_counter_vec_with_registry!(
            "oarlock_log_lines_dropped_total",
            "Lines that were dropped because a plugin logged too much.",
            &["controller"],
            registry
        )?;
        for plugin in self.running.list() {
            let dropped = log::lines_over_volume(&plugin.name);
            over_volume
                .with_label_values(&[&plugin.name])
                .inc_by(dropped);
        }
        Ok(())
    }

    fn register_watches(&self, registry: &Registry) -> prometheus::Result<()> {
        let objects = register_gauge_vec_with_registry!(
            "oarlock_watch_objects",
            "Objects in a watch's cache.",
            &["watch"],
            registry
        )?;
        let bytes = register_gauge_vec_with_registry!(
            "oarlock_watch_bytes",
            "What a watch's cache counts towards limits.cache.",
            &["watch"],
            registry
        )?;
        let silence = register_gauge_vec_with_registry!(
            "oarlock_watch_silence_seconds",
            "Time since a watch last heard from the API server.",
            &["watch"],
            registry
        )?;
        for watch in self.watches.running() {
            let labels = [watch.query.to_string()];
            let count = watch.store.len() as f64;
            objects.with_label_values(&labels).set(count);
            bytes
                .with_label_values(&labels)
                .set(watch.store.bytes() as f64);
            if let Some(progress) = watch.store.progress() {
                let seconds = progress.heard_at.elapsed().as_secs_f64();
                silence.with_label_values(&labels).set(seconds);
            }
        }
        Ok(())
    }
}

fn register_process(registry: &Registry) -> prometheus::Result<()> {
    #[cfg(target_os = "linux")]
    registry.register(Box::new(
        prometheus::process_collector::ProcessCollector::for_self(),
    ))?;
    let build = register_gauge_vec_with_registry!(
        "oarlock_build_info",
        "1, with the host's version and platform.",
        &["version", "os", "arch"],
        registry
    )?;
    let labels = [env!("CARGO_PKG_VERSION"), consts::OS, consts::ARCH];
    build.with_label_values(&labels).set(1.0);
    Ok(())
}

/// Go writes a bucket's bound below 0.0001 as `1e-08`. Before version 3, Prometheus compares bounds
/// as text, so another spelling would be another bucket.
fn with_go_s_bound(line: &str) -> Cow<'_, str> {
    let respell = || {
        let (start, rest) = line.split_once(",le=\"")?;
        let (bound, end) = rest.split_once('"')?;
        let bound = bound.parse::<f64>().ok().filter(|bound| *bound < 1e-4)?;
        let bound = format!("{bound:e}").replace("e-", "e-0");
        Some(format!("{start},le=\"{bound}\"{end}"))
    };
    let respelt = line.starts_with("workqueue_").then(respell).flatten();
    respelt.map_or(line.into(), Cow::from)
}

struct PluginCollector {
    webhooks: Option<Arc<Webhooks>>,
    running: RunningPlugins,
    unclaimed: UnclaimedPlugins,
}

impl Collector for PluginCollector {
    /// None is declared: plugins choose their own metrics, and a registry would refuse two that
    /// have one name and different labels.
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut unclaimed = self.unclaimed.list();
        let mut families = Vec::new();
        let running = self.running.list();
        for endpoint in self.webhooks.iter().flat_map(|all| all.endpoints()) {
            families.extend(endpoint.collect_metrics());
            let plugin = &endpoint.plugin;
            // One that runs here reports these itself.
            if running.iter().all(|other| other.name != plugin.name) {
                families.extend(plugin.metrics.collect(&plugin.name));
            }
        }
        for plugin in running {
            // It may have been claimed just now.
            unclaimed.remove(&plugin.name);
            families.extend(plugin.collect_metrics());
        }
        for name in unclaimed {
            families.extend(Meters::new(&name).state.collect_as_down());
        }
        families
    }
}
