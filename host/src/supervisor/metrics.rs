//! The metrics of the host and of its plugins, in Prometheus' text format.

use super::running::RunningPlugins;
use crate::cluster::Watches;
use oarlock_contract::reconcile::Key;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{Registry, TextEncoder, register_gauge_vec_with_registry};
use std::sync::Arc;
use tokio::sync::watch;

/// What a scrape reads.
pub struct Exporter {
    pub lease: Option<Key>,
    pub is_leader: watch::Receiver<bool>,
    pub watches: Arc<Watches>,
    pub running: RunningPlugins,
}

impl Exporter {
    /// Each scrape has a new registry, so a watch or a plugin that is gone leaves no series behind.
    pub fn encode(&self) -> prometheus::Result<String> {
        let registry = Registry::new();
        self.register_leadership(&registry)?;
        self.register_watches(&registry)?;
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
        let value = f64::from(*self.is_leader.borrow());
        leader.with_label_values(&[&lease.name]).set(value);
        Ok(())
    }

    fn register_watches(&self, registry: &Registry) -> prometheus::Result<()> {
        let objects = register_gauge_vec_with_registry!(
            "oarlock_watch_objects",
            "Objects in a watch's cache.",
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
