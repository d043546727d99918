//! Judges a new revision by its reconciles. A plain state machine: the caller brings the time.

use crate::controller::Ending;
use ahash::AHashSet;
use oarlock_contract::reconcile::Key;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// An error counts once it has stood this long: a retry may mend it, or the watch may yet report
/// the edit behind it.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Good,
    Bad(String),
}

/// An error that may yet count against the revision.
struct PendingError {
    since: Instant,
    /// When a retry last failed too. Unset for an error that is not retried, which stands as
    /// time goes by.
    confirmed_at: Option<Instant>,
    cause: String,
}

pub struct Probation {
    ends_at: Instant,
    /// What the full pass has yet to reach.
    unvisited: AHashSet<Arc<Key>>,
    /// Objects that the old revision failed on too, so that nothing on them counts.
    failing_before: HashSet<Key>,
    /// Objects that the old revision has not handled as they are now, so that errors on them do not
    /// count. Unset when that is true of all: nothing ran just before, or it ran under other grants
    /// or limits.
    changed: Option<HashSet<Key>>,
    pending_errors: HashMap<Key, PendingError>,
    fault: Option<String>,
}

impl Probation {
    pub fn new(
        ends_at: Instant,
        objects: AHashSet<Arc<Key>>,
        failing_before: HashSet<Key>,
        changed: Option<HashSet<Key>>,
    ) -> Self {
        Self {
            ends_at,
            unvisited: objects,
            failing_before,
            changed,
            pending_errors: HashMap::new(),
            fault: None,
        }
    }

    pub fn changed(&mut self, key: &Key) {
        self.pending_errors.remove(key);
        if let Some(changed) = &mut self.changed {
            changed.insert(key.clone());
        }
    }

    /// The administrator changed the grants, so errors may no longer be the revision's doing.
    pub fn excuse_errors(&mut self) {
        self.changed = None;
        self.pending_errors.clear();
    }

    pub fn fail(&mut self, cause: String) {
        self.fault.get_or_insert(cause);
    }

    pub fn observe(&mut self, key: &Key, ending: &Ending, now: Instant) {
        if matches!(ending, Ending::Outage(_)) {
            // It proves nothing either way, so the object must be visited again.
            let was_pending = self.pending_errors.remove(key).is_some();
            if was_pending {
                self.unvisited.insert(key.clone().into());
            } else if !self.counts_errors(key) {
                self.unvisited.remove(key);
            }
        } else {
            self.unvisited.remove(key);
        }
        if self.unvisited.is_empty() {
            self.unvisited.shrink_to_fit();
        }
        match ending {
            Ending::Success => {
                self.pending_errors.remove(key);
            }
            Ending::Fault(cause) if !self.failing_before.contains(key) => {
                self.fail(format!("on {key}, {cause}"))
            }
            Ending::Error(cause) | Ending::PermanentError(cause) if self.counts_errors(key) => {
                let since = self
                    .pending_errors
                    .get(key)
                    .map_or(now, |pending| pending.since);
                let confirmed_at = match ending {
                    Ending::Error(_) => Some(now),
                    _ => None,
                };
                self.pending_errors.insert(
                    key.clone(),
                    PendingError {
                        since,
                        confirmed_at,
                        cause: cause.clone(),
                    },
                );
            }
            _ => {}
        }
    }

    fn counts_errors(&self, key: &Key) -> bool {
        self.changed
            .as_ref()
            .is_some_and(|changed| !changed.contains(key))
            && !self.failing_before.contains(key)
    }

    pub fn verdict(&self, now: Instant) -> Option<Verdict> {
        if let Some(fault) = &self.fault {
            return Some(Verdict::Bad(fault.clone()));
        }
        for (key, pending) in &self.pending_errors {
            if pending.since + GRACE <= pending.confirmed_at.unwrap_or(now) {
                return Some(Verdict::Bad(format!(
                    "it fails on {key}, which the previous revision handled: {}",
                    pending.cause
                )));
            }
        }
        if now >= self.ends_at && self.unvisited.is_empty() && self.pending_errors.is_empty() {
            return Some(Verdict::Good);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Key {
        Key::new(None, name)
    }

    /// The verdict a long time after `script`, on the objects `a` and `old`, of which `old` failed
    /// before.
    fn verdict_after(
        script: impl FnOnce(&mut Probation, &dyn Fn(&mut Probation, &str, Ending)),
    ) -> Option<Verdict> {
        let now = Instant::now();
        let mut probation = Probation::new(
            now + GRACE,
            [key("a").into(), key("old").into()].into(),
            [key("old")].into(),
            Some(HashSet::new()),
        );
        probation.observe(&key("old"), &Ending::Fault("as before".into()), now);
        script(&mut probation, &|probation, name, ending| {
            probation.observe(&key(name), &ending, now)
        });
        probation.verdict(now + GRACE * 10)
    }

    fn error() -> Ending {
        Ending::Error("no".into())
    }

    #[test]
    fn a_revision_is_good_after_a_full_pass_and_its_time() {
        assert_eq!(verdict_after(|_, _| {}), None);
        assert_eq!(
            verdict_after(|probation, end| end(probation, "a", Ending::Success)),
            Some(Verdict::Good)
        );
        let now = Instant::now();
        assert_eq!(
            Probation::new(now + GRACE, [].into(), [].into(), None).verdict(now),
            None
        );
    }

    #[test]
    fn a_trap_or_a_lasting_error_is_bad() {
        let trapped = verdict_after(|probation, end| {
            end(probation, "new", Ending::Fault("it trapped".into()))
        });
        assert_eq!(trapped, Some(Verdict::Bad("on new, it trapped".into())));
        let permanent = verdict_after(|probation, end| {
            end(probation, "a", Ending::PermanentError("no".into()))
        });
        let repeated = verdict_after(|probation, end| {
            end(probation, "a", error());
            probation.observe(&key("a"), &error(), Instant::now() + GRACE);
        });
        assert!(matches!(
            [permanent, repeated],
            [Some(Verdict::Bad(_)), Some(Verdict::Bad(_))]
        ));
    }

    #[test]
    fn one_error_proves_nothing_however_late_its_retry_is() {
        assert_eq!(
            verdict_after(|probation, end| end(probation, "a", error())),
            None
        );
    }

    #[test]
    fn an_error_is_excused_by_a_retry_or_by_an_edit_even_if_that_is_reported_late() {
        let retried = verdict_after(|probation, end| {
            end(probation, "a", error());
            end(probation, "a", Ending::Success);
        });
        let edited = verdict_after(|probation, end| {
            end(probation, "a", error());
            probation.changed(&key("a"));
            end(probation, "a", error());
        });
        assert_eq!(
            [retried, edited],
            [Some(Verdict::Good), Some(Verdict::Good)]
        );
    }

    #[test]
    fn an_outage_only_delays_the_verdict() {
        let outage = || Ending::Outage("down".into());
        assert_eq!(
            verdict_after(|probation, end| end(probation, "a", outage())),
            None
        );
        let after_an_error = verdict_after(|probation, end| {
            end(probation, "a", error());
            end(probation, "a", outage());
        });
        assert_eq!(after_an_error, None);
    }
}
