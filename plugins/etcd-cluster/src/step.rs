//! What a cluster should become, and the steps that take it there.

use crate::blocker::Blocker;
use crate::state::{Member, Memory};
use crate::version::Version;
use oarlock_sdk::SignedDuration;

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

/// The one thing that a reconcile does to the members.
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
    /// Removes a member that is no longer wanted.
    pub fn remove_spare(member: &Member) -> Self {
        Self::Remove {
            member: member.clone(),
            is_dead: false,
        }
    }

    /// Whether another step is likely to follow soon.
    pub fn is_progress(&self) -> bool {
        !matches!(
            self,
            Self::Wait(Wait::Steady | Wait::Quorum | Wait::Learners)
        )
    }

    /// What a person has to do before a wait can end.
    pub fn blocker(&self) -> Option<Blocker> {
        let message = "etcd before 3.4 cannot add a member safely: upgrade it first";
        match self {
            Self::Wait(Wait::Learners) => Some(Blocker::new("VersionTooOld", message)),
            _ => None,
        }
    }
}
