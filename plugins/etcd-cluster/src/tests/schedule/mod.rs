//! One random history of a cluster: failures, edits, and our steps, each of which is checked.

macro_rules! check {
    ($condition:expr, $message:literal) => {
        if !$condition {
            return Err($message);
        }
    };
}

mod deletion;
mod restores;
mod steps;
mod upkeep;

use super::world::{BROKEN_PATCH, BROKEN_TEMPLATE, Claim, Pod, QUOTA, World};
use crate::config::Config;

use crate::spec::{Restore, Spec};
use crate::state::{Memory, Observed, Phase};
use crate::step::{Goal, PodSettings, RestoreStep, Step, Wait};
use crate::upgrade;
use crate::version::{self, Version};
use fastrand::Rng;
use oarlock_sdk::{SignedDuration, Timestamp};
use std::collections::BTreeSet;

const WORKING: [&str; 6] = ["", "3.4.37", "3.5.32", "3.5.33", "3.6.11", "3.7.1"];
/// In reconciles, which are a second apart.
const GRACE: i64 = 8;
const MOST_RECONCILES: usize = 900;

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
    /// Whether restores and upkeep happen too.
    is_eventful: bool,
    restores: restores::Restores,
    wishes: upkeep::Wishes,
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
            is_eventful: seed.is_multiple_of(2),
            wishes: upkeep::Wishes {
                claim_size: 4 * QUOTA,
                ..Default::default()
            },
            ..Self::default()
        }
    }

    pub fn run(&mut self) -> Result<(), &'static str> {
        let calm_until = self.rng.usize(..3) * 12;
        let trouble = self.rng.u8(5..50);
        for tick in 0..calm_until + self.rng.usize(5..45) {
            let chance = if tick < calm_until { 100 } else { 60 };
            self.world.advance(&mut self.rng, chance);
            if tick >= calm_until && self.rng.u8(..100) < trouble {
                match self.rng.u8(..16) {
                    0..6 => self.edit(),
                    6 if self.has_claims => self.recreate(),
                    _ => self.fail(),
                }
            }
            if self.is_eventful && tick >= calm_until {
                match self.rng.u8(..40) {
                    0 => self.ask_for_any_restore(),
                    1 => self.disturb_restore(),
                    2..6 => self.need_upkeep(),
                    _ => {}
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
        self.note(|schedule| {
            format!(
                "edit: size {}, version {:?}, paused {}",
                schedule.spec.size, schedule.spec.version, schedule.spec.paused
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
        self.note(|schedule| format!("edit: back to {}", schedule.spec.version));
    }

    fn fail(&mut self) {
        let World { pods, claims, .. } = &mut self.world;
        let kind = self.rng.u8(..16);
        let one = self.rng.usize(..pods.len().max(1));
        let hits_all = self.rng.u8(..8) == 0;
        for (index, pod) in pods.iter_mut().enumerate() {
            let is_hit = pod.is_alive() && (hits_all || index == one);
            if !is_hit {
                continue;
            }
            match kind {
                0..3 => pod.phase = Phase::Terminating,
                3..5 => {
                    pod.phase = Phase::Terminating;
                    pod.process = None;
                }
                5..7 => {
                    pod.phase = Phase::Finished;
                    pod.process = None;
                    pod.empty_dir = None;
                }
                // Its node restarts, so its init containers run again.
                7..9 => {
                    pod.phase = Phase::Pending;
                    pod.process = None;
                }
                9 => pod.process = None,
                10..13 => pod.is_stuck = true,
                13 => pod.is_stuck = false,
                _ => {
                    for claim in claims.iter_mut() {
                        if claim.name == pod.name {
                            claim.is_terminating = true;
                        }
                    }
                }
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
        self.unreliability = 0;
        self.spec.paused = false;
        self.generation += 1;
        if self.wishes.template == BROKEN_TEMPLATE {
            self.wishes.template.clear();
        }
        if !self.status.is_recorded {
            // A seed that has run cannot go back, which only its user can know.
            let on_claims = self.world.claims.iter().filter_map(|claim| claim.data);
            let minor = on_claims.fold(self.world.minor.max(4), u64::max);
            self.spec.version = format!("3.{minor}.38");
        } else if self.spec.version.ends_with(&format!(".{BROKEN_PATCH}")) {
            self.spec.version = self.newest_version();
        }
        let heals = self.rng.bool() || !self.status.is_recorded;
        for pod in &mut self.world.pods {
            pod.is_stuck &= !heals;
        }
        let world = &self.world;
        let can_run =
            |name: &str| world.has_data(name) && !world.pod(name).is_some_and(|pod| pod.is_stuck);
        let has_served = |claim: &Claim| {
            claim
                .record
                .as_ref()
                .is_some_and(|record| record.cluster_id.is_some())
        };
        let is_new = !self.status.is_recorded
            && world
                .claims
                .iter()
                .all(|claim| claim.is_held && !has_served(claim));
        let mut must_converge = (is_new || world.majority(can_run)) && !self.restores.was_asked();
        self.note(|schedule| {
            format!(
                "failures stop: version {:?}, must converge: {must_converge}",
                schedule.spec.version
            )
        });

        let mut last = None;
        let mut repeats = 0;
        for _ in 0..MOST_RECONCILES {
            self.world.advance(&mut self.rng, 100);
            let step = self.reconcile()?;
            let is_restoring = self.restores.is_open() || self.is_switching();
            let is_idle = step == last && (step.is_none() || !is_restoring);
            repeats = if is_idle { repeats + 1 } else { 0 };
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
                    self.spec.version = self.newest_version();
                    last = None;
                }
                Some(Step::Wait(Wait::FailedRestore(_))) if repeats > GRACE => {
                    self.restores.delete_all()
                }
                Some(Step::Wait(Wait::Steady)) if repeats > self.longest_pause() => {
                    return self.check_goal();
                }
                Some(Step::Wait(Wait::Quorum)) if repeats > GRACE => {
                    check!(
                        !must_converge,
                        "a quorum has its data, but the cluster stays down"
                    );
                    self.reached.insert("ends without quorum");
                    if !self.is_eventful {
                        return Ok(());
                    }
                    self.rescue();
                    must_converge = true;
                    last = None;
                }
                _ => last = step,
            }
        }
        Err("it never comes to rest")
    }

    fn newest_version(&self) -> String {
        let newest = self.status.versions().max();
        newest.map(Version::to_string).unwrap_or_default()
    }

    fn went_back_too_late(&self) -> bool {
        let newest = self.newest_version();
        let is_refused = |pod: &Pod| pod.has_problem && pod.image.minor < self.world.minor;
        self.spec.version != newest && self.world.pods.iter().any(is_refused)
    }

    fn check_goal(&mut self) -> Result<(), &'static str> {
        self.check_restores_are_over()?;
        self.check_upkeep_is_done()?;
        let world = &self.world;
        let size = self.spec.size();
        // A seed's claim stays if the old cluster has returned in its place.
        let claims = world.claims.iter().filter(|claim| {
            claim.is_held
                || claim
                    .record
                    .as_ref()
                    .is_none_or(|record| record.cluster_id.is_some())
        });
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
            world.pods.len() == size && claims.count() <= size,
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

    /// As `crate::cluster::reconcile` does.
    fn reconcile(&mut self) -> Result<Option<Step>, &'static str> {
        self.now += SignedDuration::from_secs(1);
        // The clock picks among some steps.
        if self.is_eventful {
            self.now += SignedDuration::from_micros(self.rng.i64(0..60));
        }
        self.advance_restores()?;
        let mut memory = self.status.clone();
        let observed = self.look(&mut memory);
        let may_act = !self.spec.paused && !self.is_held_up_by_leftovers;
        memory.note_health(&observed, may_act, self.now);
        let record = memory.record(&self.spec, &observed);
        match &record {
            Some(record) => self.write_records(&observed, record),
            None => self.has_fresh_records = false,
        }
        let (version, _) = upgrade::choose(&self.spec, &memory, &self.config);
        let grace = SignedDuration::from_secs(GRACE);
        let goal = Goal {
            size: self.spec.size(),
            version,
            grace,
            restores: self.spec.restore.is_some(),
            pods: PodSettings {
                template: self.wishes.template.clone(),
                trust: Some(self.wishes.ca_stage.to_string()),
                quota: Some(QUOTA),
            },
            claim_size: Some(self.wishes.claim_size),
            is_ca_due: self.wishes.ca_stage < self.wishes.last_ca_stage,
            keeps_history: false,
        };
        let step = may_act.then(|| self.next_step(&goal, &observed, &memory));

        // The next reconcile cannot tell a step that worked from one that worked unseen.
        let works = self.rng.u8(..100) >= self.unreliability;
        let is_saved = self.rng.u8(..100) >= self.unreliability;
        self.note(|schedule| {
            format!(
                "{} => {step:?}, works {works}, saved {is_saved}",
                schedule.describe(&observed)
            )
        });
        if let Some(step) = &step {
            self.reached.insert(kind(step));
            self.perform_checked(step, &goal, &mut memory, works)?;
            memory.note_step(
                step,
                works,
                &observed,
                || format!("m{}", self.names),
                self.now,
            );
            self.mark_new_claim(step, record);
            // Until the next reconcile, the records still count on a removed member.
            if let Step::Remove { member, .. } = step {
                self.has_fresh_records &= observed.has_volume(&member.name);
            }
        }
        if is_saved {
            memory.seed = memory.seed.filter(|_| !memory.has_held_data);
            self.status = Memory {
                is_recorded: memory.has_held_data,
                has_current_crd: true,
                ..memory
            };
        }
        Ok(step)
    }

    /// One line of the trace.
    fn describe(&self, observed: &Observed) -> String {
        let mut pods = Vec::new();
        for pod in &observed.pods {
            let image = pod
                .version
                .as_ref()
                .map(Version::to_string)
                .unwrap_or_default();
            let health = if pod.running_version.is_some() {
                "up"
            } else {
                "down"
            };
            pods.push(format!("{}:{:?}:{image}:{health}", pod.name, pod.phase));
        }
        let mut claims = Vec::new();
        for claim in &observed.claims {
            let mark = if claim.is_terminating { "-" } else { "" };
            claims.push(format!("{}{mark}", claim.name));
        }
        let mut members = Vec::new();
        for member in &self.world.members {
            let mark = if member.is_learner { "?" } else { "" };
            members.push(format!("{}{mark}", member.name));
        }
        format!(
            "pods [{}] claims [{}] members [{}] of 3.{}",
            pods.join(" "),
            claims.join(" "),
            members.join(" "),
            self.world.minor
        )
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
        Step::Restart(_) => "Restart",
        Step::GrowClaim(_) => "GrowClaim",
        Step::RotateCa => "RotateCa",
        Step::Reclaim { .. } => "Reclaim",
        Step::Defragment(_) => "Defragment",
        Step::Disarm => "Disarm",
        Step::Restore(RestoreStep::Begin(_)) => "Begin",
        Step::Restore(RestoreStep::Enter(_)) => "Enter",
        Step::Restore(RestoreStep::Fail(_)) => "Fail",
        Step::Restore(RestoreStep::Forget) => "Forget",
        Step::Restore(RestoreStep::Stop(_)) => "Stop",
        Step::Restore(RestoreStep::Stage) => "Stage",
        Step::Restore(RestoreStep::Bump(_)) => "Bump",
        Step::Restore(RestoreStep::DiscardPod(_)) => "DiscardPod",
        Step::Restore(RestoreStep::DiscardClaim(_)) => "DiscardClaim",
        Step::Restore(RestoreStep::Enlist) => "Enlist",
        Step::Restore(RestoreStep::Retire(_)) => "Retire",
        Step::Restore(RestoreStep::Open) => "Open",
        Step::Wait(_) => "Wait",
    }
}
