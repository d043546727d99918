//! An EtcdBackup's status, Events and gauges.

use super::resource::{Attempt, EtcdBackup, Status};
use super::schedule;
use crate::blocker::truncate;
use crate::config::Config;
use crate::kube;
use oarlock_sdk::prelude::*;
use oarlock_sdk::telemetry::object_gauge;
use oarlock_sdk::{Condition, Timestamp, info, warn};
use serde::Deserialize;

pub const OVERDUE: &str = "Overdue";
const RETENTION_FAILING: &str = "RetentionFailing";

/// How an attempt has ended.
pub struct Outcome {
    /// Empty if it came to no pod.
    pub pod_uid: String,
    pub generation: i64,
    pub result: Result<Saved, String>,
}

/// What the agent says of a backup that it has read back and checked.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    path: String,
    taken_at: Timestamp,
    #[serde(rename = "clusterID")]
    cluster_id: String,
    etcd_version: String,
    revision: i64,
    size: i64,
    retention_error: Option<String>,
    #[serde(skip)]
    pub request: String,
}

pub fn note(status: &mut Status, outcome: Outcome, now: Timestamp) {
    let failures = match outcome.result {
        Ok(saved) => {
            note_success(status, saved, now);
            0
        }
        Err(cause) => {
            status.reason = cause;
            status.last_attempt.failures.saturating_add(1)
        }
    };
    status.succeeded = failures == 0;
    status.last_attempt = Attempt {
        pod_uid: outcome.pod_uid,
        generation: outcome.generation,
        ended: now,
        failures,
    };
}

fn note_success(status: &mut Status, saved: Saved, now: Timestamp) {
    status.reason.clear();
    // The node's clock may be ahead, which must not put off the next backup.
    status.last_success_date = Timestamp::from_second(saved.taken_at.min(now).as_second()).ok();
    status.path = saved.path;
    status.etcd_version = saved.etcd_version;
    status.etcd_revision = saved.revision;
    status.size_bytes = saved.size;
    status.cluster_id = saved.cluster_id;
    status.request = saved.request;
    match saved.retention_error {
        Some(cause) => {
            let condition =
                Condition::new(RETENTION_FAILING, true, "CannotDelete", truncate(&cause));
            status.conditions.set(condition, now)
        }
        None => status.conditions.remove(RETENTION_FAILING),
    };
}

/// Completes the status, and writes it if it has changed. `problem` is why a pod does not start.
/// Gives the time of the next attempt.
pub fn write(
    backup: &EtcdBackup,
    mut status: Status,
    problem: Option<String>,
    cx: &Context<Config>,
) -> Result<Option<Timestamp>> {
    let now = cx.now();
    let next = schedule::next_attempt(backup, &status);
    status.observed_generation = backup.generation();
    status.next_attempt_date = next.filter(|next| *next > now);

    let ready = if status.succeeded {
        Condition::new("Ready", true, "Checked", "")
    } else if status.last_attempt.failures > 0 {
        Condition::new("Ready", false, "Failed", &status.reason)
    } else {
        status.reason = truncate(&problem.unwrap_or_default());
        Condition::new("Ready", false, "Pending", &status.reason)
    };
    status.conditions.set(ready, now);

    let timeout = backup.spec.backup_policy.timeout();
    let missed = schedule::due(backup, &status).filter(|due| schedule::later(*due, timeout) < now);
    match missed {
        Some(due) => {
            let message = format!("a backup was due at {due:.0}");
            status
                .conditions
                .set(Condition::new(OVERDUE, true, "NoGoodBackup", message), now)
        }
        None => status.conditions.remove(OVERDUE),
    };

    set_gauges(&status, now);
    let is_written = status != backup.status
        && kube::write_status::<EtcdBackup>(&backup.metadata, &status, cx)?.is_some();
    if is_written && status.last_attempt != backup.status.last_attempt {
        announce(&status, cx);
    }
    Ok(next)
}

fn announce(status: &Status, cx: &Context<Config>) {
    if !status.succeeded {
        warn!("the backup has failed: {}", status.reason);
        cx.warning("BackupFailed", &status.reason);
        return;
    }
    let message = format!(
        "{} holds revision {} in {} bytes, and was read back",
        status.path, status.etcd_revision, status.size_bytes
    );
    info!("{message}");
    cx.event("Backup Taken", message);
}

fn set_gauges(status: &Status, now: Timestamp) {
    let is_failing =
        status.last_attempt.failures > 0 || status.conditions.is_true(RETENTION_FAILING);
    object_gauge("etcd_backup_failing", &[], is_failing.into());
    object_gauge(
        "etcd_backup_overdue",
        &[],
        status.conditions.is_true(OVERDUE).into(),
    );
    if let Some(taken) = status.last_success_date {
        object_gauge(
            "etcd_backup_age_seconds",
            &[],
            now.duration_since(taken).as_secs() as f64,
        );
        object_gauge("etcd_backup_revision", &[], status.etcd_revision as f64);
        object_gauge("etcd_backup_size_bytes", &[], status.size_bytes as f64);
    }
}
