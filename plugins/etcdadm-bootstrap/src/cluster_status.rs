//! What a Cluster's status says about etcd, wherever a version of Cluster API keeps it.

use oarlock_sdk::ConditionStatus::{False, True};
use oarlock_sdk::{Condition, Conditions};
use serde::Deserialize;

const ETCD_INITIALIZED: &str = "ManagedEtcdInitialized";
const ETCD_READY: &str = "ManagedEtcdReady";
const CONTROL_PLANE_INITIALIZED: &str = "ControlPlaneInitialized";

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterStatus {
    conditions: Conditions,
    /// Read as v1beta1, the conditions of v1beta2 are here.
    v1beta2: OtherVersion,
    /// Read as v1beta2, those of v1beta1 are here.
    deprecated: Deprecated,
    managed_external_etcd_initialized: bool,
    managed_external_etcd_ready: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Deprecated {
    v1beta1: OtherVersion,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct OtherVersion {
    conditions: Conditions,
}

impl ClusterStatus {
    /// The field or condition by which an etcd exists, whatever the others say.
    pub fn evidence_of_etcd(&self) -> Option<&'static str> {
        if self.managed_external_etcd_initialized {
            return Some("managedExternalEtcdInitialized");
        }
        if self.managed_external_etcd_ready {
            return Some("managedExternalEtcdReady");
        }
        let lists = [
            &self.conditions,
            &self.v1beta2.conditions,
            &self.deprecated.v1beta1.conditions,
        ];
        let mut conditions = lists.into_iter().flat_map(|list| list.iter());
        conditions.find_map(evidence_in)
    }
}

fn evidence_in(condition: &Condition) -> Option<&'static str> {
    match (condition.kind(), condition.status()) {
        (ETCD_INITIALIZED, False) => None,
        // Unknown is no proof that there is none.
        (ETCD_INITIALIZED, _) => Some(ETCD_INITIALIZED),
        (ETCD_READY, True) => Some(ETCD_READY),
        // No control plane starts without its etcd.
        (CONTROL_PLANE_INITIALIZED, True) => Some(CONTROL_PLANE_INITIALIZED),
        _ => None,
    }
}
