//! The host's metrics about one plugin.
//!
//! Where controller-runtime has a metric of the same meaning, its name is used.

use super::state_meters::StateMeters;
use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{
    Gauge, Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry,
};
use std::time::Duration;

/// controller-runtime's, since histograms can be summed only if their buckets are the same.
const RECONCILE_BUCKETS: [f64; 40] = [
    0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9,
    1.0, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 3.5, 4.0, 4.5, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 15.0, 20.0,
    25.0, 30.0, 40.0, 50.0, 60.0,
];

/// controller-runtime's too. They are multiplied out as it does, so they have its rounding errors.
fn queue_buckets() -> Vec<f64> {
    let bounds = std::iter::successors(Some(1e-8), |bound| Some(bound * 10.0));
    bounds.take(12).collect()
}

/// The metrics are in a registry of the plugin's own, so its series go when it does.
pub struct Meters {
    pub reconciles: IntCounterVec,
    pub errors: IntCounter,
    pub permanent_errors: IntCounter,
    pub duration: Histogram,
    pub workers: IntGauge,
    pub concurrency: IntGauge,
    pub depth: IntGauge,
    pub adds: IntCounter,
    pub retries: IntCounter,
    pub wait: Histogram,
    pub work_duration: Histogram,
    longest_running: Gauge,
    unfinished_work: Gauge,
    pub state: StateMeters,
    pub host_calls: IntCounterVec,
    pub denials: IntCounter,
    pub traps: IntCounter,
    pub throttles: IntCounter,
    pub forgotten_deletions: IntCounter,
    pub swaps: IntCounter,
    pub rollbacks: IntCounter,
    /// These two have series only during a trial.
    pub trial_objects: IntGaugeVec,
    pub trial_reconciles: IntCounterVec,
    registry: Registry,
}

/// How a reconcile ended, as metrics say it.
#[derive(Clone, Copy)]
pub enum ReconcileResult {
    Success,
    RequeueAfter,
    Error,
}

impl ReconcileResult {
    pub const ALL: [Self; 3] = [Self::Success, Self::RequeueAfter, Self::Error];
}

impl Meters {
    pub fn new(plugin: &str) -> Self {
        let factory = Factory {
            plugin,
            registry: Registry::new(),
        };
        Self {
            reconciles: factory.counter_by(
                &["result"],
                "controller_runtime_reconcile_total",
                "Reconciles, by result.",
            ),
            errors: factory.counter(
                "controller_runtime_reconcile_errors_total",
                "Reconciles that failed.",
            ),
            permanent_errors: factory.counter(
                "controller_runtime_terminal_reconcile_errors_total",
                "Failures that are not retried.",
            ),
            duration: factory.histogram(
                "controller_runtime_reconcile_time_seconds",
                "How long a reconcile takes.",
                RECONCILE_BUCKETS.into(),
            ),
            workers: factory.gauge("controller_runtime_active_workers", "Calls in flight."),
            concurrency: factory.gauge(
                "controller_runtime_max_concurrent_reconciles",
                "How many calls may be in flight.",
            ),
            depth: factory.gauge("workqueue_depth", "Objects that wait for their turn."),
            adds: factory.counter("workqueue_adds_total", "Objects that were queued."),
            retries: factory.counter(
                "workqueue_retries_total",
                "Reconciles that are to be retried.",
            ),
            wait: factory.histogram(
                "workqueue_queue_duration_seconds",
                "How long an object waits for its turn.",
                queue_buckets(),
            ),
            work_duration: factory.histogram(
                "workqueue_work_duration_seconds",
                "How long an object's turn takes.",
                queue_buckets(),
            ),
            longest_running: factory.float_gauge(
                "workqueue_longest_running_processor_seconds",
                "The age of the oldest reconcile in flight.",
            ),
            unfinished_work: factory.float_gauge(
                "workqueue_unfinished_work_seconds",
                "The ages of all reconciles in flight, summed.",
            ),
            state: StateMeters::new(&factory),
            host_calls: factory.counter_by(
                &["interface"],
                "oarlock_host_calls_total",
                "Host calls, by interface.",
            ),
            denials: factory.counter("oarlock_denials_total", "Host calls that were denied."),
            traps: factory.counter(
                "oarlock_traps_total",
                "Calls that trapped or broke a limit.",
            ),
            throttles: factory.counter(
                "oarlock_throttles_total",
                "Reconciles that waited because their object kept being rewritten or failing.",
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
            registry: factory.registry,
        }
    }

    /// The counter of reconciles with this result.
    pub fn reconciles_with(&self, result: ReconcileResult) -> IntCounter {
        let label = match result {
            ReconcileResult::Success => "success",
            ReconcileResult::RequeueAfter => "requeue_after",
            ReconcileResult::Error => "error",
        };
        self.reconciles.with_label_values(&[label])
    }

    /// Of the reconciles in flight.
    pub(super) fn set_ages(&self, ages: &[Duration]) {
        let oldest = ages.iter().max().copied().unwrap_or_default();
        self.longest_running.set(oldest.as_secs_f64());
        let sum: Duration = ages.iter().sum();
        self.unfinished_work.set(sum.as_secs_f64());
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

/// Makes and registers the metrics of one plugin.
pub(super) struct Factory<'a> {
    plugin: &'a str,
    registry: Registry,
}

impl Factory<'_> {
    fn counter(&self, name: &str, help: &str) -> IntCounter {
        let options = options(self.plugin, name, help);
        self.register(IntCounter::with_opts(options))
    }

    fn counter_by(&self, labels: &[&str], name: &str, help: &str) -> IntCounterVec {
        let options = options(self.plugin, name, help);
        self.register(IntCounterVec::new(options, labels))
    }

    fn float_gauge(&self, name: &str, help: &str) -> Gauge {
        let options = options(self.plugin, name, help);
        self.register(Gauge::with_opts(options))
    }

    pub fn gauge(&self, name: &str, help: &str) -> IntGauge {
        let options = options(self.plugin, name, help);
        self.register(IntGauge::with_opts(options))
    }

    pub fn gauge_by(&self, labels: &[&str], name: &str, help: &str) -> IntGaugeVec {
        let options = options(self.plugin, name, help);
        self.register(IntGaugeVec::new(options, labels))
    }

    fn histogram(&self, name: &str, help: &str, buckets: Vec<f64>) -> Histogram {
        let options = HistogramOpts::from(options(self.plugin, name, help));
        let options = options.buckets(buckets);
        self.register(Histogram::with_opts(options))
    }

    fn register<M: Collector + Clone + 'static>(&self, metric: prometheus::Result<M>) -> M {
        let metric = metric.expect("the metric's names are valid");
        self.registry
            .register(Box::new(metric.clone()))
            .expect("each metric has a name of its own");
        metric
    }
}
