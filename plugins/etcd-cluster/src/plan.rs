//! The choice of the next step: a pure function.

use crate::revive;
use crate::state::{Member, Membership, Memory, Phase, Pod, Seen, quorum};
use crate::status::Hindrance;
use crate::version::Version;
use oarlock_sdk::{SignedDuration, Timestamp};

#[derive(Clone, Debug)]
pub struct Goal {
    pub size: usize,
    pub version: Version,
    /// How long a member that still has its data may be unhealthy.
    pub grace: SignedDuration,
    pub restores: bool,
}

impl Goal {
    /// Whether an upgrade to another minor release is being undone.
    pub fn goes_back(&self, memory: &Memory) -> bool {
        memory
            .versions()
            .any(|version| version.series() > self.version.series())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Changes only status.
    NameSeed,
    /// Starts a new cluster, unless the seed's claim already holds one.
    StartSeed(String),
    /// Creates a member's pod. Only a learner that has never started gets a new volume.
    Start {
        name: String,
        version: Version,
    },
    DeletePod(String),
    DeleteClaim(String),
    AddLearner,
    Promote(Member),
    Remove {
        member: Member,
        is_dead: bool,
    },
    MoveLeader {
        from: Member,
        to: Member,
    },
    SetVersion {
        name: String,
        version: Version,
    },
    Wait(Wait),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Wait {
    /// The cluster is as it should be.
    Steady,
    Seed,
    /// For status to say that the cluster has held data.
    Record,
    Quorum,
    /// For this member to work, or to run its pod's version.
    Member(String),
    /// For an upgrade to a release that has learners.
    Learners,
}

impl Step {
    /// Whether another step is likely to follow soon.
    pub fn is_progress(&self) -> bool {
        !matches!(
            self,
            Self::Wait(Wait::Steady | Wait::Quorum | Wait::Learners)
        )
    }

    /// What a person has to do before a wait can end.
    pub fn hindrance(&self) -> Option<Hindrance> {
        let message = "etcd before 3.4 cannot add a member safely: upgrade it first";
        (*self == Self::Wait(Wait::Learners)).then(|| Hindrance::new("VersionTooOld", message))
    }
}

pub fn next(goal: &Goal, seen: &Seen, memory: &Memory, now: Timestamp) -> Step {
    if !memory.has_held_data {
        return seed(goal, seen, memory);
    }
    if !memory.is_recorded {
        return Step::Wait(Wait::Record);
    }
    let revival = revive::next(goal, seen, memory, now);
    let Some(membership) = &seen.membership else {
        return revival.unwrap_or(Step::Wait(Wait::Quorum));
    };
    let cluster = Cluster {
        goal,
        seen,
        memory,
        membership,
    };
    cluster
        .remove_dead(now)
        .or(revival)
        .or_else(|| cluster.tidy())
        .or_else(|| cluster.tend_learner())
        .unwrap_or_else(|| cluster.adjust())
}

fn seed(goal: &Goal, seen: &Seen, memory: &Memory) -> Step {
    let Some(name) = memory.seed.clone() else {
        return Step::NameSeed;
    };
    if seen
        .claims
        .iter()
        .any(|claim| claim.is_leftover && claim.name != name)
    {
        return Step::NameSeed;
    }
    match (seen.pod(&name), seen.claim(&name)) {
        (Some(pod), _) if pod.phase == Phase::Finished => Step::DeletePod(name),
        (Some(pod), _) if pod.may_be_mended() => Step::DeletePod(name),
        (Some(_), _) => Step::Wait(Wait::Seed),
        (None, Some(claim)) if claim.is_terminating => Step::Wait(Wait::Seed),
        // A restore refuses what an earlier try has left, and a member never forgets its first address.
        (None, Some(claim)) if !claim.is_leftover && (goal.restores || claim.is_outdated) => {
            Step::DeleteClaim(name)
        }
        (None, _) => Step::StartSeed(name),
    }
}

/// A cluster that has quorum.
struct Cluster<'a> {
    goal: &'a Goal,
    seen: &'a Seen,
    memory: &'a Memory,
    membership: &'a Membership,
}

impl Cluster<'_> {
    fn voters(&self) -> impl Iterator<Item = &Member> {
        self.membership
            .members
            .iter()
            .filter(|member| !member.is_learner)
    }

    fn healthy_voters(&self) -> usize {
        self.voters()
            .filter(|member| self.seen.is_healthy(member))
            .count()
    }

    fn is_leader(&self, member: &Member) -> bool {
        member.id == self.membership.leader_id
    }

    fn is_behind(&self, member: &Member) -> bool {
        self.memory
            .version_of(&member.name)
            .is_some_and(|version| *version != self.goal.version)
    }

    fn is_on_newer_series(&self, member: &Member) -> bool {
        self.memory
            .version_of(&member.name)
            .is_some_and(|version| version.series() > self.goal.version.series())
    }

    /// Whether etcd would move on to the release that is being left, once this member was gone.
    fn holds_the_way_back(&self, member: &Member) -> bool {
        let others_are_newer = self
            .voters()
            .all(|other| other.id == member.id || self.is_on_newer_series(other));
        self.goal.goes_back(self.memory) && others_are_newer
    }

    fn awaits_restart(&self, member: &Member) -> bool {
        self.seen
            .pod(&member.name)
            .is_some_and(|pod| pod.version.is_some() && pod.version != pod.running_version)
    }

    /// With fewer than three voters a restart would cost quorum, and a pod's probes cannot change: an inherited pod's
    /// need a shell, and newer ones `/readyz`. So these members change their version by being replaced.
    fn wants_another(&self) -> bool {
        let (voters, size) = (self.voters().count(), self.goal.size);
        let would_fail_probes =
            |pod: &Pod| pod.is_inherited || (pod.probes_readyz && !self.goal.version.has_readyz());
        let must_be_replaced = |member: &Member| {
            self.is_behind(member)
                && (size < 3 || self.seen.pod(&member.name).is_some_and(would_fail_probes))
        };
        voters < size || (voters == size && self.voters().any(must_be_replaced))
    }

    fn remove_dead(&self, now: Timestamp) -> Option<Step> {
        let voters = self.voters().count();
        let has_lost_data = |member: &Member| {
            let is_yet_to_start =
                member.is_learner && !member.has_started && self.seen.claim(&member.name).is_none();
            let has_pod = self
                .seen
                .pod(&member.name)
                .map_or(is_yet_to_start, |pod| pod.is_alive());
            !has_pod && !self.seen.has_volume(&member.name)
        };
        let is_overdue = |member: &Member| {
            let since = self
                .memory
                .members
                .get(&member.name)
                .and_then(|history| history.unhealthy_since);
            // It may be only the controller that cannot reach it.
            let is_ready = self
                .seen
                .pod(&member.name)
                .is_some_and(|pod| pod.is_alive() && pod.is_ready);
            let works = self.is_leader(member) || (is_ready && !member.is_learner);
            !works && since.is_some_and(|since| now.duration_since(since) >= self.goal.grace)
        };
        let can_spare_voter = voters > 1 && self.healthy_voters() >= quorum(voters - 1);
        let mut unhealthy = self
            .membership
            .members
            .iter()
            .filter(|member| !self.seen.is_healthy(member));
        let dead = unhealthy.find(|it| {
            (it.is_learner || can_spare_voter) && (has_lost_data(it) || is_overdue(it))
        })?;
        Some(Step::Remove {
            member: dead.clone(),
            is_dead: true,
        })
    }

    /// Deletes what removed members have left: the pod, then the claim.
    fn tidy(&self) -> Option<Step> {
        let is_stray = |name: &str| {
            self.membership
                .members
                .iter()
                .all(|member| member.name != name)
        };
        let pod = self
            .seen
            .pods
            .iter()
            .find(|pod| pod.phase != Phase::Terminating && is_stray(&pod.name));
        let claim = self
            .seen
            .claims
            .iter()
            .find(|claim| !claim.is_terminating && is_stray(&claim.name));
        pod.map(|pod| Step::DeletePod(pod.name.clone()))
            .or_else(|| Some(Step::DeleteClaim(claim?.name.clone())))
    }

    fn tend_learner(&self) -> Option<Step> {
        let learner = self
            .membership
            .members
            .iter()
            .find(|member| member.is_learner)?;
        Some(match self.seen.pod(&learner.name) {
            _ if !self.wants_another() => Step::Remove {
                member: learner.clone(),
                is_dead: false,
            },
            None => Step::Start {
                name: learner.name.clone(),
                version: self.goal.version.clone(),
            },
            Some(pod) if pod.may_be_mended() => Step::Remove {
                member: learner.clone(),
                is_dead: false,
            },
            Some(_) if self.awaits_restart(learner) => {
                Step::Wait(Wait::Member(learner.name.clone()))
            }
            Some(_)
                if self.seen.is_healthy(learner)
                    && self.healthy_voters() >= quorum(self.voters().count()) =>
            {
                Step::Promote(learner.clone())
            }
            Some(_) => Step::Wait(Wait::Member(learner.name.clone())),
        })
    }

    /// Shrinks, grows or upgrades. But for shedding an unhealthy member, that needs all to be healthy.
    fn adjust(&self) -> Step {
        let voters = self.voters().count();
        if let Some(member) = self.voters().find(|member| !self.seen.is_healthy(member)) {
            let is_spare = voters > self.goal.size && !self.holds_the_way_back(member);
            return if is_spare && self.healthy_voters() >= quorum(voters - 1) {
                Step::Remove {
                    member: member.clone(),
                    is_dead: false,
                }
            } else {
                Step::Wait(Wait::Member(member.name.clone()))
            };
        }
        if let Some(member) = self.voters().find(|member| self.awaits_restart(member)) {
            return Step::Wait(Wait::Member(member.name.clone()));
        }
        // First those on a release that is being left, then those that are behind. The leader is last among its like.
        let turn = |member: &&Member| {
            (
                !self.is_on_newer_series(member),
                !self.is_behind(member),
                self.is_leader(member),
            )
        };
        let Some(first) = self.voters().min_by_key(turn) else {
            return Step::Wait(Wait::Quorum);
        };
        if voters > self.goal.size {
            self.sparing_the_leader(
                first,
                Step::Remove {
                    member: first.clone(),
                    is_dead: false,
                },
            )
        } else if self.wants_another() && self.memory.versions().all(Version::has_learners) {
            Step::AddLearner
        } else if self.is_behind(first) && voters >= 3 {
            let step = Step::SetVersion {
                name: first.name.clone(),
                version: self.goal.version.clone(),
            };
            self.sparing_the_leader(first, step)
        } else {
            Step::Wait(if self.wants_another() {
                Wait::Learners
            } else {
                Wait::Steady
            })
        }
    }

    /// Handing over first spares clients an election.
    fn sparing_the_leader(&self, member: &Member, step: Step) -> Step {
        match self
            .voters()
            .filter(|other| other.id != member.id)
            .min_by_key(|other| self.is_behind(other))
        {
            Some(to) if self.is_leader(member) => Step::MoveLeader {
                from: member.clone(),
                to: to.clone(),
            },
            _ => step,
        }
    }
}
