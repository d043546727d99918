//! From what was observed to the next step.
//!
//! A re-bootstrap is: condition true, save the replica counts, scale down, delete the hub Secret, condition false,
//! scale up, forget the counts. The agent starts only once the condition is false, so its new Secret is safe.

use crate::agent::Workload;
use crate::config::{Config, Scaling};
use crate::credentials::{BOOTSTRAP_SECRET, Bootstrap, CERTIFICATE, HUB_SECRET, Hub, KUBECONFIG};
use crate::record::Record;
use oarlock_sdk::Timestamp;

pub struct Observed {
    /// When the condition became true, if it is.
    pub started: Option<Timestamp>,
    pub bootstrap: Option<Bootstrap>,
    pub hub: Option<Hub>,
    pub record: Record,
    /// Empty unless the condition is true or the record has counts.
    pub workloads: Vec<Workload>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Rest,
    Wait { seconds: u64 },
    Warn { reason: &'static str, secret: &'static str, key: &'static str, problem: String },
    Start { cause: String },
    Save(Record),
    Scale { deployment: String, replicas: u32 },
    DeleteHubSecret { uid: String },
    Complete,
}

pub fn next_step(observed: &Observed, config: &Config, now: Timestamp) -> Step {
    match observed.started {
        Some(_) => stop_agent(observed, config).unwrap_or_else(|| finish(observed, config)),
        None => restore_agent(observed, config).unwrap_or_else(|| judge(observed, config, now)),
    }
}

/// What holds up a re-bootstrap that has taken too long.
pub fn overdue(observed: &Observed, config: &Config, now: Timestamp) -> Option<String> {
    let waited = now.duration_since(observed.started?).as_secs();
    obstacle(observed).filter(|_| waited >= config.stuck_after_seconds.get().into())
}

fn obstacle(Observed { workloads, hub, .. }: &Observed) -> Option<String> {
    let alive = |workload: &Workload| Some(format!("Deployment {} {}", workload.name, workload.sign_of_life.as_ref()?));
    let held = hub.as_ref().filter(|hub| hub.is_terminating).map(|_| format!("a finalizer holds Secret {HUB_SECRET}"));
    workloads.iter().find_map(alive).or(held)
}

fn stop_agent(Observed { workloads, record, .. }: &Observed, config: &Config) -> Option<Step> {
    if config.scaling == Scaling::Operator {
        return None;
    }
    let (name, replicas) =
        workloads.iter().find_map(|workload| Some((&workload.name, workload.replicas.filter(|count| *count > 0)?)))?;
    if record.replicas.contains_key(name) {
        return Some(Step::Scale { deployment: name.clone(), replicas: 0 });
    }
    let mut record = record.clone();
    record.replicas.insert(name.clone(), replicas);
    Some(Step::Save(record))
}

fn finish(observed: &Observed, config: &Config) -> Step {
    if obstacle(observed).is_some() {
        return Step::Wait { seconds: config.check_seconds.get().into() };
    }
    match (&observed.hub, &observed.bootstrap) {
        (Some(hub), _) => Step::DeleteHubSecret { uid: hub.uid.clone() },
        (None, Some(bootstrap)) if observed.record.bootstrap_digest.as_ref() != Some(&bootstrap.digest) => {
            remember(bootstrap, &observed.record)
        }
        (None, _) => Step::Complete,
    }
}

fn restore_agent(Observed { workloads, record, .. }: &Observed, config: &Config) -> Option<Step> {
    if record.replicas.is_empty() {
        return None;
    }
    // A count that someone else has set since is left alone.
    let mut down =
        workloads.iter().filter(|workload| config.scaling == Scaling::Plugin && workload.replicas == Some(0));
    let scale_up = down.find_map(|Workload { name, .. }| {
        let replicas = *record.replicas.get(name).filter(|count| **count > 0)?;
        Some(Step::Scale { deployment: name.clone(), replicas })
    });
    scale_up.or_else(|| Some(Step::Save(Record { replicas: Default::default(), ..record.clone() })))
}

/// Whether a re-bootstrap is due.
fn judge(Observed { bootstrap, hub, record, .. }: &Observed, config: &Config, now: Timestamp) -> Step {
    let warn = |reason, secret, key, problem: &String| Step::Warn { reason, secret, key, problem: problem.clone() };
    let Some(bootstrap) = bootstrap else { return Step::Rest };
    // Even a broken first kubeconfig is remembered, so that its correction is seen as a change.
    if hub.is_none() && record.bootstrap_digest.is_none() {
        return remember(bootstrap, record);
    }
    let wanted = match &bootstrap.target {
        Ok(target) => target,
        Err(problem) => return warn("BadBootstrapSecret", BOOTSTRAP_SECRET, KUBECONFIG, problem),
    };
    let hub = match hub {
        Some(hub) => hub,
        None if record.bootstrap_digest.as_ref() == Some(&bootstrap.digest) => return Step::Rest,
        None => return Step::Start { cause: format!("{BOOTSTRAP_SECRET} changed before the agent registered") },
    };
    let difference = hub.target.as_ref().map(|current| wanted.difference(current, config.compare_cluster_name));
    match (difference, &hub.not_after) {
        (Err(problem), _) => warn("BadHubKubeConfigSecret", HUB_SECRET, KUBECONFIG, problem),
        (Ok(Some(field)), _) => Step::Start { cause: format!("the {field} in {BOOTSTRAP_SECRET} changed") },
        (Ok(None), Err(problem)) => warn("BadHubKubeConfigSecret", HUB_SECRET, CERTIFICATE, problem),
        // `notAfter` is the last second of validity.
        (Ok(None), Ok(not_after)) => match u64::try_from(not_after - now.as_second()) {
            Ok(left) => Step::Wait { seconds: left + 1 },
            Err(_) => Step::Start { cause: format!("a certificate in {HUB_SECRET} expired") },
        },
    }
}

fn remember(bootstrap: &Bootstrap, record: &Record) -> Step {
    Step::Save(Record { bootstrap_digest: Some(bootstrap.digest.clone()), ..record.clone() })
}
