//! EtcdRestores. A cluster's own controller carries each out, so that its members have one master.
//! The controller here only shows how that goes.

pub mod plan;
pub mod pod;
pub mod resource;

use crate::config::Config;
use crate::kube;
use crate::progress::RestorePhase;
use crate::resource::EtcdCluster;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Condition, Timestamp};
use resource::{EtcdRestore, Status};
use std::time::Duration;

const PENDING_INTERVAL: Duration = Duration::from_secs(8);

pub fn reconcile(restore: EtcdRestore, cx: &Context<Config>) -> Result<Action> {
    if restore.phase().is_final() {
        return Ok(Action::await_change());
    }
    let cluster = kube::find_cluster(restore.namespace(), &restore.spec.etcd_cluster.name, cx)?;
    let cluster = cluster.as_ref();
    if cluster.is_some_and(|cluster| !cluster.is_in_scope(cx.config())) {
        return Ok(Action::await_change());
    }

    let status = status(&restore, cluster, cx.now());
    if status != restore.status
        && kube::write_status::<EtcdRestore>(&restore.metadata, &status, cx)?.is_some()
    {
        match status.phase {
            Some(RestorePhase::Failed) => cx.warning("RestoreFailed", &status.reason),
            Some(RestorePhase::Succeeded) => {
                cx.event("Restored", "The cluster serves the restored data")
            }
            _ => {}
        }
    }
    Ok(Action::requeue(PENDING_INTERVAL))
}

fn status(restore: &EtcdRestore, cluster: Option<&EtcdCluster>, now: Timestamp) -> Status {
    let restoring = cluster.and_then(|cluster| cluster.status.restore.as_ref());
    let restoring = restoring.filter(|restoring| restoring.uid == restore.uid());
    let (phase, reason) = match restoring {
        Some(restoring) if restoring.phase.is_final() || !restoring.message.is_empty() => {
            (restoring.phase, restoring.message.clone())
        }
        Some(restoring) => (
            restoring.phase,
            cluster.and_then(hindrance).unwrap_or_default(),
        ),
        None => before_it_begins(restore, cluster, now),
    };

    let mut conditions = restore.status.conditions.clone();
    let succeeded = phase == RestorePhase::Succeeded;
    let name = format!("{phase:?}");
    conditions.set(Condition::new("Ready", succeeded, &name, &reason), now);
    conditions.remove("Reconciling");
    if !succeeded {
        let kind = if phase.is_final() {
            "Stalled"
        } else {
            "Reconciling"
        };
        let condition = Condition::new(kind, true, &name, &reason);
        conditions.set(condition.following(&restore.status.conditions, now), now);
    }
    Status {
        observed_generation: restore.metadata.generation.unwrap_or_default(),
        succeeded,
        phase: Some(phase),
        reason,
        member: restoring.and_then(|restoring| restoring.donor.clone()),
        snapshot_revision: restoring.and_then(|restoring| restoring.snapshot_revision),
        revision: restoring.and_then(|restoring| restoring.revision),
        conditions,
    }
}

/// A restore that waited for ever could one day take a cluster back when nobody expects it.
fn before_it_begins(
    restore: &EtcdRestore,
    cluster: Option<&EtcdCluster>,
    now: Timestamp,
) -> (RestorePhase, String) {
    if !restore.phase().is_harmless() {
        let cause = "its EtcdCluster was deleted, or lost its status, before the restore was over";
        return (RestorePhase::Failed, cause.into());
    }
    if let Err(fault) = restore.source() {
        return (RestorePhase::Failed, fault);
    }
    let awaited = match cluster {
        Some(cluster) => hindrance(cluster).unwrap_or_else(|| delay(cluster)),
        None => format!(
            "there is no EtcdCluster {:?}",
            restore.spec.etcd_cluster.name
        ),
    };
    if now >= restore.deadline() {
        return (
            RestorePhase::Failed,
            format!("it did not begin in time: {awaited}"),
        );
    }
    (RestorePhase::Pending, awaited)
}

fn hindrance(cluster: &EtcdCluster) -> Option<String> {
    if cluster.spec.paused {
        return Some("the cluster is paused".into());
    }
    let blocked = cluster.status.conditions.get("Blocked")?;
    Some(format!("the cluster reports: {}", blocked.message()))
}

fn delay(cluster: &EtcdCluster) -> String {
    let status = &cluster.status;
    match &status.restore {
        Some(other) => format!("the EtcdRestore {} comes first", other.name),
        None if !status.phase.is_empty() && !status.has_current_crd() => {
            "the EtcdCluster CRD is outdated: apply etcd-cluster.crds.yaml".into()
        }
        None => "the cluster has yet to take it up. A rebuild waits for QuorumLost".into(),
    }
}
