//! Carries out a step on the model, and checks that it was safe.

use super::Schedule;
use crate::state::{Memory, Phase};
use crate::step::{Goal, Step};
use crate::tests::world::{Claim, Pod, World};
use crate::version::Version;

impl Schedule {
    pub(super) fn perform_checked(
        &mut self,
        step: &Step,
        goal: &Goal,
        memory: &mut Memory,
        works: bool,
    ) -> Result<(), &'static str> {
        // It is meant to take the old cluster down, and has checks of its own.
        if let Step::Restore(step) = step
            && self.is_switching()
        {
            return self.perform_restore(step, goal, works);
        }
        let world = &self.world;
        let had_quorum = world.majority(|name| world.stays_up(name));
        let holders = Vec::from_iter(
            world
                .members
                .iter()
                .map(|member| member.name.clone())
                .filter(|name| world.has_data(name)),
        );
        let known = memory.clone();
        let keeps_old_release = |world: &World| {
            let image = |name: &str| {
                world
                    .pod(name)
                    .map(|pod| &pod.image)
                    .or(known.version_of(name))
            };
            world.voters().any(|voter| {
                image(&voter.name).is_some_and(|image| image.minor == goal.version.minor)
            })
        };
        let goes_back =
            goal.goes_back(memory) && world.minor == goal.version.minor && keeps_old_release(world);
        let leftover_data = Vec::from_iter(
            world
                .claims
                .iter()
                .filter(|claim| !claim.is_held && !claim.is_terminating)
                .map(|claim| claim.name.clone()),
        );
        self.perform(step, goal, memory, works)?;

        let world = &self.world;
        if goes_back && !matches!(step, Step::Remove { is_dead: true, .. }) {
            check!(keeps_old_release(world), "the step closed the way back");
            self.reached.insert("goes back");
        }
        if !memory.has_held_data {
            let is_kept =
                |name: &String| world.claim(name).is_some_and(|claim| !claim.is_terminating);
            check!(
                leftover_data.iter().all(is_kept),
                "the step deleted an earlier cluster's claim"
            );
        }
        // Clients are let in once the cluster is on record.
        if self.status.is_recorded {
            // It only makes clients wait, and the alternative is an alarm.
            let may_pause = matches!(step, Step::Defragment(_)) && world.voters().count() < 3;
            check!(
                may_pause || !had_quorum || world.majority(|name| world.stays_up(name)),
                "the step cost quorum"
            );
            let is_safe = |name: &String| world.member(name).is_none() || world.has_data(name);
            check!(
                holders.iter().all(is_safe),
                "the step deleted a member's data"
            );
        }
        let down = world
            .voters()
            .filter(|voter| world.pod(&voter.name).is_some_and(|pod| pod.is_down_by_us));
        check!(down.count() <= 1, "two members are down by our doing");
        Ok(())
    }

    fn perform(
        &mut self,
        step: &Step,
        goal: &Goal,
        memory: &mut Memory,
        works: bool,
    ) -> Result<(), &'static str> {
        self.names += 1;
        let world = &mut self.world;
        let new_name = format!("m{}", self.names);
        let is_refused = self.is_strict && !world.voters().all(|member| world.is_up(&member.name));
        match step {
            Step::NameSeed => {
                let leftover = world.claims.iter().find(|claim| !claim.is_held);
                memory.seed = Some(leftover.map_or(new_name, |claim| claim.name.clone()));
            }
            Step::StartSeed(name) => {
                check!(
                    !self.status.is_recorded,
                    "it seeded a cluster that clients may have written to"
                );
                check!(
                    world.claims.iter().all(|claim| claim.name == *name),
                    "it seeded beside an earlier cluster's claim"
                );
                self.start(name, &goal.version, goal, true, works)?;
            }
            Step::Start { name, version } => {
                let is_empty = world.claim(name).is_none_or(|claim| claim.data.is_none());
                let has_started = world.member(name).is_some_and(|member| member.has_started);
                check!(
                    !(is_empty && has_started),
                    "it started an empty volume under an old ID"
                );
                check!(
                    world.has_quorum() || world.claim(name).is_some(),
                    "it made something empty without quorum"
                );
                self.start(name, version, goal, false, works)?;
            }
            Step::Restore(step) => self.perform_restore(step, goal, works)?,
            Step::Wait(_) => {}
            _ if !works => {}
            Step::DeletePod(name) => {
                for pod in &mut world.pods {
                    if pod.name == *name {
                        pod.phase = Phase::Terminating;
                    }
                }
            }
            Step::DeleteClaim(name) => {
                check!(
                    !self.restores.protects(name),
                    "it deleted a claim that a restore has replaced"
                );
                for claim in &mut world.claims {
                    if claim.name == *name {
                        claim.is_terminating = true;
                    }
                }
            }
            Step::SetVersion { name, version } => {
                let was_up = world.stays_up(name);
                for pod in world.pods.iter_mut().filter(|pod| pod.name == *name) {
                    pod.image = version.clone();
                    pod.is_down_by_us =
                        (pod.is_down_by_us || was_up) && pod.process.as_ref() != Some(&pod.image);
                }
            }
            _ if !world.has_quorum() => return Err("it asked for a change without quorum"),
            Step::AddLearner => {
                check!(
                    world.members.iter().all(|member| !member.is_learner),
                    "it added a second learner"
                );
                if !is_refused {
                    world.add_member(&new_name, true);
                }
            }
            Step::Promote(learner) if self.is_strict && !world.is_up(&learner.name) => {}
            Step::Promote(_) if world.learner_lags => {}
            Step::Promote(learner) => {
                for member in &mut world.members {
                    if member.id == learner.id {
                        member.is_learner = false;
                    }
                }
            }
            Step::Remove { member, .. }
                if is_refused && !member.is_learner && world.is_up(&member.name) => {}
            Step::Remove { member, .. } => {
                check!(
                    member.name != world.leader || !world.stays_up(&member.name),
                    "it removed a working leader"
                );
                world.remove_member(&member.name);
            }
            Step::MoveLeader { to, .. } => world.leader = to.name.clone(),
            upkeep => self.perform_upkeep(upkeep)?,
        }
        Ok(())
    }

    /// A failure may come between the claim and the pod.
    fn start(
        &mut self,
        name: &str,
        image: &Version,
        goal: &Goal,
        is_seed: bool,
        works: bool,
    ) -> Result<(), &'static str> {
        check!(self.world.pod(name).is_none(), "it made a pod that exists");
        if self.has_claims && self.world.claim(name).is_none() && (works || self.rng.bool()) {
            self.world
                .claims
                .push(Claim::new(name, self.wishes.claim_size));
        }
        if !works {
            return Ok(());
        }
        self.world.pods.push(Pod {
            generation: self.generation,
            is_seed,
            restores: is_seed && self.spec.restore.is_some(),
            is_stuck: self.rng.u8(..200) < self.unreliability,
            ..Pod::new(name, image, &goal.pods, self.has_claims)
        });
        Ok(())
    }
}
