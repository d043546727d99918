//! What a step of a restore or of upkeep changes in the controller's memory.

use crate::progress::{Recovery, RestorePhase, Restoring};
use crate::record::History;
use crate::state::{Memory, Observed};
use crate::step::{Beginning, RestoreStep, Step};
use oarlock_sdk::Timestamp;

impl Memory {
    /// A defragmentation is noted even if it has failed, so that a member which is slow to do it is
    /// not asked again and again. `new_name` is for a restore's seed.
    pub fn note_step(
        &mut self,
        step: &Step,
        has_worked: bool,
        observed: &Observed,
        new_name: impl FnOnce() -> String,
        now: Timestamp,
    ) {
        match step {
            Step::Reclaim { revision, .. } if has_worked => {
                self.upkeep.recovery = Some(Recovery {
                    began: now,
                    revision: *revision,
                    ..Recovery::default()
                });
            }
            Step::Defragment(name) => {
                self.upkeep.defragmented.insert(name.clone(), now);
                if let Some(recovery) = &mut self.upkeep.recovery {
                    recovery.defragmented.insert(name.clone());
                }
            }
            Step::Disarm if has_worked => self.upkeep.recovery = None,
            Step::Restore(RestoreStep::Begin(beginning)) => self.begin(beginning, new_name(), now),
            Step::Restore(RestoreStep::Enter(phase)) => self.enter(*phase, String::new(), now),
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
        restoring.phase = phase;
        restoring.since = now;
        restoring.message = message;
        if phase == RestorePhase::Starting {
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
