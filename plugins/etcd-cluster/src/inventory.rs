//! Reads a cluster's pods and claims.

use crate::config::Config;
use crate::leftovers::Leftovers;
use crate::pod::{self, FETCH_CONTAINER, GENERATION, RESTORE_CONTAINER, STATE, VERSION};
use crate::record::Record;
use crate::resource::{EtcdCluster, SELECTOR};
use crate::retention;
use crate::state::{self, Memory, Phase, Seen};
use crate::status::clip;
use crate::version::{self, Version};
use oarlock_sdk::prelude::*;
use oarlock_sdk::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::{Value, json};

const SLOW_START: SignedDuration = SignedDuration::from_secs(30);

#[derive(Deserialize)]
pub struct Pod {
    metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Value,
    #[serde(default)]
    status: Value,
}
oarlock_sdk::resource!(Pod, "v1", "Pod", "pods");

#[derive(Deserialize)]
pub struct Claim {
    metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Value,
}
oarlock_sdk::resource!(
    Claim,
    "v1",
    "PersistentVolumeClaim",
    "persistentvolumeclaims"
);

/// All that has a cluster's labels or names it as its owner.
pub struct Inventory {
    pods: Vec<Pod>,
    claims: Vec<Claim>,
}

impl Inventory {
    pub fn read(cluster: &EtcdCluster, cx: &Context<Config>) -> Result<Self> {
        // The name is not put into a selector, since it may be too long for one.
        let concerns = |object: &ObjectMeta| {
            object.label("etcd_cluster") == Some(cluster.name()) || cluster.owns(object)
        };
        let mut pods = cx.api::<Pod>(cluster.namespace()).labels(SELECTOR).list()?;
        pods.retain(|pod| concerns(&pod.metadata));
        let mut claims = cx
            .api::<Claim>(cluster.namespace())
            .labels(SELECTOR)
            .list()?;
        claims.retain(|claim| concerns(&claim.metadata));
        Ok(Self { pods, claims })
    }

    /// Tells what is the cluster's own from what is not.
    pub fn sort(
        &self,
        cluster: &EtcdCluster,
        memory: &Memory,
        now: Timestamp,
    ) -> (Seen, Leftovers) {
        let mut seen = Seen::default();
        let mut leftovers = Leftovers::default();
        for pod in &self.pods {
            if cluster.owns(&pod.metadata) {
                seen.pods.push(pod.summary(cluster, now));
            } else {
                leftovers.pods.push(pod.name().into());
            }
        }
        for claim in self.claims.iter().map(|claim| claim.summary(cluster)) {
            let is_adopted = claim.metadata.controller().is_none() && memory.knows(&claim);
            if is_adopted || retention::holds(cluster, &claim.metadata) {
                seen.claims.push(claim);
            } else {
                leftovers.claims.push(claim);
            }
        }
        (seen, leftovers)
    }

    /// One that was made from the spec as it is now.
    pub fn current_pod(&self, cluster: &EtcdCluster) -> Option<&Pod> {
        self.pods
            .iter()
            .find(|pod| cluster.owns(&pod.metadata) && is_current(&pod.metadata, cluster))
    }

    /// One that was made from the spec as it is now.
    pub fn current_claim(&self, cluster: &EtcdCluster) -> Option<&Claim> {
        self.claims.iter().find(|claim| {
            retention::holds(cluster, &claim.metadata) && is_current(&claim.metadata, cluster)
        })
    }
}

fn generation_of(object: &ObjectMeta) -> Option<i64> {
    object.annotation(GENERATION)?.parse().ok()
}

fn is_current(object: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    generation_of(object).is_some_and(|generation| Some(generation) == cluster.metadata.generation)
}

/// What is outdated may be deleted, so an object that does not say is not.
fn is_outdated(object: &ObjectMeta, cluster: &EtcdCluster) -> bool {
    generation_of(object)
        .zip(cluster.metadata.generation)
        .is_some_and(|(made_from, present)| made_from != present)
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
    fn summary(&self, cluster: &EtcdCluster) -> state::Claim {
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
        }
    }
}

impl Pod {
    /// etcd's container.
    pub fn etcd(&self) -> &Value {
        named(&self.spec["containers"], "etcd")
    }

    fn summary(&self, cluster: &EtcdCluster, now: Timestamp) -> state::Pod {
        let phase = match self.status["phase"].as_str() {
            _ if self.metadata.is_terminating() => Phase::Terminating,
            Some("Running") => Phase::Running,
            Some("Succeeded" | "Failed") => Phase::Finished,
            _ => Phase::Pending,
        };
        let restores = |container: &&Value| {
            [FETCH_CONTAINER, RESTORE_CONTAINER]
                .iter()
                .any(|it| container["name"] == *it)
        };
        let mut restoring = items(&self.status["initContainerStatuses"]).filter(restores);
        let problem = self.problem();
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
            compacts: named(&self.etcd()["env"], pod::COMPACTION_RETENTION).is_object(),
            probes_readyz: self.etcd()["readinessProbe"]["httpGet"]["path"] == "/readyz",
            is_outdated: is_outdated(&self.metadata, cluster),
            is_inherited: generation_of(&self.metadata).is_none(),
            may_seed: self.metadata.annotation(STATE) == Some("new"),
            fails_to_restore: restoring.any(|container| failure(container).is_some()),
            is_failing: problem.is_some(),
            problem: problem.or_else(|| self.delay(now)).as_deref().map(clip),
        }
    }

    fn version(&self) -> Option<Version> {
        version::parse(self.metadata.annotation(VERSION)?)
    }

    /// After a change of the image, the old container runs on until the kubelet gets to it.
    fn container(&self) -> Option<state::Container> {
        let id = named(&self.status["containerStatuses"], "etcd")["containerID"]
            .as_str()
            .unwrap_or_default();
        let replaced = self
            .metadata
            .annotation(pod::REPLACED)
            .and_then(|text| serde_json::from_str(text).ok());
        match replaced {
            Some(state::Container {
                id: old_id,
                version,
            }) if old_id == id => Some(state::Container {
                id: old_id,
                version,
            }),
            _ => Some(state::Container {
                id: id.into(),
                version: self.version()?,
            }),
        }
    }

    fn condition(&self, kind: &str) -> Option<&Value> {
        items(&self.status["conditions"]).find(|condition| condition["type"] == kind)
    }

    /// Waiting for a name or a volume is no failure to the kubelet, however long it takes.
    fn delay(&self, now: Timestamp) -> Option<String> {
        if self.status["phase"] != "Pending"
            || now.duration_since(self.metadata.creation_timestamp?) < SLOW_START
        {
            return None;
        }
        let running = items(&self.status["initContainerStatuses"])
            .find(|it| it["state"]["running"].is_object());
        Some(
            match running.and_then(|container| container["name"].as_str()) {
                Some(name) => format!("{name} is still running: see its log"),
                None => "it is still pending: see its Events".into(),
            },
        )
    }

    fn problem(&self) -> Option<String> {
        let unscheduled = self
            .condition("PodScheduled")
            .filter(|condition| condition["status"] == "False");
        let mut containers = items(&self.status["initContainerStatuses"])
            .chain(items(&self.status["containerStatuses"]));
        unscheduled
            .map(explain)
            .or_else(|| containers.find_map(failure))
            .or_else(|| (self.status["phase"] == "Failed").then(|| explain(&self.status)))
    }
}

/// Why a container is failing. Between two tries, its last exit says more than its wait does.
fn failure(container: &Value) -> Option<String> {
    let (state, last) = (&container["state"], &container["lastState"]["terminated"]);
    let failed = |exit: &&Value| exit["exitCode"].as_i64().is_some_and(|code| code != 0);
    let cause = match state["waiting"]["reason"].as_str() {
        Some("CrashLoopBackOff") => Some(last),
        Some("PodInitializing" | "ContainerCreating") => None,
        Some(_) => Some(&state["waiting"]),
        None => Some(&state["terminated"]).filter(failed),
    };
    Some(format!(
        "{}: {}",
        container["name"].as_str()?,
        explain(cause?)
    ))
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
