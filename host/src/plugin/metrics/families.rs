//! Turns a plugin's series into what Prometheus reads.

use super::objects::Owner;
use super::sample::{MetricKind, SeriesId};
use oarlock_api::PluginId;
use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};
use std::collections::BTreeMap;

/// It builds them by hand: a registered metric for each of many thousand series would be slow.
pub struct Families<'a> {
    plugin: &'a str,
    by_name: BTreeMap<&'a str, (MetricKind, Vec<Metric>)>,
}

impl<'a> Families<'a> {
    pub fn of(plugin: &'a str) -> Self {
        Self {
            plugin,
            by_name: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, id: &'a SeriesId, kind: MetricKind, owner: Option<&Owner>, value: f64) {
        let mut labels = vec![("controller", self.plugin)];
        labels.extend(owner.into_iter().flat_map(Owner::labels));
        for (name, value) in &id.labels {
            labels.push((name, value));
        }
        labels.sort_unstable();
        let entry = self.by_name.entry(&id.name);
        let (_, metrics) = entry.or_insert((kind, Vec::new()));
        metrics.push(metric(&labels, kind, value));
    }

    /// A counter becomes `oarlock_plugin_NAME_total`, and a gauge `oarlock_plugin_NAME`. A tenant's
    /// begin with `oarlock_tenant_`, so that they add nothing to a sum over a Plugin's.
    pub fn finish(self, dropped: usize) -> Vec<MetricFamily> {
        let labels = [("controller", self.plugin)];
        let dropped = metric(&labels, MetricKind::Counter, dropped as f64);
        let mut families = vec![family(
            "oarlock_metrics_dropped",
            "Samples of a plugin's own metrics that were malformed or beyond its bounds.",
            MetricKind::Counter,
            vec![dropped],
        )];
        let is_tenant = PluginId::parse(self.plugin).is_tenant();
        let prefix = if is_tenant { "tenant" } else { "plugin" };
        for (name, (kind, metrics)) in self.by_name {
            let name = format!("oarlock_{prefix}_{name}");
            families.push(family(&name, "Reported by a plugin.", kind, metrics));
        }
        families
    }
}

fn family(name: &str, help: &str, kind: MetricKind, metrics: Vec<Metric>) -> MetricFamily {
    let (suffix, field_type) = match kind {
        MetricKind::Counter => ("_total", MetricType::COUNTER),
        MetricKind::Gauge | MetricKind::ObjectGauge => ("", MetricType::GAUGE),
    };
    let mut family = MetricFamily::default();
    family.set_name(format!("{name}{suffix}"));
    family.set_help(help.to_owned());
    family.set_field_type(field_type);
    family.set_metric(metrics);
    family
}

fn metric(labels: &[(&str, &str)], kind: MetricKind, value: f64) -> Metric {
    let mut metric = Metric::from_label(labels.iter().map(label_pair).collect());
    match kind {
        MetricKind::Counter => {
            let mut counter = Counter::default();
            counter.set_value(value);
            metric.set_counter(counter);
        }
        MetricKind::Gauge | MetricKind::ObjectGauge => {
            let mut gauge = Gauge::default();
            gauge.set_value(value);
            metric.set_gauge(gauge);
        }
    }
    metric
}

fn label_pair(&(name, value): &(&str, &str)) -> LabelPair {
    let mut pair = LabelPair::default();
    pair.set_name(name.to_owned());
    pair.set_value(value.to_owned());
    pair
}
