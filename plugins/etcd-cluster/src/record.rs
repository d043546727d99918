//! What each claim says about its cluster. Status goes with the EtcdCluster, so its successor has only this.

use crate::resource::{Encryption, Spec};
use crate::state::{Claim, History, Memory, Seen};
use oarlock_sdk::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

pub const RECORD: &str = "etcd.database.coreos.com/record";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    /// Unset on a seed's claim until the seed has served.
    #[serde(rename = "clusterID", skip_serializing_if = "Option::is_none")]
    pub cluster_id: Option<String>,
    /// Rises with each change, so that the newest record can be told from that of a removed member.
    pub sequence: u64,
    pub members: BTreeMap<String, History>,
    pub encryption: Encryption,
    /// A digest of `spec.restore.url`, which may hold a token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// The `persistentVolumeClaimSpec` that a seed's claim was made for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim_spec: Option<Value>,
}

impl Record {
    /// A copy of a claim has the same annotations, but no member's name.
    pub fn on(claim: &ObjectMeta) -> Option<Self> {
        let record: Self = serde_json::from_str(claim.annotation(RECORD)?).ok()?;
        record.members.contains_key(&claim.name).then_some(record)
    }

    pub fn of_seed(name: &str, spec: &Spec) -> Self {
        Self {
            members: [(name.to_owned(), History::default())].into(),
            encryption: spec.encryption(),
            snapshot: snapshot(spec),
            claim_spec: spec.pod.persistent_volume_claim_spec.clone(),
            ..Self::default()
        }
    }

    /// Leaves out the records of seeds that have not served.
    pub fn newest(claims: &[Claim]) -> Option<&Self> {
        let records = claims.iter().filter_map(|claim| claim.record.as_ref());
        records
            .filter(|record| record.cluster_id.is_some())
            .max_by_key(|record| record.sequence)
    }

    /// What the members' claims should say now. Unset until the cluster has served.
    pub fn current(spec: &Spec, seen: &Seen, memory: &Memory) -> Option<Self> {
        let newest = Self::newest(&seen.claims);
        // Without quorum the members are known only from status, which may be older than the claims' record.
        if seen.membership.is_none() && newest.is_some() {
            return newest.cloned();
        }
        let mut members = memory.members.clone();
        for history in members.values_mut() {
            history.unhealthy_since = None;
        }
        let mut record = Self {
            cluster_id: Some(memory.cluster_id.clone()?),
            sequence: newest.map_or(0, |newest| newest.sequence),
            members,
            encryption: spec.encryption(),
            // A snapshot that is named later was never restored.
            snapshot: newest.map_or_else(|| snapshot(spec), |newest| newest.snapshot.clone()),
            claim_spec: None,
        };
        if newest != Some(&record) {
            record.sequence = record.sequence.saturating_add(1);
        }
        Some(record)
    }

    pub fn voters(&self) -> impl Iterator<Item = &String> {
        self.members
            .iter()
            .filter(|(_, history)| !history.learner)
            .map(|(name, _)| name)
    }
}

pub fn snapshot(spec: &Spec) -> Option<String> {
    spec.restore
        .as_ref()
        .map(|restore| hex::encode(Sha256::digest(&restore.url)))
}
