//! What a step of a restore or of upkeep changes in the controller's memory.

use crate::progress::{Recovery, RestorePhase, Restoring};
use crate::record::History;
use crate::state::{Memory, Observed};
use crate::step::{Beginning, RestoreStep, Step};
use oarlock_sdk::Timestamp;

const MOST_PAST_RESTORES: usize = 20;

impl Memory {
    /// Upkeep is noted even if it has failed, so that it is not tried again at once, ahead of all
    /// else. `new_name` is for a restore's seed.
    pub fn note_step(
        &mut self,
        step: &Step,
        has_worked: bool,
        observed: &Observed,
        new_name: impl FnOnce() -> String,
        now: Timestamp,
    ) {
        let recovery = &mut self.upkeep.recovery;
        match step {
            Step::Reclaim { revision, .. } => {
                *recovery = Some(Recovery {
                    earlier: recovery
                        .as_ref()
                        .map_or(0, |last| last.earlier.saturating_add(1)),
                    last_step: now,
                    revision: has_worked.then_some(*revision),
                    ..Recovery::default()
                });
            }
            Step::Defragment(name) => {
                self.upkeep.defragmented.insert(name.clone(), now);
                if let Some(recovery) = recovery {
                    recovery.defragmented.insert(name.clone());
                    recovery.last_step = now;
                }
            }
            Step::Disarm if has_worked => *recovery = None,
            Step::Disarm => recovery.get_or_insert_default().has_failed_to_disarm = true,
            Step::Restore(RestoreStep::Begin(beginning)) => self.begin(beginning, new_name(), now),
            Step::Restore(RestoreStep::Enter(phase)) if has_worked => {
                self.enter(*phase, String::new(), now)
            }
            Step::Restore(RestoreStep::Fail(cause)) => {
                self.enter(RestorePhase::Failed, cause.clone(), now);
            }
            Step::Restore(RestoreStep::Forget) => self.restore = None,
            _ => {}
        }
        self.note_seed(observed);
    }

    fn begin(&mut self, beginning: &Beginning, seed: String, now: Timestamp) {
        self.restore = Some(Restoring {
            name: beginning.name.clone(),
            uid: beginning.uid.clone(),
            fingerprint: beginning.fingerprint.clone(),
            phase: RestorePhase::Preparing,
            since: now,
            seed,
            version: beginning.version.clone(),
            donor: beginning.donor.clone().unwrap_or_default(),
            message: String::new(),
            snapshot_revision: None,
            revision: None,
        });
        if let Err(refusal) = &beginning.donor {
            self.enter(RestorePhase::Failed, refusal.clone(), now);
        }
    }

    fn enter(&mut self, phase: RestorePhase, message: String, now: Timestamp) {
        let Some(restoring) = &mut self.restore else {
            return;
        };
        if restoring.phase.is_final() {
            return;
        }
        restoring.phase = phase;
        restoring.since = now;
        restoring.message = message;
        if phase == RestorePhase::Starting {
            self.marks
                .past_restores
                .insert(0, restoring.fingerprint.clone());
            self.marks.past_restores.truncate(MOST_PAST_RESTORES);
            let history = History {
                version: Some(restoring.version.clone()),
                ..History::default()
            };
            self.members = [(restoring.seed.clone(), history)].into();
            self.cluster_id = None;
            self.has_held_data = true;
            self.upkeep = Default::default();
        }
    }

    /// Keeps what a staged pod says, since that goes before the restore ends.
    fn note_seed(&mut self, observed: &Observed) {
        let Some(restoring) = &mut self.restore else {
            return;
        };
        if restoring.phase == RestorePhase::Starting {
            restoring.message = observed.problems();
        }
        let Some(staged) = observed.staged_pod(&restoring.seed) else {
            return;
        };
        if restoring.phase == RestorePhase::Preparing {
            restoring.message = staged.pod.problem.clone().unwrap_or_default();
        }
        if let Some((snapshot, bump)) = staged.snapshot.as_ref().zip(staged.bump) {
            let revision = snapshot.last_entry_revision.saturating_add(bump);
            restoring.snapshot_revision = Some(snapshot.revision);
            restoring.revision = Some(revision);
            self.note_revision(revision);
        }
    }
}
