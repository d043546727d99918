//! The part of a schedule in which EtcdRestores are made, carried out and disturbed.

use super::{GRACE, Schedule};
use crate::plan;
use crate::progress::RestorePhase;
use crate::record::Record;
use crate::restore::plan::{Request, Situation, Source};
use crate::state::{self, Memory, Observed, Phase, Snapshot, StagedPod};
use crate::step::{Goal, RestoreStep, Step};
use crate::tests::world::{BROKEN_PATCH, BROKEN_TEMPLATE, Claim, Pod};
use crate::version::{self, Version};
use oarlock_sdk::SignedDuration;
use std::collections::BTreeSet;

const TIME_LIMIT: SignedDuration = SignedDuration::from_secs(40);
/// Of every stored snapshot, and so older than what any cluster has reached.
const STORED_REVISION: i64 = -5;

/// The EtcdRestores, and what they have staged.
#[derive(Default)]
pub struct Restores {
    requests: Vec<Request>,
    count: u32,
    /// The requests whose snapshot is damaged.
    unsound: BTreeSet<String>,
    /// The requests that have replaced the present EtcdCluster's data.
    carried_out: BTreeSet<String>,
    pods: Vec<(StagedPod, Seed)>,
    claims: Vec<state::Claim>,
    retired: Vec<String>,
    /// The old claims of the restore that is switching, or has.
    replaced: BTreeSet<String>,
    /// What the seed that is switched to starts at.
    revision: i64,
    /// For how many reconciles no member has served.
    outage: i64,
}

/// What only the model knows of a staged pod.
struct Seed {
    pod: Pod,
    /// Unset if it is damaged.
    snapshot: Option<Snapshot>,
}

impl Restores {
    pub fn was_asked(&self) -> bool {
        self.count > 0
    }

    pub fn is_open(&self) -> bool {
        self.requests
            .iter()
            .any(|request| request.phase.is_harmless())
    }

    pub fn protects(&self, claim: &str) -> bool {
        self.replaced.contains(claim)
    }

    pub fn delete_all(&mut self) {
        self.requests.clear();
    }

    /// What is staged goes with its owner.
    pub fn lose_cluster(&mut self) {
        self.pods.clear();
        self.claims.clear();
        self.carried_out.clear();
        self.replaced.clear();
    }

    pub fn show(&mut self, observed: &mut Observed) {
        observed.staged_pods = self.pods.iter().map(|(staged, _)| staged.clone()).collect();
        observed.staged_claims = self.claims.clone();
        observed.retired_claims = self.retired.clone();
        self.outage = if observed.membership.is_some() {
            0
        } else {
            self.outage + 1
        };
    }
}

impl Schedule {
    fn ask_for_restore(&mut self, source: Source, is_sound: bool) {
        self.note(|_| format!("asks for a restore from {source:?}, sound {is_sound}"));
        let restores = &mut self.restores;
        restores.count += 1;
        let uid = format!("r{}", restores.count);
        if !is_sound {
            restores.unsound.insert(uid.clone());
        }
        restores.requests.push(Request {
            name: uid.clone(),
            fingerprint: uid.clone(),
            uid,
            phase: RestorePhase::Pending,
            deadline: self.now + TIME_LIMIT,
            source: Ok(source),
        });
    }

    pub(super) fn ask_for_any_restore(&mut self) {
        match self.rng.u8(..6) {
            0 => self.ask_for_restore(Source::Member(None), true),
            1 => self.ask_for_restore(Source::Member(self.restores.retired.last().cloned()), true),
            kind => self.ask_for_restore(Source::Stored, kind > 2),
        }
    }

    /// What a user does for a cluster that stays down.
    pub(super) fn rescue(&mut self) {
        let world = &self.world;
        let is_fit = |name: &str| world.has_data(name) && (self.has_claims || world.stays_up(name));
        let survivor = world.voters().map(|voter| voter.name.clone()).find(|name| {
            is_fit(name)
                && self
                    .status
                    .members
                    .get(name)
                    .is_some_and(|history| !history.learner)
        });
        self.spec.version = format!("3.{}.38", world.minor.max(4));
        match survivor {
            Some(name) => {
                self.reached.insert("is rebuilt");
                self.ask_for_restore(Source::Member(Some(name)), true);
            }
            None => self.ask_for_restore(Source::Stored, true),
        }
        // It may have to wait for an earlier one's seed.
        if let Some(request) = self.restores.requests.last_mut() {
            request.deadline += SignedDuration::from_hours(1);
        }
    }

    pub(super) fn disturb_restore(&mut self) {
        let kind = self.rng.u8(..3);
        let restores = &mut self.restores;
        match (kind, restores.pods.first_mut(), restores.claims.first_mut()) {
            (0, _, _) => restores.delete_all(),
            (1, Some((staged, _)), _) => staged.pod.phase = Phase::Terminating,
            (2, _, Some(claim)) => claim.is_terminating = true,
            _ => {}
        }
        self.note(|_| format!("disturbs a restore by {kind}"));
    }

    /// Lets the kubelet, and the controller of EtcdRestores, get on or not.
    pub(super) fn advance_restores(&mut self) -> Result<(), &'static str> {
        check!(
            !self.world.has_split,
            "a restored seed served beside an old member"
        );
        if !self.restores.was_asked() || self.rng.u8(..100) < self.unreliability {
            return Ok(());
        }
        let Restores {
            requests,
            pods,
            claims,
            ..
        } = &mut self.restores;
        pods.retain(|(staged, _)| staged.pod.phase != Phase::Terminating);
        let is_mounted = |name: &str| pods.iter().any(|(staged, _)| staged.pod.name == name);
        claims.retain(|claim| !claim.is_terminating || is_mounted(&claim.name));
        for (staged, seed) in pods {
            let cannot_run = seed.pod.image.patch == BROKEN_PATCH
                || seed.pod.settings.template == BROKEN_TEMPLATE;
            match (&seed.snapshot, staged.bump) {
                (None, _) => staged.failure = Some("no sound snapshot".into()),
                (Some(snapshot), None) => staged.snapshot = Some(snapshot.clone()),
                (Some(_), Some(_)) => staged.pod.is_ready = !cannot_run,
            }
        }
        for request in requests
            .iter_mut()
            .filter(|request| !request.phase.is_final())
        {
            let restoring = self.status.restore.as_ref();
            request.phase = match restoring.filter(|restoring| restoring.uid == request.uid) {
                Some(restoring) => restoring.phase,
                None if request.phase.is_harmless() && self.now < request.deadline => {
                    RestorePhase::Pending
                }
                None => RestorePhase::Failed,
            };
        }
        Ok(())
    }

    pub(super) fn next_step(&self, goal: &Goal, observed: &Observed, memory: &Memory) -> Step {
        let named = version::parse(&self.spec.version);
        let situation = Situation {
            is_spec_faulty: false,
            requests: &self.restores.requests,
            version: named.as_ref().unwrap_or(&goal.version),
            has_lost_quorum: self.restores.outage > GRACE / 2,
            goal,
            observed,
            memory,
            now: self.now,
        };
        situation.next(plan::next(goal, observed, memory, self.now))
    }

    pub(super) fn is_switching(&self) -> bool {
        let restoring = self.status.restore.as_ref();
        restoring.is_some_and(|restoring| restoring.phase == RestorePhase::Switching)
    }

    pub(super) fn perform_restore(
        &mut self,
        step: &RestoreStep,
        goal: &Goal,
        works: bool,
    ) -> Result<(), &'static str> {
        let restoring = self.status.restore.clone();
        let seed = restoring.as_ref().map_or("", |restoring| &restoring.seed);
        let Self {
            world, restores, ..
        } = self;
        let position = |name: &str| {
            restores
                .pods
                .iter()
                .position(|(staged, _)| staged.pod.name == name)
        };
        match step {
            RestoreStep::Begin(beginning) => check!(
                !restores.carried_out.contains(&beginning.uid),
                "it carried out a restore twice"
            ),
            RestoreStep::Enter(RestorePhase::Switching) => {
                let (staged, _) = &restores.pods[position(seed).ok_or("it switched to no seed")?];
                check!(
                    staged.pod.is_ready,
                    "it switched to a seed that does not run"
                );
                let base = staged
                    .snapshot
                    .as_ref()
                    .map(|snapshot| snapshot.last_entry_revision);
                restores.revision = base.unwrap_or(0) + staged.bump.unwrap_or(0);
                check!(
                    restores.revision > world.revision || !self.status.is_recorded,
                    "the revision went back"
                );
            }
            RestoreStep::Enter(RestorePhase::Succeeded) => {
                check!(
                    world.member(seed).is_some(),
                    "it took the old cluster for the restored one"
                );
                restores
                    .carried_out
                    .extend(restoring.map(|restoring| restoring.uid));
                self.reached.insert("is restored");
            }
            RestoreStep::Fail(_) => restores.replaced.clear(),
            RestoreStep::Forget => {
                let uid = restoring.map(|restoring| restoring.uid);
                let is_unshown = |request: &Request| {
                    Some(&request.uid) == uid.as_ref() && !request.phase.is_final()
                };
                check!(
                    !restores.requests.iter().any(is_unshown),
                    "it forgot an outcome that is not shown yet"
                );
            }
            RestoreStep::Enter(_) => {}
            _ if !works => {}
            RestoreStep::Stop(names) => {
                for pod in world
                    .pods
                    .iter_mut()
                    .filter(|pod| names.contains(&pod.name))
                {
                    pod.phase = Phase::Terminating;
                }
            }
            RestoreStep::Stage => {
                let restoring = restoring
                    .as_ref()
                    .ok_or("it staged a seed that is not on record")?;
                self.stage(
                    seed,
                    &restoring.uid,
                    restoring.donor.as_deref(),
                    &restoring.version,
                    goal,
                )?;
            }
            RestoreStep::Bump(amount) => {
                let index = position(seed).ok_or("it bumped no pod")?;
                restores.pods[index].0.bump = Some(*amount);
            }
            RestoreStep::DiscardPod(name) => {
                let index = position(name).ok_or("it discarded no pod")?;
                restores.pods[index].0.pod.phase = Phase::Terminating;
            }
            RestoreStep::DiscardClaim(name) => {
                for claim in restores
                    .claims
                    .iter_mut()
                    .filter(|claim| claim.name == *name)
                {
                    claim.is_terminating = true;
                }
            }
            RestoreStep::Enlist => {
                check!(
                    position(seed).is_none(),
                    "it enlisted a claim that a staged pod still has"
                );
                restores.claims.retain(|claim| claim.name != seed);
                restores.replaced = world
                    .claims
                    .iter()
                    .map(|claim| claim.name.clone())
                    .collect();
                world.successor = Some((seed.into(), restores.revision));
                world.claims.push(Claim {
                    data: restoring.as_ref().map(|restoring| restoring.version.minor),
                    record: Some(Record::of_seed(seed, &self.spec)),
                    ..Claim::new(seed, self.wishes.claim_size)
                });
            }
            RestoreStep::Retire(name) => {
                check!(
                    world.pod(name).is_none(),
                    "it retired a claim that is in use"
                );
                check!(
                    world.claim(seed).is_some() || !self.has_claims,
                    "it retired a claim before the seed had one"
                );
                world.claims.retain(|claim| claim.name != *name);
                restores.retired.push(name.clone());
            }
            RestoreStep::Open => {
                let index = position(seed).ok_or("it opened no pod")?;
                let (_, Seed { mut pod, .. }) = restores.pods.remove(index);
                check!(
                    !pod.has_claim,
                    "it opened a pod that has the snapshot's volumes and a claim"
                );
                pod.empty_dir = Some(pod.image.minor);
                pod.settings.template = "restored".into();
                world.successor = Some((seed.into(), restores.revision));
                world.pods.push(pod);
            }
        }
        Ok(())
    }

    fn stage(
        &mut self,
        name: &str,
        uid: &str,
        donor: Option<&str>,
        version: &Version,
        goal: &Goal,
    ) -> Result<(), &'static str> {
        let Self {
            world, restores, ..
        } = self;
        if let Some(donor) = donor.filter(|_| self.has_claims) {
            let is_doomed = world.claim(donor).is_some_and(|claim| claim.is_terminating);
            check!(
                world.pod(donor).is_none() || is_doomed,
                "it copied the file of a member that runs"
            );
        }
        let revision = if donor.is_some() {
            world.revision
        } else {
            STORED_REVISION
        };
        let snapshot = Snapshot {
            revision,
            last_entry_revision: revision - 2,
            cluster_version: format!("3.{}.0", world.minor.max(4)),
            size_in_use: 0,
        };
        if self.has_claims && restores.claims.iter().all(|claim| claim.name != name) {
            restores.claims.push(state::Claim {
                name: name.into(),
                ..state::Claim::default()
            });
        }
        let pod = state::Pod {
            name: name.into(),
            has_claim: self.has_claims,
            ..state::Pod::default()
        };
        let seed = Seed {
            pod: Pod::new(name, version, &goal.pods, self.has_claims),
            snapshot: (!restores.unsound.contains(uid)).then_some(snapshot),
        };
        restores.pods.push((
            StagedPod {
                pod,
                ..StagedPod::default()
            },
            seed,
        ));
        Ok(())
    }

    pub(super) fn check_restores_are_over(&self) -> Result<(), &'static str> {
        let restores = &self.restores;
        check!(
            restores.pods.is_empty() && restores.claims.is_empty(),
            "it leaves something staged"
        );
        check!(
            restores.carried_out.is_disjoint(&restores.unsound),
            "it restored a damaged snapshot"
        );
        Ok(())
    }
}
