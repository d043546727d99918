//! The EtcdRestore resource.

use super::plan::{Request, Source};
use crate::agent::{Location, Locations};
use crate::config::Config;
use crate::kube;
use crate::progress::RestorePhase;
use crate::record::short_digest;
use crate::resource::{EtcdCluster, Named};
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Conditions, SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

const DEFAULT_TIMEOUT_SECONDS: i64 = 3600;

#[derive(Debug, Deserialize)]
pub struct EtcdRestore {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}
oarlock_sdk::resource!(
    EtcdRestore,
    "etcd.database.coreos.com/v1beta2",
    "EtcdRestore",
    "etcdrestores"
);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub etcd_cluster: Named,
    backup_storage_type: String,
    #[serde(flatten)]
    locations: Locations,
    member: Named,
    timeout_in_second: i64,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub succeeded: bool,
    /// The original operator wrote none.
    pub phase: Option<RestorePhase>,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot_revision: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
    pub conditions: Conditions,
}

impl EtcdRestore {
    /// Those that name a cluster, the oldest first.
    pub fn of(cluster: &EtcdCluster, cx: &Context<Config>) -> Result<Vec<Self>> {
        let mut restores = kube::list::<Self>(cluster.namespace(), cx)?;
        restores.retain(|restore| {
            restore.spec.etcd_cluster.name == cluster.name() && !restore.metadata.is_terminating()
        });
        restores.sort_by_key(|restore| restore.metadata.creation_timestamp);
        Ok(restores)
    }

    /// One that the original operator has dealt with is over.
    pub fn phase(&self) -> RestorePhase {
        match self.status.phase {
            _ if self.status.succeeded => RestorePhase::Succeeded,
            Some(phase) => phase,
            None if self.status.reason.is_empty() => RestorePhase::Pending,
            None => RestorePhase::Failed,
        }
    }

    pub fn deadline(&self) -> Timestamp {
        let seconds = match self.spec.timeout_in_second {
            ..=0 => DEFAULT_TIMEOUT_SECONDS,
            given => given,
        };
        let created = self.metadata.creation_timestamp.unwrap_or_default();
        created
            .checked_add(SignedDuration::from_secs(seconds))
            .unwrap_or(Timestamp::MAX)
    }

    pub fn location(&self) -> Result<Location<'_>, String> {
        let storage_type = &self.spec.backup_storage_type;
        self.spec
            .locations
            .choose("spec.backupStorageType", storage_type)
    }

    pub fn source(&self) -> Result<Source, String> {
        if self.spec.backup_storage_type != "Member" {
            return self.location().map(|_| Source::Stored);
        }
        let name = &self.spec.member.name;
        Ok(Source::Member((!name.is_empty()).then(|| name.clone())))
    }

    fn fingerprint(&self) -> String {
        let source = match self.location() {
            Ok(Location::S3 { bucket, key, .. }) => format!("{bucket}/{key}"),
            Ok(Location::Claim(claim)) => format!("{}/{}", claim.claim_name, claim.path),
            Err(_) => self.spec.member.name.clone(),
        };
        short_digest(&format!("{} {source}", self.name()))
    }

    pub fn request(&self) -> Request {
        Request {
            name: self.name().into(),
            uid: self.uid().into(),
            fingerprint: self.fingerprint(),
            phase: self.phase(),
            deadline: self.deadline(),
            source: self.source(),
        }
    }
}
