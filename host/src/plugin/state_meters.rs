//! Gauges that say what a Plugin's status says, for alerts.

use super::meters::Factory;
use oarlock_api::PluginStatus;
use parking_lot::Mutex;
use prometheus::{IntGauge, IntGaugeVec};

pub struct StateMeters {
    conditions: IntGaugeVec,
    revisions: IntGaugeVec,
    /// The labels that `revisions` has series for.
    shown_revisions: Mutex<Vec<[String; 3]>>,
    suspended: IntGauge,
    failing_objects: IntGauge,
    pub throttled_objects: IntGauge,
}

impl StateMeters {
    pub(super) fn new(factory: &Factory) -> Self {
        Self {
            conditions: factory.gauge_by(
                &["type"],
                "oarlock_condition",
                "1 while this condition of the Plugin is true.",
            ),
            revisions: factory.gauge_by(
                &["revision", "version", "role"],
                "oarlock_revision_info",
                "1 for each revision that runs.",
            ),
            shown_revisions: Mutex::default(),
            suspended: factory.gauge("oarlock_suspended", "1 while spec.suspend is true."),
            failing_objects: factory.gauge(
                "oarlock_failing_objects",
                "Objects whose latest reconcile failed.",
            ),
            throttled_objects: factory.gauge(
                "oarlock_throttled_objects",
                "Objects that are slowed, since the plugin keeps writing or failing for them.",
            ),
        }
    }

    pub fn set(&self, status: &PluginStatus, is_suspended: bool) {
        for condition in &status.conditions {
            let gauge = self.conditions.with_label_values(&[&condition.r#type]);
            gauge.set(condition.is_true().into());
        }
        self.suspended.set(is_suspended.into());
        self.failing_objects.set(status.failing_objects as i64);

        // The new series come first, so that no scrape finds none.
        let running = running_revisions(status);
        for labels in &running {
            self.revisions.with_label_values(labels).set(1);
        }
        let mut shown = self.shown_revisions.lock();
        for labels in shown.iter().filter(|labels| !running.contains(labels)) {
            let _is_gone = self.revisions.remove_label_values(labels);
        }
        *shown = running;
    }
}

fn running_revisions(status: &PluginStatus) -> Vec<[String; 3]> {
    let Some(running) = &status.running else {
        return Vec::new();
    };
    let labels = |revision: &str, version: &str, role| [revision, version, role].map(str::to_owned);
    if !running.on_probation {
        return vec![labels(&running.revision, &running.version, "good")];
    }
    let mut all = vec![labels(&running.revision, &running.version, "candidate")];
    let is_divided = (status.trial.as_ref()).is_some_and(|trial| trial.fallback_objects > 0);
    if let Some(good) = status.last_good.as_ref().filter(|_| is_divided) {
        all.push(labels(&good.revision, &good.version, "good"));
    }
    all
}
