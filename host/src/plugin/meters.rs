//! The host's metrics about one plugin.

use super::queue_key::QueueId;
use super::queue_meters::QueueMeters;
use super::state_meters::StateMeters;
use parking_lot::Mutex;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{
    Gauge, Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge,
    IntGaugeVec, Opts, Registry,
};
use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

/// The metrics are in a registry of the plugin's own, so its series go when it does.
pub struct Meters {
    pub state: StateMeters,
    pub host_calls: IntCounterVec,
    pub denials: IntCounter,
    pub skipped_applies: IntCounter,
    pub traps: IntCounter,
    pub forgotten_deletions: IntCounter,
    pub swaps: IntCounter,
    pub rollbacks: IntCounter,
    /// These two have series only during a trial.
    pub trial_objects: IntGaugeVec,
    pub trial_reconciles: IntCounterVec,
    plugin: String,
    queues: Mutex<BTreeMap<QueueId, Weak<QueueMeters>>>,
    registry: Registry,
}

impl Meters {
    pub fn new(plugin: &str) -> Self {
        let factory = Factory::new(plugin, None);
        Self {
            state: StateMeters::new(&factory),
            host_calls: factory.counter_by(
                &["interface"],
                "oarlock_host_calls_total",
                "Host calls, by interface.",
            ),
            denials: factory.counter("oarlock_denials_total", "Host calls that were denied."),
            skipped_applies: factory.counter("oarlock_skipped_applies_total", "Applies that were not sent, since they would have changed nothing."),
traps: factory.counter(
                "oarlock_traps_total",
                "Calls that trapped or broke a limit.",
            ),
            forgotten_deletions: factory.counter(
                "oarlock_forgotten_deletions_total",
                "Deletions that the plugin was not told of: too many waited, or their namespace left it.",
            ),
            swaps: factory.counter("oarlock_swaps_total", "Changes of the running revision."),
            rollbacks: factory.counter(
                "oarlock_rollbacks_total",
                "Revisions that failed their trial.",
            ),
            trial_objects: factory.gauge_by(
                &["revision", "role"],
                "oarlock_trial_objects",
                "Objects that each revision has during a trial.",
            ),
            trial_reconciles: factory.counter_by(
                &["revision", "role", "result"],
                "oarlock_trial_reconciles_total",
                "Reconciles of each revision during a trial, by result.",
            ),
            plugin: plugin.to_owned(),
            queues: Mutex::default(),
            registry: factory.registry,
        }
    }

    /// They go on counting for as long as anyone holds them.
    pub fn of_queue(&self, queue: &QueueId) -> Arc<QueueMeters> {
        let mut queues = self.queues.lock();
        // A controller may become a timer of the same name, and so with the same labels.
        let mut namesakes = queues
            .iter()
            .filter(|(other, _)| other.name() == queue.name());
        if let Some(meters) = namesakes.find_map(|(_, meters)| meters.upgrade()) {
            return meters;
        }
        queues.retain(|_, meters| meters.strong_count() > 0);
        let meters = Arc::new(QueueMeters::new(&self.plugin, queue));
        queues.insert(queue.clone(), Arc::downgrade(&meters));
        meters
    }

    pub(super) fn queues(&self) -> Vec<(QueueId, Arc<QueueMeters>)> {
        let queues = self.queues.lock();
        let upgrade =
            |(queue, meters): (&QueueId, &Weak<_>)| Some((queue.clone(), meters.upgrade()?));
        queues.iter().filter_map(upgrade).collect()
    }

    pub(super) fn collect(&self) -> Vec<MetricFamily> {
        self.registry.gather()
    }
}

/// Labels a metric with its plugin, as controller-runtime labels one with its controller.
pub fn options(plugin: &str, name: &str, help: &str) -> Opts {
    let options = Opts::new(name, help).const_label("controller", plugin);
    if name.starts_with("workqueue_") {
        options.const_label("name", plugin)
    } else {
        options
    }
}

/// Makes and registers the metrics of one plugin, or of one of its queues.
pub struct Factory<'a> {
    plugin: &'a str,
    queue: Option<&'a str>,
    pub registry: Registry,
}

impl<'a> Factory<'a> {
    pub fn new(plugin: &'a str, queue: Option<&'a str>) -> Self {
        Self {
            plugin,
            queue,
            registry: Registry::new(),
        }
    }

    fn options(&self, name: &str, help: &str) -> Opts {
        let options = options(self.plugin, name, help);
        match self.queue {
            Some(queue) => options.const_label("queue", queue),
            None => options,
        }
    }

    pub fn counter(&self, name: &str, help: &str) -> IntCounter {
        let options = self.options(name, help);
        self.register(IntCounter::with_opts(options))
    }

    pub fn counter_by(&self, labels: &[&str], name: &str, help: &str) -> IntCounterVec {
        let options = self.options(name, help);
        self.register(IntCounterVec::new(options, labels))
    }

    pub fn float_gauge(&self, name: &str, help: &str) -> Gauge {
        let options = self.options(name, help);
        self.register(Gauge::with_opts(options))
    }

    pub fn gauge(&self, name: &str, help: &str) -> IntGauge {
        let options = self.options(name, help);
        self.register(IntGauge::with_opts(options))
    }

    pub fn gauge_by(&self, labels: &[&str], name: &str, help: &str) -> IntGaugeVec {
        let options = self.options(name, help);
        self.register(IntGaugeVec::new(options, labels))
    }

    pub fn histogram(&self, name: &str, help: &str, buckets: Vec<f64>) -> Histogram {
        let options = HistogramOpts::from(self.options(name, help));
        let options = options.buckets(buckets);
        self.register(Histogram::with_opts(options))
    }

    /// It has Prometheus' default buckets.
    pub fn histogram_by(&self, labels: &[&str], name: &str, help: &str) -> HistogramVec {
        let options = HistogramOpts::from(self.options(name, help));
        self.register(HistogramVec::new(options, labels))
    }

    fn register<M: Collector + Clone + 'static>(&self, metric: prometheus::Result<M>) -> M {
        let metric = metric.expect("the metric's names are valid");
        self.registry
            .register(Box::new(metric.clone()))
            .expect("each metric has a name of its own");
        metric
    }
}
