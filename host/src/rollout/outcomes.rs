//! What a plugin's reconciles have come to: who is failing, and how a probation stands.

use super::probation::Probation;
use crate::controller::{Ending, Observer, Report};
use oarlock_api::ObjectFailure;
use oarlock_contract::reconcile::Key;
use oarlock_text::clip;
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Instant;
use tokio::sync::Notify;

/// How many objects a list in status names.
pub const SHOWN_OBJECTS: usize = 5;
const LONGEST_CAUSE: usize = 512;

#[derive(Default)]
pub struct Outcomes {
    /// With the time at which each began to fail as it does.
    failing: Mutex<HashMap<Key, (Instant, String)>>,
    /// With the revision that it is about.
    pub probation: Mutex<Option<(String, Probation)>>,
    /// The latest denial that nobody has reported yet.
    pub denial: Mutex<Option<String>>,
    /// Notified when there is something new for status or an Event.
    pub updated: Notify,
}

/// The objects that failed their latest reconcile.
pub struct Failures {
    pub count: usize,
    /// The latest few of them.
    pub latest: Vec<ObjectFailure>,
}

impl Outcomes {
    pub fn failing(&self) -> HashSet<Key> {
        self.failing.lock().keys().cloned().collect()
    }

    pub fn failures(&self) -> Failures {
        let failing = self.failing.lock();
        let mut by_recency: Vec<_> = failing.iter().collect();
        by_recency.sort_unstable_by_key(|(_, (since, _))| std::cmp::Reverse(*since));
        let latest = by_recency
            .iter()
            .take(SHOWN_OBJECTS)
            .map(|(key, (_, error))| ObjectFailure {
                object: key.to_string(),
                error: error.clone(),
            });
        Failures {
            count: failing.len(),
            latest: latest.collect(),
        }
    }

    /// Tells whether that changed what is known of the object.
    fn update_failing(&self, key: &Key, ending: &Ending, now: Instant) -> bool {
        let mut failing = self.failing.lock();
        match ending {
            Ending::Success => failing.remove(key).is_some(),
            Ending::Error(cause)
            | Ending::PermanentError(cause)
            | Ending::Fault(cause)
            | Ending::Outage(cause) => {
                let cause = clip(cause, LONGEST_CAUSE);
                let differs = failing.get(key).is_none_or(|(_, before)| before != cause);
                if differs {
                    failing.insert(key.clone(), (now, cause.into()));
                }
                differs
            }
        }
    }
}

impl Observer for Outcomes {
    fn changed(&self, keys: &[Arc<Key>]) {
        if let Some((_, probation)) = &mut *self.probation.lock() {
            for key in keys {
                probation.changed(key);
            }
        }
    }

    fn map_faulted(&self, revision: &str, cause: String) {
        if let Some((judged, probation)) = &mut *self.probation.lock()
            && judged == revision
        {
            probation.fail(format!("in map, {cause}"));
        }
    }

    fn finished(&self, report: Report) {
        let now = Instant::now();
        if let Some((judged, probation)) = &mut *self.probation.lock()
            && judged == report.revision
        {
            probation.observe(report.key, &report.ending, now);
        }
        let mut is_updated = self.update_failing(report.key, &report.ending, now);
        if let Some(denial) = report.denial {
            *self.denial.lock() = Some(denial);
            is_updated = true;
        }
        if is_updated {
            self.updated.notify_one();
        }
    }
}
