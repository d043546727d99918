//! The agent's Deployments and pods.

use crate::config::Config;
use oarlock_sdk::prelude::*;
use oarlock_sdk::resource;
use serde::Deserialize;

/// The label that every pod of a Deployment has.
pub const POD_TEMPLATE_HASH: &str = "pod-template-hash";

#[derive(Deserialize)]
pub struct Deployment {
    metadata: ObjectMeta,
    spec: DeploymentSpec,
    #[serde(default)]
    status: DeploymentStatus,
}
resource!(Deployment, "apps/v1", "Deployment", "deployments");

#[derive(Deserialize)]
struct DeploymentSpec {
    replicas: u32,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeploymentStatus {
    observed_generation: i64,
    replicas: u32,
}

#[derive(Deserialize)]
pub struct Pod {
    metadata: ObjectMeta,
}
resource!(Pod, "v1", "Pod", "pods");

/// One of the agent's Deployments, which need not exist.
#[derive(Debug)]
pub struct Workload {
    pub name: String,
    /// `spec.replicas`, if it exists.
    pub replicas: Option<u32>,
    /// Why it cannot be taken for stopped.
    pub sign_of_life: Option<String>,
}

/// The names that the agent's Deployments may have.
pub struct Deployments {
    pub of_this_mode: Vec<String>,
    pub of_other_modes: Vec<String>,
}

/// Reads the agent's Deployments and pods from the API server, since the cache may lag.
pub fn read(
    namespace: &str,
    deployments: &Deployments,
    cx: &Context<Config>,
) -> Result<Vec<Workload>> {
    let mut workloads = read_named(namespace, &deployments.of_this_mode, cx)?;
    // Their absence proves no stopped agent: the mode may have changed, or been dropped from the
    // Klusterlet.
    if workloads.iter().all(|workload| workload.replicas.is_none()) {
        workloads.extend(read_named(namespace, &deployments.of_other_modes, cx)?);
    }
    Ok(workloads)
}

fn read_named(
    namespace: &str,
    deployments: &[String],
    cx: &Context<Config>,
) -> Result<Vec<Workload>> {
    let get = |name: &String| cx.api::<Deployment>(namespace).live().get(name).found();
    let found = deployments.iter().map(get).collect::<Result<Vec<_>>>()?;
    // Pods are listed last, so that none can start unseen. An evicted pod may stay for days, but
    // runs nothing.
    let pods = cx
        .api::<Pod>(namespace)
        .live()
        .metadata_only()
        .labels(POD_TEMPLATE_HASH)
        .fields("status.phase!=Failed,status.phase!=Succeeded")
        .list()?;
    Ok(deployments
        .iter()
        .zip(found)
        .map(|(name, found)| Workload::new(name, found.as_ref(), &pods))
        .collect())
}

impl Workload {
    fn new(name: &str, deployment: Option<&Deployment>, pods: &[Pod]) -> Self {
        let pod = pods.iter().find(|pod| pod.belongs_to(name));
        let sign_of_life = match deployment.and_then(Deployment::sign_of_life) {
            Some(sign) => Some(sign.to_owned()),
            None => pod.map(|pod| format!("still has pod {}", pod.name())),
        };
        Self {
            name: name.to_owned(),
            replicas: deployment.map(|deployment| deployment.spec.replicas),
            sign_of_life,
        }
    }
}

impl Deployment {
    fn sign_of_life(&self) -> Option<&'static str> {
        if self.spec.replicas > 0 {
            Some("is not scaled to 0")
        } else if self.status.observed_generation < self.metadata.generation.unwrap_or_default() {
            Some("has a generation that its controller has not observed")
        } else if self.status.replicas > 0 {
            Some("still reports replicas")
        } else {
            None
        }
    }
}

impl Pod {
    /// It goes by the ReplicaSet's name: pods outlive their Deployment, and the selectors of two
    /// agents can be equal.
    fn belongs_to(&self, deployment: &str) -> bool {
        let hash = self.metadata.label(POD_TEMPLATE_HASH).unwrap_or_default();
        let owner = self.metadata.controller();
        owner.is_some_and(|owner| {
            owner.is("apps", "ReplicaSet") && owner.name == format!("{deployment}-{hash}")
        })
    }
}
