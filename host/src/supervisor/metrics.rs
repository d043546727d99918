//! The metrics of the host and of its plugins, in Prometheus' text format.

use super::Supervisor;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{GaugeVec, Opts, TextEncoder};
use std::collections::BTreeMap;

impl Supervisor {
    pub(super) fn metrics(&self) -> prometheus::Result<String> {
        let gauges = |name, help, label| GaugeVec::new(Opts::new(name, help), &[label]);
        let leader = gauges(
            "leader_election_master_status",
            "1 if this host holds the Lease.",
            "name",
        )?;
        let objects = gauges(
            "oarlock_watch_objects",
            "Objects in a watch's cache.",
            "watch",
        )?;
        let silence = gauges(
            "oarlock_watch_silence_seconds",
            "Time since a watch last heard from the API server.",
            "watch",
        )?;
        self.lease.iter().for_each(|lease| {
            leader
                .with_label_values(&[&lease.name])
                .set(u8::from(*self.is_leader.borrow()).into())
        });
        for watch in self.environment.cluster.watches.running() {
            let label = [watch.query.to_string()];
            objects
                .with_label_values(&label)
                .set(watch.store.len() as f64);
            watch.store.progress().inspect(|progress| {
                silence
                    .with_label_values(&label)
                    .set(progress.heard_at.elapsed().as_secs_f64())
            });
        }
        let plugins: Vec<_> = self.plugins.lock().values().cloned().collect();
        let of_plugins = plugins.iter().flat_map(|plugin| {
            [
                plugin.meters.collect(),
                plugin.metrics.collect(&plugin.name),
            ]
            .concat()
        });

        let mut families: BTreeMap<String, MetricFamily> = BTreeMap::new();
        let all = [leader, objects, silence]
            .into_iter()
            .flat_map(|gauges| gauges.collect())
            .chain(of_plugins);
        for mut family in all.filter(|family| !family.get_metric().is_empty()) {
            let series = family.take_metric();
            families
                .entry(family.name().into())
                .or_insert(family)
                .mut_metric()
                .extend(series);
        }
        TextEncoder::new().encode_to_string(&Vec::from_iter(families.into_values()))
    }
}
