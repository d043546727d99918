//! One random history of a cluster: failures, edits, and our steps, each of which is checked.

mod deletion;

use super::world::{BROKEN_PATCH, Claim, Pod, World};
use crate::config::Config;
use crate::plan::{self, Goal, Step, Wait};
use crate::record::Record;
use crate::resource::{Restore, Spec};
use crate::state::{Memory, Phase, Seen};
use crate::upgrade;
use crate::version::{self, Version};
use fastrand::Rng;
use oarlock_sdk::{SignedDuration, Timestamp};
use std::collections::BTreeSet;

const WORKING: [&str; 6] = ["", "3.4.37", "3.5.32", "3.5.33", "3.6.11", "3.7.1"];
/// In reconciles, which are a second apart.
const GRACE: i64 = 8;
const PATIENCE: usize = 300;

macro_rules! check {
    ($condition:expr, $message:literal) => {
        if !$condition {
            return Err($message);
        }
    };
}

#[derive(Default)]
pub struct Schedule {
    rng: Rng,
    world: World,
    config: Config,
    spec: Spec,
    generation: u32,
    status: Memory,
    now: Timestamp,
    names: u32,
    has_claims: bool,
    /// Whether the last reconcile had quorum, and brought every member's claim up to date.
    has_fresh_records: bool,
    /// Whether the last deletion left all that the cluster needs to return.
    must_return: bool,
    is_held_up_by_leftovers: bool,
    /// etcd's own check of a change can be turned off, and must not hide a bad step.
    is_strict: bool,
    /// The chance in 100 that a step fails, and that a status write does.
    unreliability: u8,
    pub reached: BTreeSet<&'static str>,
    pub trace: Option<Vec<String>>,
}

impl Schedule {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut spec = Spec {
            size: rng.i64(1..=5),
            version: WORKING[rng.usize(..5)].into(),
            ..Spec::default()
        };
        let has_claims = rng.u8(..3) > 0;
        spec.restore = (rng.u8(..3) == 0).then(Restore::default);
        let is_strict = rng.bool();
        Self {
            unreliability: rng.u8(..30),
            rng,
            spec,
            has_claims,
            is_strict,
            ..Self::default()
        }
    }

    pub fn run(&mut self) -> Result<(), &'static str> {
        let (calm_until, trouble) = (self.rng.usize(..3) * 12, self.rng.u8(5..50));
        for tick in 0..calm_until + self.rng.usize(5..45) {
            let pace = if tick < calm_until { 100 } else { 60 };
            self.world.advance(&mut self.rng, pace);
            if tick >= calm_until && self.rng.u8(..100) < trouble {
                match self.rng.u8(..16) {
                    0..6 => self.edit(),
                    6 if self.has_claims => self.recreate(),
                    _ => self.fail(),
                }
            }
            if self.is_between_releases() && self.rng.u8(..4) == 0 {
                self.go_back();
            }
            self.reconcile()?;
        }
        self.settle()
    }

    fn note(&mut self, line: impl FnOnce(&Self) -> String) {
        if self.trace.is_some() {
            let line = line(self);
            self.trace.get_or_insert_default().push(line);
        }
    }

    fn edit(&mut self) {
        self.generation += 1;
        let minor = self.world.minor.max(4) + self.rng.u64(..2);
        match self.rng.u8(..8) {
            0..3 => self.spec.size = self.rng.i64(1..=7),
            3 => self.spec.version = WORKING[self.rng.usize(..WORKING.len())].into(),
            4 | 5 => self.spec.version = format!("3.{minor}.{}", self.rng.u8(38..40)),
            6 => self.spec.version = format!("3.{minor}.{BROKEN_PATCH}"),
            _ => self.spec.paused ^= true,
        }
        self.note(|it| {
            format!(
                "edit: size {}, version {:?}, paused {}",
                it.spec.size, it.spec.version, it.spec.paused
            )
        });
    }

    fn is_between_releases(&self) -> bool {
        self.status
            .versions()
            .any(|version| version.minor > self.world.minor)
    }

    fn go_back(&mut self) {
        self.generation += 1;
        self.spec.version = self
            .status
            .versions()
            .min()
            .map(Version::to_string)
            .unwrap_or_default();
        self.note(|it| format!("edit: back to {}", it.spec.version));
    }

    fn fail(&mut self) {
        let World { pods, claims, .. } = &mut self.world;
        let (kind, one) = (self.rng.u8(..16), self.rng.usize(..pods.len().max(1)));
        let hits_all = self.rng.u8(..8) == 0;
        for (_, pod) in pods
            .iter_mut()
            .enumerate()
            .filter(|(index, pod)| pod.is_alive() && (hits_all || *index == one))
        {
            match kind {
                0..3 => pod.phase = Phase::Terminating,
                3..5 => (pod.phase, pod.process) = (Phase::Terminating, None),
                5..7 => (pod.phase, pod.process, pod.empty_dir) = (Phase::Finished, None, None),
                // Its node restarts, so its init containers run again.
                7..9 => (pod.phase, pod.process) = (Phase::Pending, None),
                9 => pod.process = None,
                10..13 => pod.is_stuck = true,
                13 => pod.is_stuck = false,
                _ => claims
                    .iter_mut()
                    .filter(|it| it.name == pod.name)
                    .for_each(|it| it.is_terminating = true),
            }
        }
        self.note(|_| {
            format!(
                "failure {kind} hits {}",
                if hits_all {
                    "all".into()
                } else {
                    format!("pod {one}")
                }
            )
        });
    }

    /// Failures stop and the spec is sound, but a pod that is stuck may stay so.
    fn settle(&mut self) -> Result<(), &'static str> {
        (self.unreliability, self.spec.paused, self.generation) = (0, false, self.generation + 1);
        if !self.status.is_recorded {
            // A seed that has run cannot go back, which only its user can know.
            self.spec.version = format!("3.{}.38", self.world.minor.max(4));
        } else if self.spec.version.ends_with(&format!(".{BROKEN_PATCH}")) {
            self.spec.version = self
                .status
                .versions()
                .max()
                .map(Version::to_string)
                .unwrap_or_default();
        }
        let heals = self.rng.bool() || !self.status.is_recorded;
        self.world
            .pods
            .iter_mut()
            .for_each(|pod| pod.is_stuck &= !heals);
        let world = &self.world;
        let can_run =
            |name: &str| world.has_data(name) && !world.pod(name).is_some_and(|pod| pod.is_stuck);
        let is_new = !self.status.is_recorded && world.claims.iter().all(|claim| claim.is_held);
        let must_converge = is_new || world.majority(can_run);
        self.note(|it| {
            format!(
                "failures stop: version {:?}, must converge: {must_converge}",
                it.spec.version
            )
        });

        let (mut last, mut repeats) = (None, 0);
        for _ in 0..PATIENCE {
            self.world.advance(&mut self.rng, 100);
            let step = self.reconcile()?;
            repeats = if step == last { repeats + 1 } else { 0 };
            match &step {
                None if self.is_held_up_by_leftovers && repeats > GRACE => {
                    check!(
                        !self.must_return,
                        "every member left its claim, but the cluster does not return"
                    );
                    return Ok(());
                }
                // Status tells the user so.
                Some(Step::Wait(Wait::Quorum)) if repeats == GRACE && self.went_back_too_late() => {
                    self.spec.version = self
                        .status
                        .versions()
                        .max()
                        .map(Version::to_string)
                        .unwrap_or_default();
                    last = None;
                }
                Some(Step::Wait(Wait::Steady)) if repeats > GRACE => return self.check_goal(),
                Some(Step::Wait(Wait::Quorum)) if repeats > GRACE => {
                    check!(
                        !must_converge,
                        "a quorum has its data, but the cluster stays down"
                    );
                    self.reached.insert("ends without quorum");
                    return Ok(());
                }
                _ => last = step,
            }
        }
        Err("it never comes to rest")
    }

    fn went_back_too_late(&self) -> bool {
        let newest = self
            .status
            .versions()
            .max()
            .map(Version::to_string)
            .unwrap_or_default();
        let is_refused = |pod: &Pod| pod.has_problem && pod.image.minor < self.world.minor;
        self.spec.version != newest && self.world.pods.iter().any(is_refused)
    }

    fn check_goal(&mut self) -> Result<(), &'static str> {
        let (world, size) = (&self.world, self.spec.size());
        check!(
            world.voters().count() == size && world.members.len() == size,
            "it rests at the wrong size"
        );
        check!(
            world
                .members
                .iter()
                .all(|member| world.stays_up(&member.name)),
            "it rests with a member down"
        );
        check!(
            world.pods.len() == size && world.claims.len() <= size,
            "it leaves a pod or a claim behind"
        );
        let (chosen, remark) = upgrade::choose(&self.spec, &self.status, &self.config);
        let wanted = version::parse(&self.spec.version)
            .filter(|_| remark.is_none())
            .unwrap_or(chosen);
        check!(
            world.pods.iter().all(|pod| pod.image == wanted),
            "it rests on the wrong version"
        );
        self.reached.insert("ends steady");
        Ok(())
    }

    /// As `crate::reconcile` does.
    fn reconcile(&mut self) -> Result<Option<Step>, &'static str> {
        self.now += SignedDuration::from_secs(1);
        let mut memory = self.status.clone();
        let seen = self.look(&mut memory);
        let may_act = !self.spec.paused && !self.is_held_up_by_leftovers;
        memory.note_health(&seen, may_act, self.now);
        let record = Record::current(&self.spec, &seen, &memory);
        match &record {
            Some(record) => self.write_records(&seen, record),
            None => self.has_fresh_records = false,
        }
        let (version, _) = upgrade::choose(&self.spec, &memory, &self.config);
        let grace = SignedDuration::from_secs(GRACE);
        let goal = Goal {
            size: self.spec.size(),
            version,
            grace,
            restores: self.spec.restore.is_some(),
        };
        let step = may_act.then(|| plan::next(&goal, &seen, &memory, self.now));

        // The next reconcile cannot tell a step that worked from one that worked unseen.
        let [works, is_saved] = [(); 2].map(|()| self.rng.u8(..100) >= self.unreliability);
        self.note(|it| {
            format!(
                "{} => {step:?}, works {works}, saved {is_saved}",
                it.picture(&seen)
            )
        });
        if let Some(step) = &step {
            self.reached.insert(kind(step));
            self.perform_checked(step, &goal, &mut memory, works)?;
            self.mark_new_claim(step, record);
            // Until the next reconcile, the records still count on a removed member.
            if let Step::Remove { member, .. } = step {
                self.has_fresh_records &= seen.has_volume(&member.name);
            }
        }
        if is_saved {
            memory.seed = memory.seed.filter(|_| !memory.has_held_data);
            self.status = Memory {
                is_recorded: memory.has_held_data,
                ..memory
            };
        }
        Ok(step)
    }

    fn picture(&self, seen: &Seen) -> String {
        let pod = |it: &crate::state::Pod| {
            let image = it
                .version
                .as_ref()
                .map(Version::to_string)
                .unwrap_or_default();
            format!(
                "{}:{:?}:{image}:{}",
                it.name,
                it.phase,
                if it.running_version.is_some() {
                    "up"
                } else {
                    "down"
                }
            )
        };
        let claims = seen
            .claims
            .iter()
            .map(|it| format!("{}{}", it.name, if it.is_terminating { "-" } else { "" }));
        let members = self
            .world
            .members
            .iter()
            .map(|it| format!("{}{}", it.name, if it.is_learner { "?" } else { "" }));
        let [pods, claims, members] = [
            Vec::from_iter(seen.pods.iter().map(pod)),
            claims.collect(),
            members.collect(),
        ]
        .map(|it| it.join(" "));
        format!(
            "pods [{pods}] claims [{claims}] members [{members}] of 3.{}",
            self.world.minor
        )
    }

    fn perform_checked(
        &mut self,
        step: &Step,
        goal: &Goal,
        memory: &mut Memory,
        works: bool,
    ) -> Result<(), &'static str> {
        let world = &self.world;
        let had_quorum = world.majority(|name| world.stays_up(name));
        let holders = Vec::from_iter(
            world
                .members
                .iter()
                .map(|it| it.name.clone())
                .filter(|it| world.has_data(it)),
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
                .filter(|it| !it.is_held && !it.is_terminating)
                .map(|it| it.name.clone()),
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
            check!(
                !had_quorum || world.majority(|name| world.stays_up(name)),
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
            .filter(|it| world.pod(&it.name).is_some_and(|pod| pod.is_down_by_us));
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
        let (world, new_name) = (&mut self.world, format!("m{}", self.names));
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
                self.start(name, &goal.version, true, works)?;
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
                self.start(name, version, false, works)?;
            }
            Step::Wait(_) => {}
            _ if !works => {}
            Step::DeletePod(name) => {
                world
                    .pods
                    .iter_mut()
                    .filter(|pod| pod.name == *name)
                    .for_each(|pod| pod.phase = Phase::Terminating);
            }
            Step::DeleteClaim(name) => {
                world
                    .claims
                    .iter_mut()
                    .filter(|it| it.name == *name)
                    .for_each(|it| it.is_terminating = true);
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
                world
                    .members
                    .iter_mut()
                    .filter(|it| it.id == learner.id)
                    .for_each(|it| it.is_learner = false);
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
        }
        Ok(())
    }

    /// A failure may come between the claim and the pod.
    fn start(
        &mut self,
        name: &str,
        image: &Version,
        is_seed: bool,
        works: bool,
    ) -> Result<(), &'static str> {
        check!(self.world.pod(name).is_none(), "it made a pod that exists");
        if self.has_claims && self.world.claim(name).is_none() && (works || self.rng.bool()) {
            self.world.claims.push(Claim {
                name: name.into(),
                is_terminating: false,
                data: None,
                record: None,
                is_held: true,
            });
        }
        self.world.pods.extend(works.then(|| Pod {
            name: name.into(),
            phase: Phase::Pending,
            image: image.clone(),
            process: None,
            generation: self.generation,
            is_seed,
            restores: is_seed && self.spec.restore.is_some(),
            has_claim: self.has_claims,
            empty_dir: None,
            is_stuck: self.rng.u8(..200) < self.unreliability,
            has_problem: false,
            fails_to_restore: false,
            is_down_by_us: false,
        }));
        Ok(())
    }
}

fn kind(step: &Step) -> &'static str {
    match step {
        Step::NameSeed => "NameSeed",
        Step::StartSeed(_) => "StartSeed",
        Step::Start { .. } => "Start",
        Step::DeletePod(_) => "DeletePod",
        Step::DeleteClaim(_) => "DeleteClaim",
        Step::AddLearner => "AddLearner",
        Step::Promote(_) => "Promote",
        Step::Remove { is_dead: true, .. } => "Remove the dead",
        Step::Remove { is_dead: false, .. } => "Remove the spare",
        Step::MoveLeader { .. } => "MoveLeader",
        Step::SetVersion { .. } => "SetVersion",
        Step::Wait(_) => "Wait",
    }
}
