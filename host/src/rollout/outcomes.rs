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

pub const SHOWN_OBJECTS: usize = 5;

#[derive(Default)]
pub struct Outcomes {
    /// With the time at which each began to fail as it does.
    failing: Mutex<HashMap<Key, (Instant, String)>>,
    /// With the revision that it is about.
    pub probation: Mutex<Option<(String, Probation)>>,
    /// The latest denial that nobody has reported yet.
    pub denial: Mutex<Option<String>>,
    pub news: Notify,
}

impl Outcomes {
    pub fn failing(&self) -> HashSet<Key> {
        self.failing.lock().keys().cloned().collect()
    }

    /// How many objects are failing, and the latest few.
    pub fn failures(&self) -> (usize, Vec<ObjectFailure>) {
        let failing = self.failing.lock();
        let mut latest: Vec<_> = failing.iter().collect();
        latest.sort_unstable_by_key(|(_, (since, _))| std::cmp::Reverse(*since));
        let shown = latest
            .iter()
            .take(SHOWN_OBJECTS)
            .map(|(key, (_, error))| ObjectFailure {
                object: key.to_string(),
                error: error.clone(),
            });
        (failing.len(), shown.collect())
    }
}

impl Observer for Outcomes {
    fn changed(&self, keys: &[Arc<Key>]) {
        if let Some((_, probation)) = &mut *self.probation.lock() {
            keys.iter().for_each(|key| probation.changed(key));
        }
    }

    fn map_faulted(&self, revision: &str, cause: String) {
        if let Some((_, probation)) = self
            .probation
            .lock()
            .as_mut()
            .filter(|(judged, _)| judged == revision)
        {
            probation.fail(format!("in map, {cause}"));
        }
    }

    fn finished(
        &self,
        Report {
            revision,
            key,
            ending,
            denial,
        }: Report,
    ) {
        let now = Instant::now();
        if let Some((_, probation)) = self
            .probation
            .lock()
            .as_mut()
            .filter(|(judged, _)| judged == revision)
        {
            probation.observe(key, &ending, now);
        }
        let mut failing = self.failing.lock();
        let is_news = match &ending {
            Ending::Success => failing.remove(key).is_some(),
            Ending::Error(cause)
            | Ending::PermanentError(cause)
            | Ending::Fault(cause)
            | Ending::Outage(cause) => {
                let cause = clip(cause, 512);
                let differs = failing.get(key).is_none_or(|(_, before)| before != cause);
                if differs {
                    failing.insert(key.clone(), (now, cause.into()));
                }
                differs
            }
        };
        if is_news || denial.is_some() {
            denial
                .into_iter()
                .for_each(|denial| *self.denial.lock() = Some(denial));
            self.news.notify_one();
        }
    }
}
