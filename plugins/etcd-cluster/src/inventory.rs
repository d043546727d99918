//! Reads a cluster's pods and claims, and tells its own from leftovers.

use crate::config::Config;
use crate::leftovers::Leftovers;
use crate::objects::{Claim, Pod, is_current};
use crate::resource::{EtcdCluster, SELECTOR};
use crate::retention;
use crate::state::{Memory, Observed};
use oarlock_sdk::Timestamp;
use oarlock_sdk::prelude::*;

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
        for claim in self.claims.iter().map(|claim| claim.summary(cluster)) {
            let is_adopted = claim.metadata.controller().is_none() && memory.knows(&claim);
            if is_adopted || retention::holds(cluster, &claim.metadata) {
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
