//! The host's metrics about one controller or timer.
//!
//! Where controller-runtime has a metric of the same meaning, its name is used.

use super::meters::Factory;
use super::queue_key::QueueId;
use prometheus::proto::MetricFamily;
use prometheus::{Gauge, Histogram, IntCounter, IntCounterVec, IntGauge, Registry};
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

/// They are in a registry of their own, so the series go when no revision has that queue.
pub struct QueueMeters {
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
    pub throttles: IntCounter,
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

impl QueueMeters {
    pub fn new(plugin: &str, queue: &QueueId) -> Self {
        let factory = Factory::new(plugin, queue.name());
        let meters = Self {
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
            throttles: factory.counter(
                "oarlock_throttles_total",
                "Reconciles that waited because their object kept being rewritten or failing.",
            ),
            registry: factory.registry,
        };
        // A series that begins at 1 hides its first increase.
        for result in ReconcileResult::ALL {
            meters.reconciles_with(result);
        }
        meters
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
