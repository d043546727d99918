//! What status remembers of work that takes many steps: a restore, and upkeep.

use crate::version::Version;
use oarlock_sdk::Timestamp;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// The restore that a cluster is carrying out. It stays until its EtcdRestore shows the outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Restoring {
    /// Of the EtcdRestore.
    pub name: String,
    pub uid: String,
    pub fingerprint: String,
    pub phase: RestorePhase,
    /// When the phase began.
    pub since: Timestamp,
    /// The member that starts from the snapshot.
    pub seed: String,
    pub version: Version,
    /// Whose data is restored. Unset for a stored snapshot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub donor: Option<String>,
    /// Why it has failed, or what holds it up.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot_revision: Option<i64>,
    /// What the restored cluster starts at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum RestorePhase {
    /// No cluster has taken it up.
    #[default]
    Pending,
    /// The seed is being made, out of the clients' reach. The members' data is untouched.
    Preparing,
    /// The old members stop, and their claims are set aside.
    Switching,
    /// The seed is the cluster, and is yet to serve.
    Starting,
    Succeeded,
    Failed,
}

impl RestorePhase {
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }

    /// Whether the restore could begin anew with no loss.
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::Pending | Self::Preparing)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Upkeep {
    /// When each member was last asked to defragment.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub defragmented: BTreeMap<String, Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
}

/// One attempt to free a full database.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Recovery {
    /// How many have come before it, under the same alarm.
    pub earlier: u32,
    pub last_step: Timestamp,
    /// etcd's when it began. Unset if it could not be compacted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
    pub has_failed_to_disarm: bool,
    pub defragmented: BTreeSet<String>,
}
