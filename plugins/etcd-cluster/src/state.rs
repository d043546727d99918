//! All that a decision rests on: what one reconcile saw, and what status remembers.

use oarlock_sdk::Timestamp;
use semver::Version;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub pods: Vec<Pod>,
    pub claims: Vec<Claim>,
    /// From a member that had just served a linearizable read, so it is current. Unset without quorum.
    pub membership: Option<Membership>,
    /// A pod or claim that has the cluster's labels but is not its own.
    pub leftover: Option<String>,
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
    /// What its etcd says that it runs. Unset if that does not answer.
    pub running_version: Option<Version>,
    /// Whether it served a linearizable read, which no learner does.
    pub serves: bool,
    /// Whether it was made from an older spec.
    pub is_outdated: bool,
    /// Whether the original operator made it. Its probes need a shell, and it is never restarted.
    pub is_inherited: bool,
    /// Whether it would start a new cluster if it found its volume empty.
    pub may_seed: bool,
    /// Whether a container that fetches or restores the snapshot is failing.
    pub fails_to_restore: bool,
    /// Why it does not work, for a person.
    pub problem: Option<String>,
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
    pub uid: String,
    pub is_terminating: bool,
    /// Whether it was made from an older spec.
    pub is_outdated: bool,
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

#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// The first member's name, which is stored before anything is made for it.
    pub seed: Option<String>,
    pub cluster_id: Option<String>,
    /// Once true, nothing ever seeds the cluster again.
    pub has_held_data: bool,
    /// Whether that was so before this reconcile, and is therefore safely in status.
    pub is_recorded: bool,
    pub members: BTreeMap<String, History>,
    /// `status.currentVersion`, which is all that the original operator recorded.
    pub current_version: Option<Version>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct History {
    pub id: String,
    pub learner: bool,
    /// What it last ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unhealthy_since: Option<Timestamp>,
}

pub fn quorum(voters: usize) -> usize {
    voters / 2 + 1
}

impl Pod {
    pub fn is_alive(&self) -> bool {
        matches!(self.phase, Phase::Pending | Phase::Running)
    }

    /// An edit is how a user mends a new member that cannot start.
    pub fn may_be_mended(&self) -> bool {
        self.is_alive() && self.is_outdated && self.problem.is_some() && self.running_version.is_none()
    }
}

impl Seen {
    pub fn pod(&self, name: &str) -> Option<&Pod> {
        self.pods.iter().find(|pod| pod.name == name)
    }

    pub fn claim(&self, name: &str) -> Option<&Claim> {
        self.claims.iter().find(|claim| claim.name == name)
    }

    pub fn has_volume(&self, name: &str) -> bool {
        self.claim(name).is_some_and(|claim| !claim.is_terminating)
    }

    pub fn members(&self) -> &[Member] {
        self.membership.as_ref().map_or(&[], |membership| &membership.members)
    }

    /// A pod that is being deleted may still answer, but nothing can count on it.
    pub fn is_healthy(&self, member: &Member) -> bool {
        let works = |pod: &Pod| if member.is_learner { pod.running_version.is_some() } else { pod.serves };
        self.pod(&member.name).is_some_and(|pod| pod.is_alive() && works(pod))
    }
}

impl Memory {
    /// Any pod or claim but the seed's shows that the cluster has run, even if its status was lost.
    pub fn note_objects(&mut self, names: &[&str]) {
        self.has_held_data |= names.iter().any(|name| Some(*name) != self.seed.as_deref());
    }

    /// A member's grace period runs only while it could be replaced, so that it starts anew after an outage or a pause.
    pub fn note_health(&mut self, seen: &Seen, may_act: bool, now: Timestamp) {
        if let Some(membership) = &seen.membership {
            (self.cluster_id, self.has_held_data) = (Some(membership.cluster_id.clone()), true);
            let history = |member: &Member| {
                let old = self.members.get(&member.name).cloned().unwrap_or_default();
                let unhealthy_since = (!seen.is_healthy(member)).then(|| old.unhealthy_since.unwrap_or(now));
                let history = History { id: member.id.clone(), learner: member.is_learner, unhealthy_since, ..old };
                (member.name.clone(), history)
            };
            self.members = membership.members.iter().map(history).collect();
        }
        for (name, history) in &mut self.members {
            let running = seen.pod(name).and_then(|pod| pod.running_version.clone());
            history.version = running.or(history.version.take());
            history.unhealthy_since = history.unhealthy_since.filter(|_| may_act && seen.membership.is_some());
        }
    }

    pub fn version_of(&self, member: &str) -> Option<&Version> {
        self.members.get(member)?.version.as_ref()
    }

    pub fn versions(&self) -> impl Iterator<Item = &Version> {
        let inherited = self.current_version.iter().filter(|_| self.members.is_empty());
        self.members.values().filter_map(|history| history.version.as_ref()).chain(inherited)
    }

    pub fn voters(&self) -> usize {
        self.members.values().filter(|history| !history.learner).count()
    }
}
