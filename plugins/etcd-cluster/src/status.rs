//! An EtcdCluster's status: a report for people, and the controller's only memory.

use crate::config::Config;
use crate::plan::{Goal, Step, Wait};
use crate::resource::{CLIENT_PORT, EtcdCluster};
use crate::state::{History, Memory, Seen, quorum};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

/// No member serves during an election either, and nobody should restore a snapshot over that.
const LONGEST_ELECTION: SignedDuration = SignedDuration::from_secs(20);

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    observed_generation: i64,
    phase: String,
    reason: String,
    control_paused: bool,
    size: usize,
    service_name: String,
    client_port: u16,
    members: Members,
    current_version: String,
    target_version: String,
    conditions: Vec<Condition>,
    seed: String,
    #[serde(rename = "clusterID")]
    cluster_id: String,
    member_details: BTreeMap<String, History>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Members {
    ready: Vec<String>,
    unready: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
    last_update_time: String,
    last_transition_time: String,
}

/// Why something that the spec asks for does not happen.
#[derive(Debug)]
pub struct Hindrance {
    pub reason: &'static str,
    pub message: String,
}

impl Hindrance {
    pub fn new(reason: &'static str, message: impl ToString) -> Self {
        Self { reason, message: message.to_string() }
    }
}

impl Status {
    pub fn has_held_data(&self) -> bool {
        // The original operator recorded no ID, and left `Failed` on clusters that had run.
        !self.cluster_id.is_empty() || self.phase == "Running" || self.size > 0
    }

    pub fn memory(&self) -> Memory {
        let present = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        Memory {
            seed: present(&self.seed),
            cluster_id: present(&self.cluster_id),
            has_held_data: self.has_held_data(),
            is_recorded: self.has_held_data(),
            members: self.member_details.clone(),
            current_version: crate::version::parse(&self.current_version),
        }
    }

    fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.r#type == kind)
    }
}

pub struct Report<'a> {
    pub cluster: &'a EtcdCluster,
    pub goal: &'a Goal,
    pub seen: &'a Seen,
    pub memory: &'a Memory,
    /// Unset while the cluster is paused or its spec is faulty.
    pub step: Option<&'a Step>,
    pub hindrances: Vec<Hindrance>,
}

impl Report<'_> {
    pub fn write(&self, cx: &Context<Config>) -> Result<()> {
        let (old, new) = (&self.cluster.status, self.status(cx.now()));
        if *old == new {
            return Ok(());
        }
        // First, so that a crash in between repeats a warning and does not lose it.
        for condition in new.conditions.iter().filter(|it| it.r#type == "Blocked" || it.reason == "QuorumLost") {
            if old.condition(&condition.r#type).is_none_or(|old| old.reason != condition.reason) {
                cx.warning(&condition.reason, &condition.message);
            }
        }
        // Pinned, so that an older view can never undo what a newer one has recorded.
        let patch = Patch::Json(json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": self.cluster.metadata.resource_version},
            {"op": "add", "path": "/status", "value": new},
        ]));
        let (api, name) = (|| cx.api::<EtcdCluster>(self.cluster.namespace()), self.cluster.name());
        let is_missing = |error: &Error| error.is(reason::UNKNOWN_KIND) || error.is(reason::NOT_FOUND);
        match api().status().patch(name, &patch) {
            Err(error) if is_missing(&error) && api().live().get(name).is_ok() => {
                Err(Error::new("the EtcdCluster CRD has no status subresource: apply etcd-cluster.crds.yaml over it"))
            }
            Err(error) if error.is(reason::CONFLICT) || error.is(reason::NOT_FOUND) => Ok(()),
            written => written.map(drop).context("cannot write the status"),
        }
    }

    fn status(&self, now: Timestamp) -> Status {
        let (old, memory) = (&self.cluster.status, self.memory);
        let running = || self.seen.pods.iter().filter(|pod| pod.is_alive());
        let names = |ready| running().filter(|pod| pod.is_ready == ready).map(|pod| pod.name.clone()).collect();
        let blocker = self.blocker();
        let is_invalid = blocker.as_ref().is_some_and(|blocker| blocker.reason == "InvalidSpec");
        Status {
            observed_generation: self.cluster.metadata.generation.unwrap_or_default(),
            phase: match memory.has_held_data {
                true => "Running",
                false if is_invalid => "Failed",
                false => "Creating",
            }
            .into(),
            reason: blocker.as_ref().map(|blocker| blocker.message.clone()).unwrap_or_default(),
            control_paused: self.cluster.spec.paused,
            size: if memory.members.is_empty() { old.size } else { memory.members.len() },
            service_name: self.cluster.client_service(),
            client_port: CLIENT_PORT,
            members: Members { ready: names(true), unready: names(false) },
            current_version: memory.versions().min().map_or_else(|| old.current_version.clone(), ToString::to_string),
            target_version: if self.is_upgrading() { self.goal.version.to_string() } else { String::new() },
            conditions: self.conditions(blocker, now),
            seed: memory.seed.clone().filter(|_| !memory.has_held_data).unwrap_or_default(),
            cluster_id: memory.cluster_id.clone().unwrap_or_default(),
            member_details: memory.members.clone(),
        }
    }

    fn is_upgrading(&self) -> bool {
        self.memory.versions().any(|version| *version != self.goal.version)
    }

    fn blocker(&self) -> Option<Hindrance> {
        if let Some(first) = self.hindrances.first() {
            let messages = Vec::from_iter(self.hindrances.iter().map(|hindrance| &*hindrance.message));
            return Some(Hindrance::new(first.reason, messages.join("; ")));
        }
        match self.step? {
            Step::Wait(Wait::Leftover(name)) => Some(Hindrance::new(
                "LeftoverObjects",
                format!(
                    "the pod or claim {name} has this cluster's labels but another owner: delete it, or make this cluster its owner"
                ),
            )),
            Step::Wait(Wait::Learners) => {
                Some(Hindrance::new("VersionTooOld", "etcd before 3.4 cannot add a member safely: upgrade it first"))
            }
            _ => None,
        }
    }

    /// What is wrong with each pod that has a problem.
    fn problems(&self) -> String {
        let problems = self.seen.pods.iter().filter_map(|pod| Some(format!("{}: {}", pod.name, pod.problem.as_ref()?)));
        Vec::from_iter(problems).join("; ")
    }

    /// The kubelet's probes need quorum too, but no certificate and no route from the host.
    fn is_quorum_ready(&self) -> bool {
        let ready = self.seen.pods.iter().filter(|pod| pod.is_alive() && pod.is_ready);
        ready.count() >= quorum(self.memory.members.len().max(self.cluster.status.size))
    }

    fn unavailable_for(&self, now: Timestamp) -> SignedDuration {
        let old = self.cluster.status.condition("Available").filter(|old| old.status == "False");
        now.duration_since(old.and_then(|old| old.last_transition_time.parse().ok()).unwrap_or(now))
    }

    fn availability(&self, now: Timestamp) -> (&'static str, &'static str, String) {
        match &self.seen.membership {
            // The client Service opens only once the cluster is on record.
            Some(_) if self.memory.is_recorded => ("True", "Cluster available", String::new()),
            None if self.memory.has_held_data && self.is_quorum_ready() => {
                let message = format!("the pods are ready, but no member serves the controller. {}", self.problems());
                ("Unknown", "Unreachable", message.trim_end().into())
            }
            None if self.memory.has_held_data && self.unavailable_for(now) < LONGEST_ELECTION => {
                let message = format!("no member serves, which may be an election. {}", self.problems());
                ("False", "NotServing", message.trim_end().into())
            }
            None if self.memory.has_held_data => {
                let have_data = |name: &&String| {
                    self.seen.has_volume(name) || self.seen.pod(name).is_some_and(|pod| pod.is_alive())
                };
                let voters = self.memory.members.iter().filter(|(_, history)| !history.learner).map(|(name, _)| name);
                let (left, all) = (voters.filter(have_data).count(), self.memory.voters());
                let count = format!("{left} of {all} voters have their data");
                let outlook = match all {
                    0 => "Its members are not on record, so only their pods and claims tell what is left".into(),
                    _ if left >= quorum(all) => format!("{count}: it returns when they run"),
                    _ => format!("{count}: too few for it to return, so restore a snapshot into a new cluster"),
                };
                let message = format!("no member serves. {outlook}. {}", self.problems());
                ("False", "QuorumLost", message.trim_end().into())
            }
            _ if self.seen.pods.iter().any(|pod| pod.fails_to_restore) => ("False", "RestoreFailed", self.problems()),
            _ => ("False", "Creating", self.problems()),
        }
    }

    fn conditions(&self, blocker: Option<Hindrance>, now: Timestamp) -> Vec<Condition> {
        let (status, reason, message) = self.availability(now);
        let mut conditions = vec![self.condition("Available", status, reason, message, now)];
        let mut add = |kind, reason, message| conditions.push(self.condition(kind, "True", reason, message, now));
        let (voters, size) = (self.memory.voters(), self.goal.size);
        if self.step.is_some() && voters > 0 && (voters != size || voters != self.memory.members.len()) {
            let reason = if voters > size { "Scaling down" } else { "Scaling up" };
            add("Scaling", reason, format!("Current cluster size: {voters}, desired cluster size: {size}"));
        }
        if self.is_upgrading() {
            add("Upgrading", "Cluster upgrading", format!("upgrading to {}", self.goal.version));
        }
        let has_problem = |name: &str| self.seen.pod(name).is_some_and(|pod| pod.problem.is_some());
        let due = self.seen.members().iter().filter(|member| !member.is_learner || has_problem(&member.name));
        let unhealthy = due.filter(|member| !self.seen.is_healthy(member));
        let unhealthy = Vec::from_iter(unhealthy.map(|member| &*member.name));
        if !unhealthy.is_empty() {
            let message = format!("waiting for {}. {}", unhealthy.join(", "), self.problems());
            add("Recovering", "Member unhealthy", message.trim_end().into());
        }
        if let Some(Hindrance { reason, message }) = blocker {
            add("Blocked", reason, message);
        }
        conditions
    }

    fn condition(&self, kind: &str, status: &str, reason: &str, message: String, now: Timestamp) -> Condition {
        let now = format!("{now:.0}");
        let same_truth = self.cluster.status.condition(kind).filter(|old| old.status == status);
        let same_words = same_truth.filter(|old| old.reason == reason && old.message == message);
        Condition {
            r#type: kind.into(),
            status: status.into(),
            reason: reason.into(),
            last_update_time: same_words.map_or_else(|| now.clone(), |old| old.last_update_time.clone()),
            last_transition_time: same_truth.map_or(now, |old| old.last_transition_time.clone()),
            message,
        }
    }
}
