//! The host's metrics about one plugin. Where controller-runtime has a metric of the same meaning, its name is used.

use prometheus::core::Collector;
use prometheus::proto::MetricFamily;
use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, IntGauge, Opts};

const SECONDS: [f64; 14] = [
    0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0,
];

macro_rules! meters {
    ($($field:ident: $type:ident = $name:literal $(by $label:literal)?, $help:literal;)*) => {
        pub struct Meters {
            $(pub $field: $type,)*
        }

        impl Meters {
            pub fn new(plugin: &str) -> Self {
                Self { $($field: Meter::make(options(plugin, $name, $help), &[$($label)?]).expect("the metric's names are valid"),)* }
            }

            pub fn collect(&self) -> Vec<MetricFamily> {
                [$(self.$field.collect(),)*].concat()
            }
        }
    };
}

meters! {
    reconciles: IntCounterVec = "controller_runtime_reconcile_total" by "result", "Reconciles, by result.";
    errors: IntCounter = "controller_runtime_reconcile_errors_total", "Reconciles that failed.";
    permanent_errors: IntCounter = "controller_runtime_terminal_reconcile_errors_total", "Failures that are not retried.";
    duration: Histogram = "controller_runtime_reconcile_time_seconds", "How long a reconcile takes.";
    workers: IntGauge = "controller_runtime_active_workers", "Calls in flight.";
    concurrency: IntGauge = "controller_runtime_max_concurrent_reconciles", "How many calls may be in flight.";
    depth: IntGauge = "workqueue_depth", "Objects that wait for their turn.";
    adds: IntCounter = "workqueue_adds_total", "Objects that were queued.";
    retries: IntCounter = "workqueue_retries_total", "Reconciles that are to be retried.";
    wait: Histogram = "workqueue_queue_duration_seconds", "How long an object waits for its turn.";
    host_calls: IntCounterVec = "oarlock_host_calls_total" by "interface", "Host calls, by interface.";
    denials: IntCounter = "oarlock_denials_total", "Host calls that were denied.";
    traps: IntCounter = "oarlock_traps_total", "Calls that trapped or broke a limit.";
    throttles: IntCounter = "oarlock_throttles_total", "Reconciles that waited because their object kept being rewritten or failing.";
    swaps: IntCounter = "oarlock_swaps_total", "Changes of the running revision.";
    rollbacks: IntCounter = "oarlock_rollbacks_total", "Revisions that failed their probation.";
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
    pub fn reconciles_with(&self, result: ReconcileResult) -> IntCounter {
        let label = match result {
            ReconcileResult::Success => "success",
            ReconcileResult::RequeueAfter => "requeue_after",
            ReconcileResult::Error => "error",
        };
        self.reconciles.with_label_values(&[label])
    }
}

pub fn options(plugin: &str, name: &str, help: &str) -> Opts {
    let options = Opts::new(name, help).const_label("controller", plugin);
    if name.starts_with("workqueue_") {
        options.const_label("name", plugin)
    } else {
        options
    }
}

trait Meter: Sized {
    fn make(options: Opts, labels: &[&str]) -> prometheus::Result<Self>;
}

impl Meter for IntCounter {
    fn make(options: Opts, _: &[&str]) -> prometheus::Result<Self> {
        Self::with_opts(options)
    }
}

impl Meter for IntGauge {
    fn make(options: Opts, _: &[&str]) -> prometheus::Result<Self> {
        Self::with_opts(options)
    }
}

impl Meter for IntCounterVec {
    fn make(options: Opts, labels: &[&str]) -> prometheus::Result<Self> {
        Self::new(options, labels)
    }
}

impl Meter for Histogram {
    fn make(options: Opts, _: &[&str]) -> prometheus::Result<Self> {
        Self::with_opts(HistogramOpts::from(options).buckets(SECONDS.into()))
    }
}
