//! Pods and claims as Kubernetes has them, and their summaries for [`crate::state`].

use crate::blocker::truncate;
use crate::pod::{self, FETCH_CONTAINER, GENERATION, RESTORE_CONTAINER, STATE, VERSION};
use crate::record::Record;
use crate::resource::EtcdCluster;
use crate::state::{self, Phase};
use crate::version::{self, Version};
use crate::{quantity, quota};
use oarlock_sdk::prelude::*;
use oarlock_sdk::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// A pod that is pending for longer is reported.
const SLOW_START: SignedDuration = SignedDuration::from_secs(30);
/// A kubelet that works has ended a pod this long after its grace period.
const SLOW_END: SignedDuration = SignedDuration::from_secs(60);

#[derive(Deserialize)]
pub struct Pod {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Value,
    #[serde(default)]
    status: Value,
}
oarlock_sdk::resource!(Pod, "v1", "Pod", "pods");

#[derive(Deserialize)]
pub struct Claim {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Value,
    #[serde(default)]
    status: Value,
}
oarlock_sdk::resource!(
    Claim,
    "v1",
    "PersistentVolumeClaim",
    "persistentvolumeclaims"
);

/// Of the spec that an object was made from, if it says.
pub fn generation_of(object: &ObjectMeta) -> Option<i64> {
    object.annotation(GENERATION)?.parse().ok()
}

/// Whether an object was made from the spec as it is now.
pub fn is_current(object: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    generation_of(object).is_some_and(|generation| Some(generation) == cluster.metadata.generation)
}

/// What is outdated may be deleted, so an object that does not say is not.
fn is_outdated(object: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    match (generation_of(object), cluster.metadata.generation) {
        (Some(made_from), Some(present)) => made_from != present,
        _ => false,
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    items(list)
        .find(|item| item["name"] == name)
        .unwrap_or(&Value::Null)
}

impl Claim {
    pub fn summary(&self, cluster: &EtcdCluster) -> state::Claim {
        let mut model = json!({});
        // The other fields name this claim's own volume, or the data that it started with.
        for field in [
            "accessModes",
            "resources",
            "selector",
            "storageClassName",
            "volumeAttributesClassName",
        ] {
            if let Some(value) = self.spec.get(field) {
                model[field] = value.clone();
            }
        }
        state::Claim {
            name: self.name().into(),
            metadata: self.metadata.clone(),
            is_terminating: self.metadata.is_terminating(),
            is_bound: self.spec["volumeName"]
                .as_str()
                .is_some_and(|volume| !volume.is_empty()),
            is_outdated: is_outdated(&self.metadata, cluster),
            is_leftover: false,
            record: Record::on(&self.metadata),
            model,
            requested: quantity::bytes(&self.spec["resources"]["requests"]["storage"]),
            capacity: quantity::bytes(&self.status["capacity"]["storage"]),
            resize_pending_since: self.resize_pending_since(),
        }
    }

    fn resize_pending_since(&self) -> Option<Timestamp> {
        let pending = items(&self.status["conditions"]).find(|condition| {
            condition["type"] == "FileSystemResizePending" && condition["status"] == "True"
        })?;
        pending["lastTransitionTime"].as_str()?.parse().ok()
    }
}

impl Pod {
    /// etcd's container.
    pub fn etcd(&self) -> &Value {
        named(&self.spec["containers"], "etcd")
    }

    pub fn summary(&self, cluster: &EtcdCluster, now: Timestamp) -> state::Pod {
        let phase = match self.status["phase"].as_str() {
            _ if self.metadata.is_terminating() => Phase::Terminating,
            Some("Running") => Phase::Running,
            Some("Succeeded" | "Failed") => Phase::Finished,
            _ => Phase::Pending,
        };
        let restores = |container: &&Value| {
            container["name"] == FETCH_CONTAINER || container["name"] == RESTORE_CONTAINER
        };
        let mut restoring = items(&self.status["initContainerStatuses"]).filter(restores);
        let problem = self.problem();
        let env = |name: &str| {
            items(&self.etcd()["env"])
                .filter(|entry| entry["name"] == name)
                .last()
        };
        let retention = env(pod::COMPACTION_RETENTION);
        state::Pod {
            name: self.name().into(),
            uid: self.uid().into(),
            phase,
            is_ready: self
                .condition("Ready")
                .is_some_and(|ready| ready["status"] == "True"),
            version: self.version(),
            container: self.container(),
            running_version: None,
            serves: false,
            has_claim: named(&self.spec["volumes"], pod::DATA_VOLUME)["persistentVolumeClaim"]
                .is_object(),
            database: None,
            quota: quota::of_entry(env(quota::VARIABLE)),
            is_in_limited_memory: named(&self.spec["volumes"], pod::DATA_VOLUME)["emptyDir"]["medium"]
                == "Memory"
                && !self.etcd()["resources"]["limits"]["memory"].is_null(),
            resources: self.etcd()["resources"].clone(),
            compacts: retention.is_some(),
            keeps_history: retention.is_some_and(pod::may_be_zero),
            template: self.metadata.annotation(pod::TEMPLATE).map(String::from),
            trust: self.metadata.annotation(pod::TRUST).map(String::from),
            created: self.metadata.creation_timestamp.unwrap_or(now),
            is_stuck_terminating: self.is_stuck_terminating(now),
            probes_readyz: self.etcd()["readinessProbe"]["httpGet"]["path"] == "/readyz",
            is_outdated: is_outdated(&self.metadata, cluster),
            is_inherited: generation_of(&self.metadata).is_none(),
            may_seed: self.metadata.annotation(STATE) == Some("new"),
            fails_to_restore: restoring.any(|container| failure(container).is_some()),
            is_failing: problem.is_some(),
            problem: problem.or_else(|| self.delay(now)).as_deref().map(truncate),
        }
    }

    pub fn staged_summary(&self, cluster: &EtcdCluster, now: Timestamp) -> state::StagedPod {
        state::StagedPod {
            pod: self.summary(cluster, now),
            snapshot: self.result_of(FETCH_CONTAINER),
            bump: self
                .metadata
                .annotation(pod::BUMP)
                .and_then(|text| text.parse().ok()),
            failure: self.crash(),
        }
    }

    pub fn is_stuck_terminating(&self, now: Timestamp) -> bool {
        let due = self.metadata.deletion_timestamp;
        // With no grace period it waits only for a finalizer, and nothing more can be done.
        self.metadata.deletion_grace_period_seconds != Some(0)
            && due.is_some_and(|due| now.duration_since(due) > SLOW_END)
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.status["phase"].as_str(), None | Some("Pending"))
    }

    fn containers(&self) -> impl Iterator<Item = &Value> {
        items(&self.status["initContainerStatuses"]).chain(items(&self.status["containerStatuses"]))
    }

    /// What a container that has succeeded has left as its termination message.
    pub fn result_of<T: DeserializeOwned>(&self, container: &str) -> Option<T> {
        let status = self
            .containers()
            .find(|status| status["name"] == container)?;
        let ended = &status["state"]["terminated"];
        let message = ended["message"]
            .as_str()
            .filter(|_| ended["exitCode"] == 0)?;
        serde_json::from_str(message).ok()
    }

    /// Why a container, or the whole pod, has ended in failure.
    pub fn crash(&self) -> Option<String> {
        if self.status["phase"] == "Failed" && self.status["message"].is_string() {
            return Some(truncate(&explain(&self.status)));
        }
        let ends = self.containers().flat_map(|container| {
            ["state", "lastState"].map(|field| &container[field]["terminated"])
        });
        let mut failures =
            ends.filter(|end| end["exitCode"].as_i64().is_some_and(|code| code != 0));
        let cause = explain(failures.next()?);
        let cause = cause.strip_prefix("error: ").unwrap_or(&cause);
        Some(truncate(cause))
    }

    fn version(&self) -> Option<Version> {
        version::parse(self.metadata.annotation(VERSION)?)
    }

    /// After a change of the image, the old container runs on until the kubelet gets to it.
    fn container(&self) -> Option<state::Container> {
        let id = named(&self.status["containerStatuses"], "etcd")["containerID"]
            .as_str()
            .unwrap_or_default();
        if let Some(text) = self.metadata.annotation(pod::REPLACED)
            && let Ok(replaced) = serde_json::from_str::<state::Container>(text)
            && replaced.id == id
        {
            return Some(replaced);
        }
        Some(state::Container {
            id: id.into(),
            version: self.version()?,
        })
    }

    fn condition(&self, kind: &str) -> Option<&Value> {
        items(&self.status["conditions"]).find(|condition| condition["type"] == kind)
    }

    /// Waiting for a name or a volume is no failure to the kubelet, however long it takes.
    fn delay(&self, now: Timestamp) -> Option<String> {
        let age = now.duration_since(self.metadata.creation_timestamp?);
        if self.status["phase"] != "Pending" || age < SLOW_START {
            return None;
        }
        let running = items(&self.status["initContainerStatuses"])
            .find(|container| container["state"]["running"].is_object());
        match running.and_then(|container| container["name"].as_str()) {
            Some(name) => Some(format!("{name} is still running: see its log")),
            None => Some("it is still pending: see its Events".into()),
        }
    }

    /// Why the scheduler or the kubelet cannot run it.
    pub fn problem(&self) -> Option<String> {
        if let Some(scheduled) = self.condition("PodScheduled")
            && scheduled["status"] == "False"
        {
            return Some(explain(scheduled));
        }
        if let Some(failure) = self.containers().find_map(failure) {
            return Some(failure);
        }
        if self.status["phase"] == "Failed" {
            return Some(explain(&self.status));
        }
        None
    }
}

/// Why a container is failing. Between two tries, its last exit says more than its wait does.
fn failure(container: &Value) -> Option<String> {
    let name = container["name"].as_str()?;
    let waiting = &container["state"]["waiting"];
    let terminated = &container["state"]["terminated"];
    let exit_code = terminated["exitCode"].as_i64().unwrap_or(0);
    let cause = match waiting["reason"].as_str() {
        Some("CrashLoopBackOff") => &container["lastState"]["terminated"],
        Some("PodInitializing" | "ContainerCreating") => return None,
        Some(_) => waiting,
        None if exit_code != 0 => terminated,
        None => return None,
    };
    Some(format!("{name}: {}", explain(cause)))
}

/// The end of a log is where its error is.
fn explain(state: &Value) -> String {
    let message = state["message"]
        .as_str()
        .and_then(|text| text.trim().lines().last());
    message
        .or(state["reason"].as_str())
        .unwrap_or("it failed")
        .to_owned()
}
