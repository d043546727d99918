//! Judges a new revision by its reconciles. A plain state machine: the caller brings the time.

use crate::controller::Ending;
use ahash::AHashSet;
use oarlock_contract::reconcile::Key;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// An error counts once it has stood this long: a retry may mend it, or the watch may yet report the edit behind it.
const GRACE: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Good,
    Bad(String),
}

struct Suspect {
    since: Instant,
    /// When a retry last failed too. Unset for an error that is not retried, which stands as time goes by.
    confirmed_at: Option<Instant>,
    cause: String,
}

pub struct Probation {
    ends_at: Instant,
    /// What the full pass has yet to reach.
    unvisited: AHashSet<Arc<Key>>,
    /// Objects that the old revision failed on too, so that nothing on them counts.
    failing_before: HashSet<Key>,
    /// Objects that the old revision has not handled as they are now, so that errors on them do not count.
    /// Unset when that is true of all: nothing ran just before, or it ran under other terms.
    changed: Option<HashSet<Key>>,
    suspects: HashMap<Key, Suspect>,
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
            suspects: HashMap::new(),
            fault: None,
        }
    }

    pub fn changed(&mut self, key: &Key) {
        self.suspects.remove(key);
        self.changed
            .iter_mut()
            .for_each(|changed| _ = changed.insert(key.clone()));
    }

    /// The administrator changed the grants, so errors may no longer be the revision's doing.
    pub fn excuse_errors(&mut self) {
        self.changed = None;
        self.suspects.clear();
    }

    pub fn fail(&mut self, cause: String) {
        self.fault.get_or_insert(cause);
    }

    pub fn observe(&mut self, key: &Key, ending: &Ending, now: Instant) {
        match ending {
            // It proves nothing either way, so the object must be visited again.
            Ending::Outage(_) if self.suspects.remove(key).is_some() => {
                _ = self.unvisited.insert(key.clone().into())
            }
            Ending::Outage(_) if self.counts_errors(key) => {}
            _ => _ = self.unvisited.remove(key),
        }
        if self.unvisited.is_empty() {
            self.unvisited.shrink_to_fit();
        }
        match ending {
            Ending::Success => _ = self.suspects.remove(key),
            Ending::Fault(cause) if !self.failing_before.contains(key) => {
                self.fail(format!("on {key}, {cause}"))
            }
            Ending::Error(cause) | Ending::PermanentError(cause) if self.counts_errors(key) => {
                let since = self.suspects.get(key).map_or(now, |suspect| suspect.since);
                let confirmed_at = matches!(ending, Ending::Error(_)).then_some(now);
                self.suspects.insert(
                    key.clone(),
                    Suspect {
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
        let proven = self
            .suspects
            .iter()
            .find(|(_, it)| it.since + GRACE <= it.confirmed_at.unwrap_or(now));
        let proven = proven.map(|(key, it)| {
            format!(
                "it fails on {key}, which the previous revision handled: {}",
                it.cause
            )
        });
        let has_passed =
            now >= self.ends_at && self.unvisited.is_empty() && self.suspects.is_empty();
        self.fault
            .clone()
            .or(proven)
            .map(Verdict::Bad)
            .or(has_passed.then_some(Verdict::Good))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(name: &str) -> Key {
        Key::new(None, name)
    }

    /// The verdict a long time after `script`, on the objects `a` and `old`, of which `old` failed before.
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
            verdict_after(|it, end| end(it, "a", Ending::Success)),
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
        let trapped = verdict_after(|it, end| end(it, "new", Ending::Fault("it trapped".into())));
        assert_eq!(trapped, Some(Verdict::Bad("on new, it trapped".into())));
        let permanent = verdict_after(|it, end| end(it, "a", Ending::PermanentError("no".into())));
        let repeated = verdict_after(|it, end| {
            end(it, "a", error());
            it.observe(&key("a"), &error(), Instant::now() + GRACE);
        });
        assert!(matches!(
            [permanent, repeated],
            [Some(Verdict::Bad(_)), Some(Verdict::Bad(_))]
        ));
    }

    #[test]
    fn one_error_proves_nothing_however_late_its_retry_is() {
        assert_eq!(verdict_after(|it, end| end(it, "a", error())), None);
    }

    #[test]
    fn an_error_is_excused_by_a_retry_or_by_an_edit_even_if_that_is_reported_late() {
        let retried = verdict_after(|it, end| {
            [error(), Ending::Success]
                .into_iter()
                .for_each(|ending| end(it, "a", ending))
        });
        let edited = verdict_after(|it, end| {
            end(it, "a", error());
            it.changed(&key("a"));
            end(it, "a", error());
        });
        assert_eq!(
            [retried, edited],
            [Some(Verdict::Good), Some(Verdict::Good)]
        );
    }

    #[test]
    fn an_outage_only_delays_the_verdict() {
        let outage = || Ending::Outage("down".into());
        assert_eq!(verdict_after(|it, end| end(it, "a", outage())), None);
        assert_eq!(
            verdict_after(|it, end| [error(), outage()]
                .into_iter()
                .for_each(|ending| end(it, "a", ending))),
            None
        );
    }
}
