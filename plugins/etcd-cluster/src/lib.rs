//! Runs etcd clusters. See `docs/controllers/etcd-cluster.md`.
//!
//! Each reconcile observes, asks `plan` for one step, performs it, and writes status.

mod config;
mod needs;
mod observe;
mod perform;
mod plan;
mod pod;
mod resource;
mod services;
mod state;
mod status;
#[cfg(test)]
mod tests;
mod tls;
mod validate;
mod version;

use config::Config;
use oarlock_sdk::prelude::*;
use observe::Observer;
use plan::{Goal, Step};
use resource::EtcdCluster;
use status::{Hindrance, Report};
use std::time::Duration;

/// No watch tells of etcd's health, so it is polled.
const STEADY: Duration = Duration::from_secs(8);
const CHANGING: Duration = Duration::from_secs(1);

fn reconcile(cluster: EtcdCluster, cx: &Context<Config>) -> Result<Action> {
    if !cx.config().takes(&cluster) || cluster.metadata.is_terminating() {
        return Ok(Action::await_change());
    }
    let fault = validate::check(&cluster).err();
    let may_act = fault.is_none() && !cluster.spec.paused;
    let mut memory = cluster.status.memory();
    let mut hindrances = Vec::from_iter(fault.map(|fault| Hindrance::new("InvalidSpec", fault)));

    let observer = Observer::new(&cluster, cx)?;
    memory.note_objects(&observer.names());
    if may_act && let Err(error) = tls::ensure(&cluster, memory.has_held_data, cx) {
        hindrances.push(Hindrance::new("CertificatesFailed", error));
    }
    let (seen, etcd) = observer.ask_etcd(&memory);
    memory.note_health(&seen, may_act, cx.now());

    let (version, remark) = version::choose(&cluster.spec, &memory, cx.config());
    let goal = Goal { size: cluster.spec.size(), version, grace: cx.config().grace(), restores: cluster.restores() };
    let step = may_act.then(|| plan::next(&goal, &seen, &memory, cx.now()));
    if let Some(step) = &step {
        let performer = perform::Performer { cluster: &cluster, goal: &goal, seen: &seen, etcd: &etcd, cx };
        if memory.has_held_data
            && let Err(error) = performer.forbid_seeding()
        {
            hindrances.push(Hindrance::new("StepFailed", error));
        }
        // Without its Services or certificates a new cluster cannot work, but one with data must still be repaired.
        if let (Err(error), true) = (&etcd, hindrances.is_empty()) {
            hindrances.push(Hindrance::new("CertificatesFailed", error));
        }
        if (hindrances.is_empty() || memory.has_held_data)
            && let Err(error) = services::ensure(&cluster, &memory, cx)
        {
            hindrances.push(Hindrance::new("ServicesFailed", error));
        }
        if hindrances.is_empty() || memory.has_held_data {
            let failure = performer.perform(step, &mut memory).err();
            hindrances.extend(failure.map(|error| Hindrance::new("StepFailed", error)));
        }
    }
    let is_changing = step.as_ref().is_some_and(Step::is_progress) && hindrances.is_empty();
    hindrances.extend(remark);
    Report { cluster: &cluster, goal: &goal, seen: &seen, memory: &memory, step: step.as_ref(), hindrances }
        .write(cx)?;
    Ok(Action::requeue(if is_changing { CHANGING } else { STEADY }))
}

oarlock_sdk::controller!(needs::describe, reconcile);
