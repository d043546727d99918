//! All that a decision rests on: what one reconcile saw, and what status remembers.

mod memory;

pub use memory::Memory;

use crate::record::Record;
use crate::version::Version;
use oarlock_sdk::{ObjectMeta, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;

/// What one reconcile learnt from Kubernetes and from etcd.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub pods: Vec<Pod>,
    pub claims: Vec<Claim>,
    /// From a member that had just served a linearizable read, so it is current. Unset without
    /// quorum.
    pub membership: Option<Membership>,
    /// The kinds of alarm that etcd has raised, such as `NOSPACE`.
    pub alarms: BTreeSet<String>,
    /// What a restore has made, and has not yet made a part of the cluster.
    pub staged_pods: Vec<StagedPod>,
    pub staged_claims: Vec<Claim>,
    /// The names of the claims that restores have set aside.
    pub retired_claims: Vec<String>,
}

/// The pod in which a restore's seed is made and tried.
#[derive(Clone, Debug, Default)]
pub struct StagedPod {
    pub pod: Pod,
    /// Set once the snapshot is fetched and checked.
    pub snapshot: Option<Snapshot>,
    /// What it has been told to add to the revision.
    pub bump: Option<i64>,
    /// Why one of its containers has ended in failure.
    pub failure: Option<String>,
}

/// What the agent has found in a snapshot.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub revision: i64,
    /// The revision that a bump is added to.
    pub last_entry_revision: i64,
    pub cluster_version: String,
    pub size_in_use: i64,
}

/// What a member says of its database.
#[derive(Clone, Copy, Debug, Default)]
pub struct Database {
    pub revision: i64,
    pub size: i64,
    pub size_in_use: i64,
}

/// A member, its pod and its claim share one name.
#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    pub phase: Phase,
    pub is_ready: bool,
    /// Of its image.
    pub version: Option<Version>,
    pub container: Option<Container>,
    /// What its etcd says that it runs, with the suffix of its container's image. Unset if it does
    /// not answer.
    pub running_version: Option<Version>,
    /// Whether it served a linearizable read, which no learner does.
    pub serves: bool,
    pub has_claim: bool,
    /// Unset if it does not answer.
    pub database: Option<Database>,
    /// Unset if its environment does not tell.
    pub quota: Option<i64>,
    /// Whether its data is in memory that has a limit.
    pub is_in_limited_memory: bool,
    /// Of etcd's container.
    pub resources: Value,
    /// Whether it has a setting for compaction.
    pub compacts: bool,
    /// Whether that setting is to keep all history.
    pub keeps_history: bool,
    /// The digest of the `spec.pod` that it was made from, if it says.
    pub template: Option<String>,
    /// The stage of the CA's rotation that it was made in, if any.
    pub trust: Option<String>,
    pub created: Timestamp,
    /// Whether it should have been gone long ago, as when its node is lost.
    pub is_stuck_terminating: bool,
    /// Whether it would never be ready on a version that lacks `/readyz`.
    pub probes_readyz: bool,
    /// Whether it was made from an older spec.
    pub is_outdated: bool,
    /// Whether the original operator made it. Its probes need a shell, and it is never restarted.
    pub is_inherited: bool,
    /// Whether it would start a new cluster if it found its volume empty.
    pub may_seed: bool,
    /// Whether a container that fetches or restores the snapshot is failing.
    pub fails_to_restore: bool,
    /// Whether the kubelet or the scheduler says that it cannot run.
    pub is_failing: bool,
    /// Why it does not work, for a person.
    pub problem: Option<String>,
}

/// The container in which a pod's etcd runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Container {
    /// Empty until the kubelet has started one.
    pub id: String,
    /// Of the image that it was started from.
    pub version: Version,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Pending,
    Running,
    /// Evicted, for one. It never runs again.
    Finished,
    Terminating,
}

#[derive(Clone, Debug, Default)]
pub struct Claim {
    pub name: String,
    pub metadata: ObjectMeta,
    pub is_terminating: bool,
    /// Whether it has a volume.
    pub is_bound: bool,
    /// Whether it was made from an older spec.
    pub is_outdated: bool,
    /// Whether an earlier cluster's seed left it, for this cluster's seed to start on.
    pub is_leftover: bool,
    pub record: Option<Record>,
    /// The spec for another claim like it.
    pub model: Value,
    /// In bytes.
    pub requested: Option<i64>,
    pub capacity: Option<i64>,
    /// Since when its file system has waited to be grown.
    pub resize_pending_since: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub struct Membership {
    pub cluster_id: String,
    pub leader_id: String,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub id: String,
    pub name: String,
    pub peer_url: String,
    pub is_learner: bool,
    pub has_started: bool,
}

pub fn quorum(voters: usize) -> usize {
    voters / 2 + 1
}

/// The newest record on any claim, leaving out those of seeds that have not served.
pub fn newest_record(claims: &[Claim]) -> Option<&Record> {
    claims
        .iter()
        .filter_map(|claim| claim.record.as_ref())
        .filter(|record| record.cluster_id.is_some())
        .max_by_key(|record| record.sequence)
}

impl Pod {
    pub fn is_alive(&self) -> bool {
        matches!(self.phase, Phase::Pending | Phase::Running)
    }

    /// An edit is how a user mends a new member that cannot start.
    pub fn may_start_with_new_spec(&self) -> bool {
        self.is_alive()
            && self.is_outdated
            && self.problem.is_some()
            && self.running_version.is_none()
    }
}

impl Claim {
    /// Whether it has asked for more than it has, and the spec still does.
    pub fn is_growing(&self, wanted: Option<i64>) -> bool {
        self.capacity.is_some() && self.capacity < self.requested.min(wanted)
    }

    /// The bytes that it has both asked for and got.
    pub fn size(&self) -> Option<i64> {
        let requested = self.requested?;
        Some(
            self.capacity
                .map_or(requested, |capacity| capacity.min(requested)),
        )
    }

    /// Whether a new cluster could take it over.
    pub fn is_available(&self) -> bool {
        !self.is_terminating && self.metadata.controller().is_none()
    }
}

impl Observed {
    pub fn pod(&self, name: &str) -> Option<&Pod> {
        self.pods.iter().find(|pod| pod.name == name)
    }

    pub fn claim(&self, name: &str) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.name == name)
    }

    pub fn has_volume(&self, name: &str) -> bool {
        self.claim(name).is_some_and(|claim| !claim.is_terminating)
    }

    /// Whether a member has a volume, or a pod that may hold its data.
    pub fn has_data(&self, name: &str) -> bool {
        self.has_volume(name) || self.pod(name).is_some_and(Pod::is_alive)
    }

    pub fn smallest_claim(&self) -> Option<i64> {
        self.claims.iter().filter_map(Claim::size).min()
    }

    pub fn staged_pod(&self, name: &str) -> Option<&StagedPod> {
        self.staged_pods
            .iter()
            .find(|staged| staged.pod.name == name)
    }

    pub fn staged_claim(&self, name: &str) -> Option<&Claim> {
        self.staged_claims.iter().find(|claim| claim.name == name)
    }

    /// The highest that any member reports.
    pub fn revision(&self) -> i64 {
        let databases = self.pods.iter().filter_map(|pod| pod.database);
        databases
            .map(|database| database.revision)
            .max()
            .unwrap_or(0)
    }

    pub fn members(&self) -> &[Member] {
        self.membership
            .as_ref()
            .map_or(&[], |membership| &membership.members)
    }

    /// A pod that is being deleted may still answer, but nothing can count on it.
    pub fn is_healthy(&self, member: &Member) -> bool {
        let Some(pod) = self.pod(&member.name) else {
            return false;
        };
        let works = if member.is_learner {
            pod.running_version.is_some()
        } else {
            pod.serves
        };
        pod.is_alive() && works
    }

    /// What is wrong with each pod that has a problem.
    pub fn problems(&self) -> String {
        let problems = self
            .pods
            .iter()
            .filter_map(|pod| Some(format!("{}: {}", pod.name, pod.problem.as_ref()?)));
        Vec::from_iter(problems).join("; ")
    }
}
