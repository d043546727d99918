//! Reads a cluster's pods and claims, and tells its own from leftovers.

use crate::config::Config;
use crate::leftovers::Leftovers;
use crate::objects::{Claim, Pod, is_current};
use crate::resource::{AGENT_SELECTOR, EtcdCluster, SELECTOR};
use crate::retention;
use crate::state::{Memory, Observed};
use oarlock_sdk::Timestamp;
use oarlock_sdk::prelude::*;

/// All that has a cluster's labels or names it as its owner.
pub struct Inventory {
    pods: Vec<Pod>,
    claims: Vec<Claim>,
    staged_pods: Vec<Pod>,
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
        let mut staged_pods = Vec::new();
        if cx.config().has_agent() {
            staged_pods = cx
                .api::<Pod>(cluster.namespace())
                .labels(AGENT_SELECTOR)
                .list()?;
            staged_pods.retain(|pod| cluster.owns(&pod.metadata));
        }
        Ok(Self {
            pods,
            claims,
            staged_pods,
        })
    }

    /// Tells what is the cluster's own from what is not.
    pub fn partition(
        &self,
        cluster: &EtcdCluster,
        memory: &Memory,
        now: Timestamp,
    ) -> (Observed, Leftovers) {
        let mut observed = Observed::default();
        let mut leftovers = Leftovers::default();
        for pod in &self.pods {
            if cluster.owns(&pod.metadata) {
                observed.pods.push(pod.summary(cluster, now));
            } else {
                leftovers.pods.push(pod.name().into());
            }
        }
        // For a moment, a seed that has been opened may be in both watches.
        for pod in &self.staged_pods {
            if observed.pod(pod.name()).is_none() {
                observed.staged_pods.push(pod.staged_summary(cluster, now));
            }
        }
        for claim in self.claims.iter().map(|claim| claim.summary(cluster)) {
            let is_adopted = claim.metadata.controller().is_none() && memory.knows(&claim);
            if claim.metadata.label(retention::RETIRED).is_some() {
                observed.retired_claims.push(claim.name);
            } else if claim.metadata.annotation(retention::STAGED).is_some() {
                // An earlier cluster's goes with its owner.
                if cluster.owns(&claim.metadata) {
                    observed.staged_claims.push(claim);
                }
            } else if is_adopted || retention::holds(cluster, &claim.metadata) {
                observed.claims.push(claim);
            } else {
                leftovers.claims.push(claim);
            }
        }
        (observed, leftovers)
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
