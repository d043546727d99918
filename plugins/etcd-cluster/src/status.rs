//! An EtcdCluster's status: a report for people, and the controller's only memory.

use crate::availability::{self, ALARM, Availability, NOT_SERVING, QUORUM_LOST};
use crate::config::Config;
use crate::plan::Goal;
use crate::resource::{CLIENT_PORT, EtcdCluster};
use crate::state::{History, Memory, Pod, Seen};
use crate::storage;
use oarlock_sdk::Timestamp;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::BTreeMap;

const LONGEST_QUOTE: usize = 512;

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
    storage: String,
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
        Self {
            reason,
            message: message.to_string(),
        }
    }
}

impl From<Error> for Hindrance {
    fn from(error: Error) -> Self {
        Self::new("StepFailed", error)
    }
}

/// Shortens a text from elsewhere for a message.
pub fn clip(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_QUOTE)].to_owned()
}

impl Status {
    fn has_held_data(&self) -> bool {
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
        self.conditions
            .iter()
            .find(|condition| condition.r#type == kind)
    }
}

pub struct Report<'a> {
    pub cluster: &'a EtcdCluster,
    pub goal: &'a Goal,
    pub seen: &'a Seen,
    pub memory: &'a Memory,
    /// False while the cluster is paused, its spec is faulty, or leftovers hold it up.
    pub may_act: bool,
    pub hindrances: Vec<Hindrance>,
}

impl Report<'_> {
    pub fn write(&self, cx: &Context<Config>) -> Result<()> {
        let (old, new) = (&self.cluster.status, self.status(cx.now()));
        if *old == new {
            return Ok(());
        }
        // First, so that a crash in between repeats a warning and does not lose it.
        let is_urgent = |it: &&Condition| {
            it.r#type == "Blocked" || it.r#type == ALARM || it.reason == QUORUM_LOST
        };
        for condition in new.conditions.iter().filter(is_urgent) {
            if old
                .condition(&condition.r#type)
                .is_none_or(|old| old.reason != condition.reason)
            {
                cx.warning(&condition.reason, &condition.message);
            }
        }
        // Pinned, so that an older view can never undo what a newer one has recorded.
        let patch = Patch::Json(json!([
            {"op": "replace", "path": "/metadata/resourceVersion", "value": self.cluster.metadata.resource_version},
            {"op": "add", "path": "/status", "value": new},
        ]));
        let (api, name) = (
            || cx.api::<EtcdCluster>(self.cluster.namespace()),
            self.cluster.name(),
        );
        let is_missing =
            |error: &Error| error.is(reason::UNKNOWN_KIND) || error.is(reason::NOT_FOUND);
        match api().status().patch(name, &patch) {
            Err(error) if is_missing(&error) && api().live().get(name).is_ok() => Err(Error::new(
                "the EtcdCluster CRD has no status subresource: apply etcd-cluster.crds.yaml over it",
            )),
            Err(error) if error.is(reason::CONFLICT) || error.is(reason::NOT_FOUND) => Ok(()),
            written => written.map(drop).context("cannot write the status"),
        }
    }

    fn status(&self, now: Timestamp) -> Status {
        let (old, memory) = (&self.cluster.status, self.memory);
        let running = || self.seen.pods.iter().filter(|pod| pod.is_alive());
        let names = |ready| {
            running()
                .filter(|pod| pod.is_ready == ready)
                .map(|pod| pod.name.clone())
                .collect()
        };
        let blocker = self.blocker();
        let is_invalid = blocker
            .as_ref()
            .is_some_and(|blocker| blocker.reason == "InvalidSpec");
        Status {
            observed_generation: self.cluster.metadata.generation.unwrap_or_default(),
            phase: match memory.has_held_data {
                true => "Running",
                false if is_invalid => "Failed",
                false => "Creating",
            }
            .into(),
            reason: blocker
                .as_ref()
                .map(|blocker| blocker.message.clone())
                .unwrap_or_default(),
            control_paused: self.cluster.spec.paused,
            size: if memory.members.is_empty() {
                old.size
            } else {
                memory.members.len()
            },
            service_name: self.cluster.client_service(),
            client_port: CLIENT_PORT,
            members: Members {
                ready: names(true),
                unready: names(false),
            },
            current_version: memory
                .versions()
                .min()
                .map_or_else(|| old.current_version.clone(), ToString::to_string),
            target_version: if self.is_upgrading() {
                self.goal.version.to_string()
            } else {
                String::new()
            },
            conditions: self.conditions(blocker, now),
            storage: storage::describe(self.seen).unwrap_or(&old.storage).into(),
            seed: memory
                .seed
                .clone()
                .filter(|_| !memory.has_held_data)
                .unwrap_or_default(),
            cluster_id: memory.cluster_id.clone().unwrap_or_default(),
            member_details: memory.members.clone(),
        }
    }

    fn is_upgrading(&self) -> bool {
        self.memory
            .versions()
            .any(|version| *version != self.goal.version)
    }

    fn upgrade_message(&self) -> String {
        let wanted = &self.goal.version;
        let Some(newest) = self
            .memory
            .versions()
            .max()
            .filter(|newest| newest.release() > wanted.release())
        else {
            return format!("upgrading to {wanted}");
        };
        let fails_on_old_series = |pod: &Pod| {
            pod.is_failing
                && pod
                    .version
                    .as_ref()
                    .is_some_and(|image| image.series() < newest.series())
        };
        if self.seen.pods.iter().any(fails_on_old_series) {
            format!(
                "going back to {wanted}, on which a member fails. If etcd refuses that as a downgrade, it is too late: \
                 set spec.version to {newest}"
            )
        } else {
            format!("going back to {wanted}")
        }
    }

    fn blocker(&self) -> Option<Hindrance> {
        let mut messages =
            Vec::from_iter(self.hindrances.iter().map(|hindrance| &*hindrance.message));
        messages.dedup();
        Some(Hindrance::new(
            self.hindrances.first()?.reason,
            messages.join("; "),
        ))
    }

    fn available(&self, now: Timestamp) -> Condition {
        let old = self.cluster.status.condition("Available");
        let outage = old.filter(|old| old.reason == NOT_SERVING || old.reason == QUORUM_LOST);
        let began = outage
            .and_then(|outage| outage.last_transition_time.parse().ok())
            .unwrap_or(now);
        let size = self.memory.members.len().max(self.cluster.status.size);
        let Availability {
            status,
            reason,
            message,
        } = Availability::of(self.seen, self.memory, size, now.duration_since(began));
        let mut condition = self.condition("Available", status, reason, message, now);
        // An outage is timed from its own start, even if the condition was false before.
        if reason == NOT_SERVING {
            condition.last_transition_time = format!("{began:.0}");
        }
        condition
    }

    fn conditions(&self, blocker: Option<Hindrance>, now: Timestamp) -> Vec<Condition> {
        let mut conditions = vec![self.available(now)];
        let mut add = |kind, reason: &str, message| {
            conditions.push(self.condition(kind, "True", reason, message, now))
        };
        if let Some((first, message)) = self
            .seen
            .alarms
            .first()
            .zip(availability::alarms(self.seen))
        {
            add(ALARM, first, message);
        }
        let (voters, size) = (self.memory.voters(), self.goal.size);
        if self.may_act && voters > 0 && (voters != size || voters != self.memory.members.len()) {
            let reason = if voters > size {
                "Scaling down"
            } else {
                "Scaling up"
            };
            add(
                "Scaling",
                reason,
                format!("Current cluster size: {voters}, desired cluster size: {size}"),
            );
        }
        if self.is_upgrading() {
            add("Upgrading", "Cluster upgrading", self.upgrade_message());
        }
        let has_problem = |name: &str| self.seen.pod(name).is_some_and(|pod| pod.problem.is_some());
        let due = self
            .seen
            .members()
            .iter()
            .filter(|member| !member.is_learner || has_problem(&member.name));
        let unhealthy = due.filter(|member| !self.seen.is_healthy(member));
        let unhealthy = Vec::from_iter(unhealthy.map(|member| &*member.name));
        if !unhealthy.is_empty() {
            let message = format!(
                "waiting for {}. {}",
                unhealthy.join(", "),
                self.seen.problems()
            );
            add("Recovering", "Member unhealthy", message.trim_end().into());
        }
        if let Some(Hindrance { reason, message }) = blocker {
            add("Blocked", reason, message);
        }
        conditions
    }

    fn condition(
        &self,
        kind: &str,
        status: &str,
        reason: &str,
        message: String,
        now: Timestamp,
    ) -> Condition {
        let now = format!("{now:.0}");
        let same_truth = self
            .cluster
            .status
            .condition(kind)
            .filter(|old| old.status == status);
        let same_words = same_truth.filter(|old| old.reason == reason && old.message == message);
        Condition {
            r#type: kind.into(),
            status: status.into(),
            reason: reason.into(),
            last_update_time: same_words
                .map_or_else(|| now.clone(), |old| old.last_update_time.clone()),
            last_transition_time: same_truth.map_or(now, |old| old.last_transition_time.clone()),
            message,
        }
    }
}
