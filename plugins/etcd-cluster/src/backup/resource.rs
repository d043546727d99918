//! The EtcdBackup resource.

use crate::agent::Locations;
use crate::resource::Named;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Conditions, SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// Each new value of this annotation asks for a backup.
pub const REQUEST: &str = "etcd.database.coreos.com/backup-now";
const DEFAULT_TIMEOUT_SECONDS: i64 = 1800;

#[derive(Debug, Deserialize)]
pub struct EtcdBackup {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}
oarlock_sdk::resource!(
    EtcdBackup,
    "etcd.database.coreos.com/v1beta2",
    "EtcdBackup",
    "etcdbackups"
);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub etcd_cluster: Option<Named>,
    pub etcd_endpoints: Vec<String>,
    #[serde(rename = "clientTLSSecret")]
    pub client_tls_secret: String,
    pub storage_type: String,
    #[serde(flatten)]
    pub locations: Locations,
    pub backup_policy: Policy,
    pub pod: PodPolicy,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Policy {
    pub backup_interval_in_second: i64,
    pub schedule: String,
    pub max_backups: i64,
    timeout_in_second: i64,
}

/// What is only copied into the pod stays JSON, for the API server to judge.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodPolicy {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub node_selector: Value,
    pub tolerations: Value,
    pub priority_class_name: Value,
    pub resources: Option<Value>,
    pub security_context: Option<Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    /// Of the last attempt.
    pub succeeded: bool,
    /// The original operator spelt it so.
    #[serde(rename = "Reason")]
    pub reason: String,
    /// These describe the newest good backup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_success_date: Option<Timestamp>,
    pub path: String,
    pub etcd_version: String,
    pub etcd_revision: i64,
    pub size_bytes: i64,
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    /// The value of [`REQUEST`] when it began.
    pub request: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_attempt_date: Option<Timestamp>,
    pub last_attempt: Attempt,
    pub conditions: Conditions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Attempt {
    #[serde(rename = "podUID")]
    pub pod_uid: String,
    /// Of the spec.
    pub generation: i64,
    pub ended: Timestamp,
    /// In a row, up to this one.
    pub failures: u32,
}

impl Policy {
    pub fn is_periodic(&self) -> bool {
        self.backup_interval_in_second != 0 || !self.schedule.is_empty()
    }

    /// For one attempt.
    pub fn timeout(&self) -> SignedDuration {
        SignedDuration::from_secs(match self.timeout_in_second {
            ..=0 => DEFAULT_TIMEOUT_SECONDS,
            given => given.min(i32::MAX.into()),
        })
    }
}

impl EtcdBackup {
    pub fn generation(&self) -> i64 {
        self.metadata.generation.unwrap_or_default()
    }

    pub fn request(&self) -> &str {
        self.metadata.annotation(REQUEST).unwrap_or_default()
    }
}
