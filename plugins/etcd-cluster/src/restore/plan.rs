//! The next step of a restore: a pure function.
//!
//! A restore first makes a cluster of one, its *seed*, beside the members and out of the clients'
//! reach. Only once that runs do the members stop. Their claims are set aside, the cluster forgets
//! them, and the ordinary steps grow it from the seed. Each change of phase is a step of its own, so
//! nothing acts on a phase that status does not hold.

use crate::progress::{RestorePhase, Restoring};
use crate::state::{Memory, Observed, Phase, Pod, Snapshot, StagedPod};
use crate::step::{Beginning, Goal, RestoreStep, Step, Wait};
use crate::version::{self, Version};
use crate::{record, revive};
use oarlock_sdk::{SignedDuration, Timestamp};

/// How far the restored cluster starts beyond the last revision that is known. It is what etcd's
/// manual advises: more than a week of 1,000 writes a second.
pub const BUMP: i64 = 1_000_000_000;
const LONGEST_START: SignedDuration = SignedDuration::from_mins(5);

/// An EtcdRestore that names the cluster.
#[derive(Clone, Debug)]
pub struct Request {
    pub name: String,
    pub uid: String,
    /// Of its name and its source, which one that is made again has too.
    pub fingerprint: String,
    /// As its own status says.
    pub phase: RestorePhase,
    /// For its seed to run.
    pub deadline: Timestamp,
    /// Or what is wrong with its spec.
    pub source: Result<Source, String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Stored,
    /// The data of this member, or of the best that is left.
    Member(Option<String>),
}

/// All that the choice rests on.
pub struct Situation<'a> {
    /// The oldest first.
    pub requests: &'a [Request],
    /// For a seed.
    pub version: &'a Version,
    /// Whether no member has served for longer than an election takes.
    pub has_lost_quorum: bool,
    /// No restore begins then, since the faulty edit may have been meant to set its version.
    pub is_spec_faulty: bool,
    pub goal: &'a Goal,
    pub observed: &'a Observed,
    pub memory: &'a Memory,
    pub now: Timestamp,
}

impl Situation<'_> {
    /// The step to take, given the one that the cluster would take without restores.
    pub fn next(&self, ordinary: Step) -> Step {
        let step = self.own_step().unwrap_or(ordinary);
        let Some(tidying) = self.tidy().map(Step::Restore) else {
            return step;
        };
        if matches!(step, Step::Wait(_)) {
            return tidying;
        }
        revive::any_of(vec![tidying, step.clone()], self.now).unwrap_or(step)
    }

    fn own_step(&self) -> Option<Step> {
        let Some(restoring) = &self.memory.restore else {
            return self.begin().or_else(|| self.hold_seeding());
        };
        let request = self
            .requests
            .iter()
            .find(|request| request.uid == restoring.uid);
        let request = request.filter(|request| !request.phase.is_final());
        match (restoring.phase, request) {
            (RestorePhase::Preparing, Some(request)) => self.prepare(restoring, request),
            (RestorePhase::Preparing, None) => Some(fail("its EtcdRestore was deleted")),
            (RestorePhase::Switching, _) => Some(self.switch(restoring)),
            (RestorePhase::Starting, _) => self.start(restoring),
            // Until the EtcdRestore shows the outcome, it would pass for a new one.
            (_, Some(_)) => self.wait_unless_running(),
            (_, None) => Some(Step::Restore(RestoreStep::Forget)),
        }
    }

    fn wait_unless_running(&self) -> Option<Step> {
        (!self.memory.has_held_data).then_some(Step::Wait(Wait::Restore))
    }

    /// Clients that expect their data must not be given an empty cluster.
    fn hold_seeding(&self) -> Option<Step> {
        let newest = self.requests.last()?;
        let holds = !self.memory.has_held_data && newest.phase != RestorePhase::Succeeded;
        holds.then(|| Step::Wait(Wait::FailedRestore(newest.name.clone())))
    }

    /// Deletes what restores that are over have staged.
    fn tidy(&self) -> Option<RestoreStep> {
        let restoring = self.memory.restore.as_ref();
        let is_left = |name: &String| {
            restoring.is_none_or(|restoring| restoring.phase.is_final() || restoring.seed != *name)
        };
        let mut pods = self.observed.staged_pods.iter().map(|staged| &staged.pod);
        if let Some(pod) = pods.find(|pod| is_left(&pod.name) && can_delete(pod)) {
            return Some(RestoreStep::DiscardPod(pod.name.clone()));
        }
        let mut claims = self.observed.staged_claims.iter();
        let claim = claims.find(|claim| is_left(&claim.name) && !claim.is_terminating)?;
        Some(RestoreStep::DiscardClaim(claim.name.clone()))
    }

    fn open_requests(&self) -> impl Iterator<Item = &Request> {
        let is_open =
            |request: &&Request| request.phase.is_harmless() && self.now < request.deadline;
        self.requests.iter().filter(is_open)
    }

    fn begin(&self) -> Option<Step> {
        let request = self.open_requests().next()?;
        if !self.memory.has_current_crd || self.is_spec_faulty {
            return self.wait_unless_running();
        }
        let donor = match &request.source {
            Err(fault) => Err(fault.clone()),
            // As when a GitOps tool puts back one that was deleted.
            Ok(_) if self.memory.marks.past_restores.contains(&request.fingerprint) => Err(
                "the cluster has had this very restore before: to undo its writes once more, give \
                 the EtcdRestore another name"
                    .into(),
            ),
            Ok(_) if !self.version.can_bump() => Err(format!(
                "etcd {} cannot raise a snapshot's revision: set the cluster's spec.version to \
                 3.4.27, 3.5.10 or later",
                self.version
            )),
            Ok(Source::Stored) => Ok(None),
            Ok(Source::Member(name)) => self.donor(name.as_ref())?.map(Some),
        };
        Some(Step::Restore(RestoreStep::Begin(Beginning {
            name: request.name.clone(),
            uid: request.uid.clone(),
            fingerprint: request.fingerprint.clone(),
            version: self.version.clone(),
            donor,
        })))
    }

    /// Unset while the outage may be only an election.
    fn donor(&self, named: Option<&String>) -> Option<Result<String, String>> {
        if let Some(name) = named.filter(|name| self.observed.retired_claims.contains(name)) {
            return Some(Ok(name.clone()));
        }
        if self.observed.membership.is_some() {
            return Some(Err(HAS_QUORUM.into()));
        }
        if self.memory.has_held_data && !self.has_lost_quorum {
            return None;
        }
        let voters = record::voters(&self.memory.members);
        let mut survivors = Vec::from_iter(voters.map(String::as_str));
        survivors.retain(|name| self.observed.has_data(name));
        let revision = |name: &&str| Some(self.observed.pod(name)?.database?.revision);
        let best = match named {
            Some(name) => survivors.iter().find(|survivor| *survivor == name),
            None if survivors.len() > 1
                && !survivors.iter().all(|name| revision(name).is_some()) =>
            {
                None
            }
            None => survivors.iter().max_by_key(|name| revision(name)),
        };
        Some(match best {
            Some(name) => Ok((*name).to_owned()),
            None if survivors.is_empty() => Err("no voter has its data: restore a backup".into()),
            None => Err(format!(
                "spec.member.name must be one of the voters that have their data: {}",
                survivors.join(", ")
            )),
        })
    }

    fn prepare(&self, restoring: &Restoring, request: &Request) -> Option<Step> {
        let staged = self.observed.staged_pod(&restoring.seed);
        if let Some(cause) = self.obstacle(restoring, request, staged) {
            return Some(fail(cause));
        }
        let rebuilds_from = self.rebuilds_from(restoring);
        if let Some(donor) = rebuilds_from
            && let Some(step) = self.quiesce(donor)
        {
            return Some(step);
        }
        let step = match staged {
            None => RestoreStep::Stage,
            Some(StagedPod {
                snapshot: Some(snapshot),
                bump: None,
                ..
            }) => match self.objection(snapshot, &restoring.version) {
                Some(cause) => RestoreStep::Fail(cause),
                None => RestoreStep::Bump(self.bump(snapshot)),
            },
            Some(staged) if staged.pod.is_ready => RestoreStep::Enter(RestorePhase::Switching),
            Some(_) if rebuilds_from.is_some() => return Some(Step::Wait(Wait::Restore)),
            Some(_) => return self.wait_unless_running(),
        };
        Some(Step::Restore(step))
    }

    /// The donor, if it is a member and not a retired claim.
    fn rebuilds_from<'r>(&self, restoring: &'r Restoring) -> Option<&'r str> {
        let donor = restoring.donor.as_deref();
        donor.filter(|donor| self.memory.members.contains_key(*donor))
    }

    fn obstacle(
        &self,
        restoring: &Restoring,
        request: &Request,
        staged: Option<&StagedPod>,
    ) -> Option<String> {
        let claim = self.observed.staged_claim(&restoring.seed);
        let is_donor_gone = |donor: &String| {
            !self.observed.has_data(donor) && !self.observed.retired_claims.contains(donor)
        };
        let is_fetched = staged.is_some_and(|staged| staged.snapshot.is_some());
        if let Some(failure) = staged.and_then(|staged| staged.failure.clone()) {
            Some(failure)
        } else if staged.is_some_and(|staged| !staged.pod.is_alive())
            || claim.is_some_and(|claim| claim.is_terminating)
        {
            Some(format!(
                "the pod or the claim {} was deleted or evicted",
                restoring.seed
            ))
        } else if self.now >= request.deadline {
            Some(
                format!("it ran out of time. {}", restoring.message)
                    .trim_end()
                    .into(),
            )
        } else if self.rebuilds_from(restoring).is_some() && self.observed.membership.is_some() {
            Some(HAS_QUORUM.into())
        } else if !is_fetched && restoring.donor.as_ref().is_some_and(is_donor_gone) {
            Some("the data to restore is gone".into())
        } else {
            None
        }
    }

    /// Stops the members that lose nothing by it. So the donor's file can be copied, and no quorum
    /// returns to accept writes that the copy lacks.
    fn quiesce(&self, donor: &str) -> Option<Step> {
        let has_volume = |pod: &&Pod| self.observed.has_volume(&pod.name);
        let pods = Vec::from_iter(self.observed.pods.iter().filter(has_volume));
        let awaits_donor = pods.iter().any(|pod| pod.name == donor);
        stop(pods).or(awaits_donor.then_some(Step::Wait(Wait::Restore)))
    }

    fn objection(&self, snapshot: &Snapshot, seed: &Version) -> Option<String> {
        if let Some(taken_on) = version::parse(&snapshot.cluster_version) {
            let (major, minor) = taken_on.series();
            if taken_on.series() < (3, 3) {
                return Some(format!(
                    "the snapshot is of etcd {major}.{minor}, which is too old: run it on 3.3, and \
                     take another there"
                ));
            }
            if ![(major, minor), (major, minor.saturating_add(1))].contains(&seed.series()) {
                return Some(format!(
                    "the snapshot is of etcd {major}.{minor}, which {seed} cannot start from: set \
                     the cluster's spec.version to a release of {major}.{}",
                    minor.max(4)
                ));
            }
        }
        let quota = self
            .goal
            .pods
            .quota
            .filter(|quota| snapshot.size_in_use > *quota)?;
        Some(format!(
            "the snapshot holds {} bytes, and the cluster's quota is {quota}: raise that, or the \
             size of the claims",
            snapshot.size_in_use
        ))
    }

    /// Clients may have seen revisions far beyond the snapshot's, also from an earlier restore.
    fn bump(&self, snapshot: &Snapshot) -> i64 {
        let passed = self.memory.marks.passed_revision.unwrap_or(0);
        let known = passed.max(self.observed.revision()).max(snapshot.revision);
        known
            .saturating_sub(snapshot.last_entry_revision)
            .saturating_add(BUMP)
    }

    /// The seed's claim is a member's before any other is set aside, so that an EtcdCluster that is
    /// deleted and made again in between never starts empty.
    fn switch(&self, restoring: &Restoring) -> Step {
        let seed = &restoring.seed;
        let pod = self.observed.staged_pod(seed).map(|staged| &staged.pod);
        let staged_claim = self.observed.staged_claim(seed);
        let is_intact = match staged_claim.or(self.observed.claim(seed)) {
            Some(claim) => !claim.is_terminating,
            None => pod.is_some_and(|pod| pod.is_alive() && !pod.has_claim),
        };
        if !is_intact {
            return seed_is_lost(seed);
        }
        if let Some(step) = stop(&self.observed.pods) {
            return step;
        }
        // It returns on its claim, without what it has mounted for the restore.
        let pod_with_claim = pod.filter(|pod| pod.has_claim);
        let old_claim = self
            .observed
            .claims
            .iter()
            .find(|claim| claim.name != *seed);
        let step = if pod_with_claim.is_some_and(can_delete) {
            RestoreStep::DiscardPod(seed.clone())
        } else if pod_with_claim.is_some() || !self.observed.pods.is_empty() {
            return Step::Wait(Wait::Restore);
        } else if staged_claim.is_some() {
            RestoreStep::Enlist
        } else if let Some(claim) = old_claim {
            RestoreStep::Retire(claim.name.clone())
        } else {
            RestoreStep::Enter(RestorePhase::Starting)
        };
        Step::Restore(step)
    }

    fn start(&self, restoring: &Restoring) -> Option<Step> {
        let staged = self.observed.staged_pod(&restoring.seed);
        if staged.is_some_and(|staged| staged.pod.is_alive()) {
            return Some(Step::Restore(RestoreStep::Open));
        }
        if self.observed.membership.is_some() {
            return Some(Step::Restore(RestoreStep::Enter(RestorePhase::Succeeded)));
        }
        if !self.observed.has_data(&restoring.seed) {
            return Some(seed_is_lost(&restoring.seed));
        }
        // It may yet serve, so it fails only to make way.
        let is_late = self.now.duration_since(restoring.since) > LONGEST_START;
        let next = self
            .open_requests()
            .find(|request| is_late && request.uid != restoring.uid)?;
        Some(fail(format!(
            "the restored cluster did not serve before {} came",
            next.name
        )))
    }
}

const HAS_QUORUM: &str = "the cluster has quorum, so there is nothing to rebuild";

fn fail(cause: impl Into<String>) -> Step {
    Step::Restore(RestoreStep::Fail(cause.into()))
}

fn seed_is_lost(seed: &str) -> Step {
    fail(format!("the data of the seed {seed} was deleted"))
}

fn can_delete(pod: &Pod) -> bool {
    pod.phase != Phase::Terminating || pod.is_stuck_terminating
}

fn stop<'a>(pods: impl IntoIterator<Item = &'a Pod>) -> Option<Step> {
    let running = pods.into_iter().filter(|pod| can_delete(pod));
    let names = Vec::from_iter(running.map(|pod| pod.name.clone()));
    (!names.is_empty()).then_some(Step::Restore(RestoreStep::Stop(names)))
}
