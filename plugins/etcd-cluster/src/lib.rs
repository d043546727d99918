//! Runs etcd clusters. See `docs/controllers/etcd-cluster.md`.
//!
//! Each reconcile observes, asks `plan` for one step, performs it, and writes status.
//!
//! The modules form layers. Each uses only those that are listed before it.
//!
//! 1. Data: `version`, `blocker`, `config`, `spec`, `record`, `state`, `status`, `resource`.
//! 2. Decisions, as pure functions: `step`, `upgrade`, `leftovers`, `revive`, `plan`,
//!    `availability`.
//! 3. Kubernetes objects and etcd: `pod`, `validate`, `objects`, `retention`, `inventory`,
//!    `unsupported`, `storage`, `services`, `tls`, `observe`.
//! 4. The parts of the controller: `perform`, `health`, `report`, `needs`.

mod availability;
mod blocker;
mod config;
mod health;
mod inventory;
mod leftovers;
mod needs;
mod objects;
mod observe;
mod perform;
mod plan;
mod pod;
mod record;
mod report;
mod resource;
mod retention;
mod revive;
mod services;
mod spec;
mod state;
mod status;
mod step;
mod storage;
#[cfg(test)]
mod tests;
mod tls;
mod unsupported;
mod upgrade;
mod validate;
mod version;

use blocker::Blocker;
use config::Config;
use inventory::Inventory;
use leftovers::Leftovers;
use oarlock_sdk::prelude::*;
use observe::Etcd;
use perform::Performer;
use report::Report;
use resource::EtcdCluster;
use state::{Memory, Observed};
use std::time::Duration;
use step::{Goal, Step};

/// No watch tells of etcd's health, so it is polled.
const STEADY_INTERVAL: Duration = Duration::from_secs(8);
const CHANGING_INTERVAL: Duration = Duration::from_secs(1);

fn reconcile(cluster: EtcdCluster, cx: &Context<Config>) -> Result<Action> {
    if !cluster.is_in_scope(cx.config()) {
        return Ok(Action::await_change());
    }
    let inventory = Inventory::read(&cluster, cx)?;
    let mut memory = cluster.status.memory();
    let (mut observed, leftovers) = inventory.partition(&cluster, &memory, cx.now());
    memory.note_objects(&observed);
    if cluster.metadata.is_terminating() {
        let record = memory.record(&cluster.spec, &observed);
        retention::ensure(&cluster, &observed, record.as_ref(), cx)?;
        return Ok(Action::await_change());
    }

    let mut blockers = Vec::new();
    if let Err(fault) = validate::check(&cluster, memory.has_held_data) {
        blockers.push(Blocker::new("InvalidSpec", fault));
    } else if !cluster.spec.paused
        && !memory.has_held_data
        && let Err(blocker) = adopt(&cluster, &leftovers, &mut observed, &mut memory, cx)
    {
        blockers.push(blocker);
    }
    let may_act = blockers.is_empty() && !cluster.spec.paused;
    if may_act && let Err(error) = tls::ensure(&cluster, memory.has_held_data, cx) {
        blockers.push(Blocker::new("CertificatesFailed", error));
    }
    let etcd = Etcd::of(&cluster);
    match &etcd {
        Ok(etcd) => etcd.observe(&mut observed, &memory),
        Err(error) if may_act && blockers.is_empty() => {
            blockers.push(Blocker::new("CertificatesFailed", error))
        }
        Err(_) => {}
    }
    memory.note_health(&observed, may_act, cx.now());

    // A cluster that is paused or faulty can be deleted too.
    let record = memory.record(&cluster.spec, &observed);
    let retained = retention::ensure(&cluster, &observed, record.as_ref(), cx);

    let (version, refusal) = upgrade::choose(&cluster.spec, &memory, cx.config());
    let goal = Goal {
        size: cluster.spec.size(),
        version,
        grace: cx.config().grace(),
        restores: cluster.restores(),
    };
    let step = may_act.then(|| plan::next(&goal, &observed, &memory, cx.now()));
    if let Some(step) = &step {
        let performer = Performer {
            cluster: &cluster,
            goal: &goal,
            observed: &observed,
            record: record.as_ref(),
            etcd: &etcd,
            cx,
        };
        act(&performer, step, &mut memory, &mut blockers);
    }
    let is_changing = step.as_ref().is_some_and(Step::is_progress) && blockers.is_empty();

    // These hold nothing else up.
    blockers.extend(storage::check(&cluster.spec, &observed));
    if let Err(error) = retained {
        blockers.push(Blocker::new("RetentionFailed", error));
    }
    blockers.extend(refusal);
    blockers.extend(step.as_ref().and_then(Step::blocker));
    blockers.extend(unsupported::check(&cluster, &inventory));
    let report = Report {
        cluster: &cluster,
        goal: &goal,
        observed: &observed,
        memory: &memory,
        may_act,
        blockers,
    };
    report.write(cx)?;
    Ok(Action::requeue(if is_changing {
        CHANGING_INTERVAL
    } else {
        STEADY_INTERVAL
    }))
}

/// Has a new cluster take over the claims of an earlier one.
fn adopt(
    cluster: &EtcdCluster,
    leftovers: &Leftovers,
    observed: &mut Observed,
    memory: &mut Memory,
    cx: &Context<Config>,
) -> Result<(), Blocker> {
    let has_ca =
        tls::has_ca(cluster, cx).map_err(|error| Blocker::new("CertificatesFailed", error))?;
    if let Err(cause) = leftovers.adopt(&cluster.spec, has_ca, observed, memory) {
        return Err(Blocker::new(
            "LeftoverObjects",
            leftovers.explain(&cause, cluster.name()),
        ));
    }
    if let Some(id) = &memory.cluster_id {
        cx.event(
            "Claims Adopted",
            format!("The cluster {id} returns on the claims that it left"),
        );
    }
    Ok(())
}

/// Without its Services or certificates a new cluster cannot work, but one with data must still be
/// repaired.
fn act(performer: &Performer, step: &Step, memory: &mut Memory, blockers: &mut Vec<Blocker>) {
    if memory.has_held_data
        && let Err(error) = performer.forbid_seeding()
    {
        blockers.push(error.into());
    }
    if (blockers.is_empty() || memory.has_held_data)
        && let Err(error) = services::ensure(performer.cluster, memory, performer.cx)
    {
        blockers.push(Blocker::new("ServicesFailed", error));
    }
    if (blockers.is_empty() || memory.has_held_data)
        && let Err(blocker) = performer.perform(step, memory)
    {
        blockers.push(blocker);
    }
}

oarlock_sdk::controller!(needs::describe, reconcile);
