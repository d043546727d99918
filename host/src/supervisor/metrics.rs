//! The metrics of the host and of its plugins, in Prometheus' text format.

use super::leadership::Leadership;
use super::running::RunningPlugins;
use crate::cluster::Watches;
use crate::log;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::Sandbox;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{
    Registry, TextEncoder, register_gauge_vec_with_registry, register_gauge_with_registry,
    register_int_counter_vec_with_registry, register_int_counter_with_registry,
};
use std::sync::Arc;
use tokio::sync::watch;

/// What a scrape reads.
pub struct Exporter {
    pub lease: Option<Key>,
    pub leadership: watch::Receiver<Leadership>,
    pub sandbox: Arc<Sandbox>,
    pub watches: Arc<Watches>,
    pub running: RunningPlugins,
}

impl Exporter {
    /// Each scrape has a new registry, so a watch or a plugin that is gone leaves no series behind.
    pub fn encode(&self) -> prometheus::Result<String> {
        let registry = Registry::new();
        self.register_leadership(&registry)?;
        self.register_watches(&registry)?;
        self.register_shares(&registry)?;
        registry.register(Box::new(PluginCollector(self.running.clone())))?;
        TextEncoder::new().encode_to_string(&registry.gather())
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

struct PluginCollector(RunningPlugins);

impl Collector for PluginCollector {
    /// None is declared: plugins choose their own metrics, and a registry would refuse two that
    /// have one name and different labels.
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let mut families = Vec::new();
        for plugin in self.0.list() {
            families.extend(plugin.meters.collect());
            families.extend(plugin.metrics.collect(&plugin.name));
        }
        families
    }
}
