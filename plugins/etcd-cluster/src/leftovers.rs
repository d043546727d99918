//! Whether a new cluster can come back on what an earlier one of its name has left: a pure
//! function.
//!
//! What it cannot use holds it up. Nothing is deleted, and no empty cluster is started beside the
//! data.

use crate::record::{self, Record};
use crate::spec::{Encryption, Spec};
use crate::state::{Claim, Memory, Observed, newest_record, quorum};
use std::fmt;

/// The pods and claims that have a cluster's labels but are not its own.
#[derive(Debug, Default)]
pub struct Leftovers {
    pub pods: Vec<String>,
    pub claims: Vec<Claim>,
}

/// Why a new cluster cannot come back on the leftovers.
#[derive(Debug, PartialEq)]
pub enum Unusable {
    Pod(String),
    /// It is being deleted, or something else controls it.
    Taken(String),
    Unrecorded(String),
    SeveralClusters,
    Minority {
        present: usize,
        voters: usize,
        missing: Vec<String>,
    },
    Encryption(Encryption),
    LostCa,
    Ephemeral,
    Snapshot,
    /// A seed's claim that has no volume was made for another `persistentVolumeClaimSpec`.
    OtherStorage,
}

impl Leftovers {
    /// Makes the claims the cluster's own, if it can use them. `has_ca` is whether a generated CA
    /// is left too.
    pub fn adopt(
        &self,
        spec: &Spec,
        has_ca: bool,
        observed: &mut Observed,
        memory: &mut Memory,
    ) -> Result<(), Unusable> {
        if let Some(pod) = self.pods.first() {
            return Err(Unusable::Pod(pod.clone()));
        }
        if self.claims.is_empty() {
            return Ok(());
        }
        // A seed that this cluster has started already would be a second cluster.
        let is_leftover = |name: &str| self.claims.iter().any(|claim| claim.name == name);
        if !observed.claims.is_empty() || observed.pods.iter().any(|pod| !is_leftover(&pod.name)) {
            return Err(Unusable::SeveralClusters);
        }
        let Some(record) = newest_record(&self.claims) else {
            observed.claims.push(self.seed(spec)?);
            return Ok(());
        };
        self.check_voters(record)?;
        check_spec(record, spec)?;
        if record.encryption == Encryption::Generated && !has_ca {
            return Err(Unusable::LostCa);
        }
        memory.recall(record);
        for claim in &self.claims {
            if claim.is_available() && memory.knows(claim) {
                observed.claims.push(claim.clone());
            }
        }
        Ok(())
    }

    fn check_voters(&self, newest: &Record) -> Result<(), Unusable> {
        let records = self.claims.iter().filter_map(|claim| claim.record.as_ref());
        let mut cluster_ids = records.filter_map(|record| record.cluster_id.as_ref());
        if cluster_ids.any(|id| Some(id) != newest.cluster_id.as_ref()) {
            return Err(Unusable::SeveralClusters);
        }
        let has_claim = |name: &String| {
            self.claims
                .iter()
                .any(|claim| claim.name == *name && claim.is_available())
        };
        let missing = Vec::from_iter(newest.voters().filter(|name| !has_claim(name)).cloned());
        let voters = newest.voters().count();
        let present = voters - missing.len();
        if present >= quorum(voters) {
            return Ok(());
        }
        match self.claims.iter().find(|claim| !claim.is_available()) {
            Some(claim) => Err(Unusable::Taken(claim.name.clone())),
            None => Err(Unusable::Minority {
                present,
                voters,
                missing,
            }),
        }
    }

    /// The claim of a seed that was never seen to serve. It may have done so unseen.
    fn seed(&self, spec: &Spec) -> Result<Claim, Unusable> {
        if let Some(claim) = self.claims.iter().find(|claim| !claim.is_available()) {
            return Err(Unusable::Taken(claim.name.clone()));
        }
        let mut recorded = Vec::new();
        for claim in &self.claims {
            match &claim.record {
                Some(record) => recorded.push((claim, record)),
                None => return Err(Unusable::Unrecorded(claim.name.clone())),
            }
        }
        let [(claim, record)] = recorded[..] else {
            return Err(Unusable::SeveralClusters);
        };
        check_spec(record, spec)?;
        // A restore needs an empty volume.
        if spec.restore.is_some() {
            return Err(Unusable::Snapshot);
        }
        if !claim.is_bound && record.claim_spec != spec.pod.persistent_volume_claim_spec {
            return Err(Unusable::OtherStorage);
        }
        Ok(Claim {
            is_leftover: true,
            ..claim.clone()
        })
    }

    /// The cause, and the way to start afresh.
    pub fn explain(&self, cause: &Unusable, cluster: &str) -> String {
        if matches!(cause, Unusable::Pod(_) | Unusable::Taken(_)) {
            return cause.to_string();
        }
        let names = Vec::from_iter(self.claims.iter().map(|claim| &*claim.name)).join(", ");
        format!(
            "the claims of an earlier cluster are left ({names}), but {cause}. To keep them out \
             of the way, as for an EtcdRestore, label them etcd_retired=true. To give up their data \
             and start anew, delete the claims that app=etcd,etcd_cluster={cluster},!etcd_retired \
             selects"
        )
    }
}

fn check_spec(record: &Record, spec: &Spec) -> Result<(), Unusable> {
    if record.encryption != spec.encryption() {
        return Err(Unusable::Encryption(record.encryption));
    }
    if spec.pod.asks_for_no_claims() {
        return Err(Unusable::Ephemeral);
    }
    // The manifest that first restored the cluster may be applied again.
    if spec.restore.is_some() && record::snapshot(spec) != record.snapshot {
        return Err(Unusable::Snapshot);
    }
    Ok(())
}

impl fmt::Display for Unusable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pod(name) => write!(
                f,
                "the pod {name} has this cluster's labels but is not its own: wait until it is \
                 gone, delete it, or make this cluster its owner"
            ),
            Self::Taken(name) => write!(
                f,
                "the claim {name} has this cluster's labels, but is being deleted or has another \
                 owner: wait until it is gone, delete it and its pod, or make this cluster its \
                 owner"
            ),
            Self::Unrecorded(name) => {
                write!(
                    f,
                    "{name} does not say what it holds: to use them anyway, make this cluster \
                     their owner"
                )
            }
            Self::SeveralClusters => {
                f.write_str("more than one cluster has this name: keep the objects of only one")
            }
            Self::Minority {
                present,
                voters,
                missing,
            } => write!(
                f,
                "only {present} of its {voters} voters have one, too few for a quorum: put back \
                 those of {}, or, if etcd had removed these members, make this cluster the owner \
                 of the rest",
                missing.join(", ")
            ),
            Self::Encryption(encryption) => {
                write!(f, "it had {encryption}: give this one the same spec.TLS")
            }
            Self::LostCa => f.write_str(
                "its CA is gone, and its clients would not trust a new one: put the Secret whose \
                 name ends in -etcd-ca back, or create it with another CA in tls.crt and tls.key",
            ),
            Self::Ephemeral => {
                f.write_str("spec.pod.ephemeral or spec.pod.tmpfs asks for no claims: remove it")
            }
            Self::Snapshot => f.write_str("spec.restore asks for other data: remove it"),
            Self::OtherStorage => f.write_str(
                "they have no volume, and were made for another \
                 spec.pod.persistentVolumeClaimSpec",
            ),
        }
    }
}
