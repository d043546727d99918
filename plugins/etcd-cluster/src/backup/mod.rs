//! The controller of EtcdBackups. Each attempt is a pod, whose outcome goes into status before the
//! pod is deleted.

pub mod cluster;
mod pod;
mod report;
pub mod resource;
mod schedule;

use crate::blocker::truncate;
use crate::config::Config;
use crate::kube;
use crate::objects::{self, Pod};

use crate::resource::{AGENT_SELECTOR, EtcdCluster};
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Timestamp, info};
use report::{Outcome, Saved};
use resource::{EtcdBackup, REQUEST};
use std::time::Duration;

/// The age in the metrics is no older than this.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const RUNNING_INTERVAL: Duration = Duration::from_secs(10);

pub fn reconcile(backup: EtcdBackup, cx: &Context<Config>) -> Result<Action> {
    let namespace = backup.namespace();
    let cluster = match &backup.spec.etcd_cluster {
        Some(named) => kube::find_cluster(namespace, &named.name, cx)?,
        None => None,
    };
    let is_foreign = cluster
        .as_ref()
        .is_some_and(|cluster| !cluster.is_in_scope(cx.config()));
    if is_foreign || backup.metadata.is_terminating() {
        return Ok(Action::await_change());
    }
    let pods = cx.api::<Pod>(namespace).labels(AGENT_SELECTOR).list()?;
    let is_ours = |pod: &&Pod| {
        pod.metadata
            .controller()
            .is_some_and(|owner| owner.uid == backup.uid())
    };
    let pod = pods.iter().find(is_ours);

    let mut status = backup.status.clone();
    let outcome = match pod {
        Some(pod) if is_done_with(pod, &backup) => {
            let is_stuck = pod.is_stuck_terminating(cx.now());
            if is_stuck || !pod.metadata.is_terminating() {
                let options = kube::termination(pod.uid(), is_stuck);
                kube::delete::<Pod>(namespace, pod.name(), &options, cx)?;
            }
            None
        }
        Some(pod) => outcome_of(pod, &backup, cx.now()),
        None if schedule::next_attempt(&backup, &status).is_some_and(|next| next <= cx.now()) => {
            let failure = start(&backup, cluster.as_ref(), cx).err();
            failure.map(|error| Outcome {
                pod_uid: String::new(),
                generation: backup.generation(),
                result: Err(truncate(&error.to_string())),
            })
        }
        None => None,
    };
    let has_ended = outcome.is_some();
    if let Some(outcome) = outcome {
        report::note(&mut status, outcome, cx.now());
    }
    let next = report::write(&backup, status, pod.and_then(Pod::problem), cx)?;

    let until_next = next.and_then(|next| Duration::try_from(next.duration_since(cx.now())).ok());
    Ok(Action::requeue(match (pod, next, until_next) {
        (Some(_), _, _) if has_ended => Duration::ZERO,
        (Some(_), _, _) | (None, Some(_), None) => RUNNING_INTERVAL,
        (None, _, wait) => wait.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT),
    }))
}

fn start(backup: &EtcdBackup, cluster: Option<&EtcdCluster>, cx: &Context<Config>) -> Result<()> {
    let pod = pod::build(backup, cluster, cx)?;
    let name = pod::name(backup);
    info!("taking a backup in the pod {name}");
    let created = cx.api::<Pod>(backup.namespace()).create(&pod);
    created
        .map(drop)
        .context(format_args!("cannot create the pod {name}"))
}

fn generation_of(pod: &Pod) -> i64 {
    objects::generation_of(&pod.metadata).unwrap_or_default()
}

/// Whether its outcome is on record, or an edit has come before it could start.
fn is_done_with(pod: &Pod, backup: &EtcdBackup) -> bool {
    pod.uid() == backup.status.last_attempt.pod_uid
        || pod.metadata.is_terminating()
        || (pod.is_pending() && generation_of(pod) != backup.generation())
}

/// Unset while it may yet succeed.
fn outcome_of(pod: &Pod, backup: &EtcdBackup, now: Timestamp) -> Option<Outcome> {
    let timeout = backup.spec.backup_policy.timeout();
    let age = now.duration_since(pod.metadata.creation_timestamp.unwrap_or(now));
    let result = if let Some(mut saved) = pod.result_of::<Saved>(pod::CONTAINER) {
        saved.request = pod.metadata.annotation(REQUEST).unwrap_or_default().into();
        Ok(saved)
    } else if age >= timeout {
        let seconds = timeout.as_secs();
        let problem = pod
            .problem()
            .unwrap_or_else(|| "Raise spec.backupPolicy.timeoutInSecond".into());
        Err(truncate(&format!(
            "it did not end in {seconds} s. {problem}"
        )))
    } else {
        Err(pod.crash()?)
    };
    Some(Outcome {
        pod_uid: pod.uid().into(),
        generation: generation_of(pod),
        result,
    })
}
