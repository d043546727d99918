//! The objects that failed their latest reconcile, for status.

use crate::controller::{Ending, Report};
use crate::plugin::QueueKey;
use oarlock_api::ObjectFailure;
use oarlock_text::clip;
use std::collections::HashMap;
use std::time::Instant;

/// How many objects a list in status names.
pub const SHOWN_OBJECTS: usize = 5;
const LONGEST_CAUSE: usize = 512;

/// Each has the time at which it began to fail as it does.
#[derive(Default)]
pub struct Failures(HashMap<QueueKey, (Instant, String)>);

impl Failures {
    /// Tells whether that changed what is known of the object.
    pub fn update(&mut self, report: &Report) -> bool {
        let key = report.key;
        let cause = match &report.ending {
            Ending::Success | Ending::Skipped => return self.0.remove(key).is_some(),
            Ending::Error(cause) | Ending::Fault(cause) | Ending::Interrupted(cause) => cause,
        };
        let cause = clip(cause, LONGEST_CAUSE);
        let differs = self.0.get(key).is_none_or(|(_, before)| before != cause);
        if differs {
            self.0.insert(key.clone(), (Instant::now(), cause.into()));
        }
        differs
    }

    pub fn retain(&mut self, is_in_scope: impl Fn(&QueueKey) -> bool) {
        self.0.retain(|key, _| is_in_scope(key));
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The latest few.
    pub fn latest(&self) -> Vec<ObjectFailure> {
        let mut by_recency = Vec::from_iter(&self.0);
        by_recency.sort_unstable_by_key(|(_, (since, _))| std::cmp::Reverse(*since));
        by_recency.truncate(SHOWN_OBJECTS);
        let shown = by_recency
            .into_iter()
            .map(|(key, (_, error))| ObjectFailure {
                work: key.work(),
                error: error.clone(),
            });
        shown.collect()
    }
}
