//! Runs etcd clusters. See `docs/controllers/etcd-cluster.md`.
//!
//! Each reconcile observes, asks `plan` for one step, performs it, and writes status.

mod availability;
mod config;
mod inventory;
mod leftovers;
mod needs;
mod observe;
mod perform;
mod plan;
mod pod;
mod record;
mod resource;
mod retention;
mod revive;
mod services;
mod state;
mod status;
mod storage;
#[cfg(test)]
mod tests;
mod tls;
mod unsupported;
mod upgrade;
mod validate;
mod version;

use config::Config;
use inventory::Inventory;
use leftovers::Leftovers;
use oarlock_sdk::prelude::*;
use observe::Etcd;
use perform::Performer;
use plan::{Goal, Step};
use record::Record;
use resource::EtcdCluster;
use state::{Memory, Seen};
use status::{Hindrance, Report};
use std::time::Duration;

/// No watch tells of etcd's health, so it is polled.
const STEADY: Duration = Duration::from_secs(8);
const CHANGING: Duration = Duration::from_secs(1);

fn reconcile(cluster: EtcdCluster, cx: &Context<Config>) -> Result<Action> {
    if !cx.config().takes(&cluster) {
        return Ok(Action::await_change());
    }
    let inventory = Inventory::read(&cluster, cx)?;
    let mut memory = cluster.status.memory();
    let (mut seen, leftovers) = inventory.sort(&cluster, &memory, cx.now());
    memory.note_objects(&seen);
    if cluster.metadata.is_terminating() {
        retention::ensure(
            &cluster,
            &seen,
            Record::current(&cluster.spec, &seen, &memory).as_ref(),
            cx,
        )?;
        return Ok(Action::await_change());
    }

    let mut hindrances = Vec::new();
    if let Err(fault) = validate::check(&cluster, memory.has_held_data) {
        hindrances.push(Hindrance::new("InvalidSpec", fault));
    } else if !cluster.spec.paused && !memory.has_held_data {
        hindrances.extend(adopt(&cluster, &leftovers, &mut seen, &mut memory, cx).err());
    }
    let may_act = hindrances.is_empty() && !cluster.spec.paused;
    if may_act && let Err(error) = tls::ensure(&cluster, memory.has_held_data, cx) {
        hindrances.push(Hindrance::new("CertificatesFailed", error));
    }
    let etcd = Etcd::of(&cluster);
    match &etcd {
        Ok(etcd) => etcd.observe(&mut seen, &memory),
        Err(error) if may_act && hindrances.is_empty() => {
            hindrances.push(Hindrance::new("CertificatesFailed", error))
        }
        Err(_) => {}
    }
    memory.note_health(&seen, may_act, cx.now());

    // A cluster that is paused or faulty can be deleted too.
    let record = Record::current(&cluster.spec, &seen, &memory);
    let retained = retention::ensure(&cluster, &seen, record.as_ref(), cx);

    let (version, refusal) = upgrade::choose(&cluster.spec, &memory, cx.config());
    let goal = Goal {
        size: cluster.spec.size(),
        version,
        grace: cx.config().grace(),
        restores: cluster.restores(),
    };
    let step = may_act.then(|| plan::next(&goal, &seen, &memory, cx.now()));
    if let Some(step) = &step {
        let performer = Performer {
            cluster: &cluster,
            goal: &goal,
            seen: &seen,
            record: record.as_ref(),
            etcd: &etcd,
            cx,
        };
        act(&performer, step, &mut memory, &mut hindrances);
    }
    let is_changing = step.as_ref().is_some_and(Step::is_progress) && hindrances.is_empty();

    // These hold nothing else up.
    hindrances.extend(storage::check(&cluster.spec, &seen));
    hindrances.extend(
        retained
            .err()
            .map(|error| Hindrance::new("RetentionFailed", error)),
    );
    hindrances.extend(refusal);
    hindrances.extend(step.as_ref().and_then(Step::hindrance));
    hindrances.extend(unsupported::check(&cluster, &inventory));
    Report {
        cluster: &cluster,
        goal: &goal,
        seen: &seen,
        memory: &memory,
        may_act,
        hindrances,
    }
    .write(cx)?;
    Ok(Action::requeue(if is_changing { CHANGING } else { STEADY }))
}

/// Has a new cluster take over the claims of an earlier one.
fn adopt(
    cluster: &EtcdCluster,
    leftovers: &Leftovers,
    seen: &mut Seen,
    memory: &mut Memory,
    cx: &Context<Config>,
) -> Result<(), Hindrance> {
    let has_ca =
        tls::has_ca(cluster, cx).map_err(|error| Hindrance::new("CertificatesFailed", error))?;
    if let Err(cause) = leftovers.adopt(&cluster.spec, has_ca, seen, memory) {
        return Err(Hindrance::new(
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

/// Without its Services or certificates a new cluster cannot work, but one with data must still be repaired.
fn act(performer: &Performer, step: &Step, memory: &mut Memory, hindrances: &mut Vec<Hindrance>) {
    if memory.has_held_data {
        hindrances.extend(performer.forbid_seeding().err().map(Hindrance::from));
    }
    if (hindrances.is_empty() || memory.has_held_data)
        && let Err(error) = services::ensure(performer.cluster, memory, performer.cx)
    {
        hindrances.push(Hindrance::new("ServicesFailed", error));
    }
    if hindrances.is_empty() || memory.has_held_data {
        hindrances.extend(performer.perform(step, memory).err());
    }
}

oarlock_sdk::controller!(needs::describe, reconcile);
