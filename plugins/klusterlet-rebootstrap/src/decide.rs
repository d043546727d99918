//! From what was observed to the next step.
//!
//! A re-bootstrap is: condition true, save the replica counts, scale down, delete the hub Secret,
//! condition false, scale up, forget the counts. The agent starts only once the condition is false,
//! so its new Secret is safe. One that is cancelled goes from wherever it is to "condition false",
//! and so keeps the Secret.

use crate::agent::Workload;
use crate::config::{Config, Scaling};
use crate::credentials::{BOOTSTRAP_SECRET, Bootstrap, CERTIFICATE, HUB_SECRET, Hub, KUBECONFIG};
use crate::klusterlet::Progress;
use crate::record::Record;
use oarlock_sdk::Timestamp;
use std::fmt::Display;

/// All that a decision rests on.
pub struct Observed {
    /// The agent's.
    pub namespace: String,
    /// Set while the condition is true.
    pub progress: Option<Progress>,
    /// The path of a setting of the Klusterlet that this controller does not understand.
    pub unknown_setting: Option<String>,
    pub bootstrap: Option<Bootstrap>,
    pub hub: Option<Hub>,
    pub record: Record,
    /// Empty unless the condition is true or the record has counts.
    pub workloads: Vec<Workload>,
}

/// The one thing that a reconcile does.
#[derive(Debug, PartialEq)]
pub enum Step {
    Rest,
    Wait {
        seconds: u64,
    },
    LeaveAlone {
        cause: String,
    },
    Warn {
        reason: &'static str,
        message: String,
    },
    Start {
        cause: String,
    },
    Save(Record),
    Scale {
        deployment: String,
        replicas: u32,
    },
    DeleteHubSecret {
        uid: String,
    },
    Complete,
    Cancel {
        cause: String,
    },
}

pub fn next_step(observed: &Observed, config: &Config, now: Timestamp) -> Step {
    let Some(progress) = observed.progress else {
        return restore_agent(observed, config)
            .unwrap_or_else(|| check_credentials(observed, config, now));
    };
    if let Some(cause) = reason_to_cancel(observed, progress, config, now) {
        return Step::Cancel { cause };
    }
    stop_agent(observed, config).unwrap_or_else(|| finish(observed, config))
}

/// Why a re-bootstrap in progress must not go on to delete the hub Secret.
fn reason_to_cancel(
    observed: &Observed,
    progress: Progress,
    config: &Config,
    now: Timestamp,
) -> Option<String> {
    if let Some(cause) = foreign_registration(observed) {
        return Some(cause);
    }
    let is_at_stake = observed.hub.as_ref().is_some_and(|hub| !hub.is_terminating);
    if !is_at_stake {
        return None;
    }
    let can_register = observed
        .bootstrap
        .as_ref()
        .is_some_and(|bootstrap| bootstrap.target.is_ok());
    if !can_register {
        return Some(format!("{BOOTSTRAP_SECRET} is missing or unusable"));
    }
    let is_due = matches!(check_credentials(observed, config, now), Step::Start { .. });
    if progress.is_ours && !is_due {
        return Some("its cause is gone".into());
    }
    None
}

/// Why the agent's credentials are not for this controller to judge.
fn foreign_registration(observed: &Observed) -> Option<String> {
    if let Some(setting) = &observed.unknown_setting {
        return Some(format!("this controller does not handle {setting}"));
    }
    if observed.hub.as_ref().is_some_and(Hub::needs_no_certificate) {
        return Some(format!("the agent does not log in with {CERTIFICATE}"));
    }
    None
}

/// What holds up a re-bootstrap that has taken too long.
pub fn overdue(observed: &Observed, config: &Config, now: Timestamp) -> Option<String> {
    let progress = observed.progress?;
    let waited = now.duration_since(progress.since).as_secs();
    if waited < i64::from(config.stuck_after_seconds.get()) {
        return None;
    }
    obstacle(observed)
}

/// Why the re-bootstrap has to wait.
fn obstacle(observed: &Observed) -> Option<String> {
    for workload in &observed.workloads {
        if let Some(sign) = &workload.sign_of_life {
            return Some(format!("Deployment {} {sign}", workload.name));
        }
    }
    if observed.hub.as_ref().is_some_and(|hub| hub.is_terminating) {
        return Some(format!("a finalizer holds Secret {HUB_SECRET}"));
    }
    None
}

/// Saves a Deployment's count, then scales it down. Unset once all are at 0.
fn stop_agent(observed: &Observed, config: &Config) -> Option<Step> {
    if config.scaling == Scaling::Operator {
        return None;
    }
    for workload in &observed.workloads {
        let replicas = workload.replicas.unwrap_or(0);
        if replicas == 0 {
            continue;
        }
        if observed.record.replicas.contains_key(&workload.name) {
            return Some(Step::Scale {
                deployment: workload.name.clone(),
                replicas: 0,
            });
        }
        let mut record = observed.record.clone();
        record.replicas.insert(workload.name.clone(), replicas);
        return Some(Step::Save(record));
    }
    None
}

/// Once the agent has stopped: deletes the hub Secret, records the digests, and completes.
fn finish(observed: &Observed, config: &Config) -> Step {
    if obstacle(observed).is_some() {
        return Step::Wait {
            seconds: config.check_seconds.get().into(),
        };
    }
    if let Some(hub) = &observed.hub {
        return Step::DeleteHubSecret {
            uid: hub.uid.clone(),
        };
    }
    let Some(bootstrap) = &observed.bootstrap else {
        return Step::Complete;
    };
    let target = bootstrap.target.as_ref().ok();
    let record = Record {
        bootstrap_digest: Some(bootstrap.digest.clone()),
        awaited_digest: target.map(|target| target.digest(config)),
        ..observed.record.clone()
    };
    if record == observed.record {
        Step::Complete
    } else {
        Step::Save(record)
    }
}

/// Scales each Deployment up, then forgets the counts. Unset once there are none.
fn restore_agent(observed: &Observed, config: &Config) -> Option<Step> {
    let record = &observed.record;
    if record.replicas.is_empty() {
        return None;
    }
    for workload in &observed.workloads {
        let saved = record.replicas.get(&workload.name).copied().unwrap_or(0);
        // A count that someone else has set since is left alone.
        if config.scaling == Scaling::Plugin && workload.replicas == Some(0) && saved > 0 {
            return Some(Step::Scale {
                deployment: workload.name.clone(),
                replicas: saved,
            });
        }
    }
    Some(Step::Save(Record {
        replicas: Default::default(),
        ..record.clone()
    }))
}

/// Whether a re-bootstrap is due.
fn check_credentials(observed: &Observed, config: &Config, now: Timestamp) -> Step {
    if let Some(cause) = foreign_registration(observed) {
        return Step::LeaveAlone { cause };
    }
    let Observed {
        bootstrap,
        hub,
        record,
        ..
    } = observed;
    let Some(bootstrap) = bootstrap else {
        return Step::Rest;
    };
    // Even a broken first kubeconfig is remembered, so that its correction is seen as a change.
    if hub.is_none() && record.bootstrap_digest.is_none() {
        return Step::Save(Record {
            bootstrap_digest: Some(bootstrap.digest.clone()),
            ..record.clone()
        });
    }
    let wanted = match &bootstrap.target {
        Ok(target) => target,
        Err(fault) => {
            return observed.unusable("BadBootstrapSecret", BOOTSTRAP_SECRET, KUBECONFIG, fault);
        }
    };
    let hub = match hub {
        Some(hub) => hub,
        None if record.bootstrap_digest.as_ref() == Some(&bootstrap.digest) => return Step::Rest,
        None => {
            return Step::Start {
                cause: format!("{BOOTSTRAP_SECRET} changed before the agent registered"),
            };
        }
    };
    let difference = match &hub.target {
        Ok(current) => wanted.difference(current, config),
        Err(fault) => {
            return observed.unusable("BadHubKubeConfigSecret", HUB_SECRET, KUBECONFIG, fault);
        }
    };
    let was_tried = record.awaited_digest == Some(wanted.digest(config));
    // `notAfter` is the last second of validity.
    let seconds_left = hub
        .not_after
        .as_ref()
        .map(|not_after| not_after - now.as_second());
    match (difference, seconds_left) {
        (Some(field), _) if !was_tried => Step::Start {
            cause: format!("the {field} in {BOOTSTRAP_SECRET} changed"),
        },
        (_, Ok(..0)) => Step::Start {
            cause: format!("a certificate in {HUB_SECRET} expired"),
        },
        (Some(field), _) => ineffective(field),
        (None, _) if record.awaited_digest.is_some() => Step::Save(Record {
            awaited_digest: None,
            ..record.clone()
        }),
        (None, Err(fault)) => {
            observed.unusable("BadHubKubeConfigSecret", HUB_SECRET, CERTIFICATE, fault)
        }
        (None, Ok(left)) => Step::Wait {
            seconds: left.unsigned_abs() + 1,
        },
    }
}

/// The agent does not copy this field, or takes it from elsewhere. Another re-bootstrap would end
/// the same way.
fn ineffective(field: &str) -> Step {
    let message = format!(
        "The agent has registered again, but the {field} in {HUB_SECRET} still differs from that \
         in {BOOTSTRAP_SECRET}. Its credentials stay until they expire or the hub changes"
    );
    Step::Warn {
        reason: "RebootstrapIneffective",
        message,
    }
}

impl Observed {
    fn unusable(&self, reason: &'static str, secret: &str, key: &str, fault: impl Display) -> Step {
        let message = format!(
            "The {key} in Secret {}/{secret} is unusable: {fault}",
            self.namespace
        );
        Step::Warn { reason, message }
    }
}
