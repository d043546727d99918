//! The part of a schedule in which pods are rolled, claims grow, and the database fills.

use super::{GRACE, Schedule};
use crate::state::Phase;
use crate::step::Step;
use crate::tests::world::BROKEN_TEMPLATE;

/// What the spec and the CA's Secret say.
#[derive(Default)]
pub struct Wishes {
    pub template: String,
    pub claim_size: i64,
    pub ca_stage: u32,
    pub last_ca_stage: u32,
}

impl Schedule {
    pub(super) fn need_upkeep(&mut self) {
        let kind = self.rng.u8(..7);
        let wishes = &mut self.wishes;
        match kind {
            0 | 1 => {
                self.generation += 1;
                let template = format!("t{}", self.generation);
                wishes.template = if kind == 0 {
                    template
                } else {
                    BROKEN_TEMPLATE.into()
                };
            }
            2 | 3 => wishes.claim_size += 1,
            4 => wishes.last_ca_stage = wishes.ca_stage + 3,
            _ => {
                let world = &mut self.world;
                world.bloated = world.voters().map(|voter| voter.name.clone()).collect();
                world.revision += 1;
                world.has_alarm |= kind == 5;
                world.has_history = world.has_alarm;
            }
        }
        self.note(|_| format!("needs upkeep {kind}"));
    }

    pub(super) fn perform_upkeep(&mut self, step: &Step) -> Result<(), &'static str> {
        let world = &mut self.world;
        check!(
            world.voters().all(|voter| world.stays_up(&voter.name)),
            "upkeep went on while a voter was down"
        );
        if let Step::Restart(name) | Step::Defragment(name) = step {
            check!(
                *name != world.leader || world.voters().count() == 1,
                "it took the leader down"
            );
        }
        let pod = |name: &str| world.pods.iter().position(|pod| pod.name == name).unwrap();
        match step {
            Step::Restart(name) => {
                let index = pod(name);
                world.pods[index].phase = Phase::Terminating;
            }
            Step::Defragment(name) => {
                let index = pod(name);
                world.pods[index].is_defragmenting = true;
                if !world.has_history {
                    world.bloated.remove(name);
                }
            }
            Step::Reclaim { drops_history, .. } => {
                check!(world.has_alarm, "it dropped history with no alarm");
                world.has_history &= !drops_history;
            }
            Step::Disarm => {
                check!(
                    world
                        .voters()
                        .all(|voter| !world.bloated.contains(&voter.name)),
                    "it ended the alarm of a full database"
                );
                world.has_alarm = false;
            }
            Step::RotateCa => {
                let stage = Some(self.wishes.ca_stage.to_string());
                check!(
                    world
                        .pods
                        .iter()
                        .all(|pod| !pod.is_alive() || pod.settings.trust == stage),
                    "the CA moved two stages ahead of a pod"
                );
                self.wishes.ca_stage += 1;
            }
            Step::GrowClaim(name) => {
                let is_settled = |name: &str| {
                    world.claim(name).is_none_or(|claim| {
                        claim.is_terminating || claim.capacity == claim.requested
                    })
                };
                check!(
                    world.voters().all(|voter| is_settled(&voter.name)),
                    "two claims grow at once"
                );
                for claim in world.claims.iter_mut().filter(|claim| claim.name == *name) {
                    claim.requested = self.wishes.claim_size;
                }
            }
            other => unreachable!("{other:?} is no upkeep"),
        }
        Ok(())
    }

    /// In reconciles. Attempts to end an alarm are ever further apart.
    pub(super) fn longest_pause(&self) -> i64 {
        let recovery = self.status.upkeep.recovery.as_ref();
        GRACE + recovery.map_or(0, |recovery| 30 << recovery.earlier)
    }

    pub(super) fn check_upkeep_is_done(&self) -> Result<(), &'static str> {
        let Self { world, wishes, .. } = self;
        check!(!world.has_alarm, "it rests with an alarm");
        let stage = Some(wishes.last_ca_stage.to_string());
        for pod in &world.pods {
            check!(
                pod.settings.template == wishes.template && pod.settings.trust == stage,
                "it rests with an outdated pod"
            );
            check!(
                world.claim(&pod.name).is_none_or(|claim| claim.is_terminating || claim.capacity == wishes.claim_size),
                "it rests with a small claim"
            );
        }
        Ok(())
    }
}
