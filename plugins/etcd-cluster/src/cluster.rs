//! The controller of EtcdClusters. Each reconcile observes, chooses one step, performs it, and
//! writes status.

use crate::authority::Authority;
use crate::availability::QUORUM_LOST;
use crate::backup::cluster::Backups;
use crate::blocker::{Blocker, truncate};
use crate::config::Config;
use crate::inventory::Inventory;
use crate::leftovers::Leftovers;
use crate::observe::Etcd;
use crate::perform::Performer;
use crate::report::Report;
use crate::resource::EtcdCluster;
use crate::restore::plan::Situation;
use crate::restore::resource::EtcdRestore;
use crate::state::{Memory, Observed};
use crate::step::{Goal, PodSettings, Step};
use crate::tls::Certificates;
use crate::version::Version;
use crate::{
    outdated, plan, pod, quantity, quota, retention, services, storage, tls, unsupported, upgrade,
    validate,
};
use oarlock_sdk::prelude::*;
use std::time::Duration;

/// No watch tells of etcd's health, so it is polled.
const STEADY_INTERVAL: Duration = Duration::from_secs(8);
const CHANGING_INTERVAL: Duration = Duration::from_secs(1);

pub fn reconcile(mut cluster: EtcdCluster, cx: &Context<Config>) -> Result<Action> {
    if !cluster.is_in_scope(cx.config()) {
        return Ok(Action::await_change());
    }
    validate::fall_back(&mut cluster);
    let inventory = Inventory::read(&cluster, cx)?;
    let mut memory = cluster.status.memory();
    let (mut observed, leftovers) = inventory.partition(&cluster, &memory, cx.now());
    memory.note_objects(&observed);
    if cluster.metadata.is_terminating() {
        let record = memory.record(&cluster.spec, &observed);
        retention::ensure(&cluster, &observed, record.as_ref(), cx)?;
        return Ok(Action::await_change());
    }
    let restores = EtcdRestore::of(&cluster, cx)?;
    let backups = Backups::of(&cluster, cx)?;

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
    let certificates = match may_act.then(|| tls::ensure(&cluster, memory.has_held_data, cx)) {
        Some(Ok(certificates)) => certificates,
        failed => {
            let error = failed.and_then(Result::err);
            blockers.extend(error.map(|error| Blocker::new("CertificatesFailed", error)));
            tls::given(&cluster, cx)
        }
    };
    let etcd = Etcd::of(&cluster);
    match &etcd {
        Ok(etcd) => etcd.observe(&mut observed, &memory),
        Err(error) if may_act && blockers.is_empty() => {
            blockers.push(Blocker::new("CertificatesFailed", error))
        }
        Err(_) => {}
    }
    memory.note_health(&observed, may_act, cx.now());
    let (version, mut remark) = upgrade::choose(&cluster.spec, &memory, cx.config());
    let mut goal = goal(
        &cluster,
        version,
        &certificates,
        &observed,
        &mut memory,
        cx.config(),
    );

    // A cluster that is paused or faulty can be deleted too.
    let record = memory.record(&cluster.spec, &observed);
    let retained = retention::ensure(&cluster, &observed, record.as_ref(), cx);

    let scheduled = (may_act && memory.is_recorded).then(|| backups.ensure_scheduled(cx));
    if may_act
        && let Some(present) = upgrade::before_backup(&goal.version, &observed, &memory)
        && let Some(awaited) = backups.require_for(&goal.version, cx)
    {
        goal.version = present.clone();
        remark = Some(awaited);
    }

    let step = may_act.then(|| next_step(&cluster, &restores, &goal, &observed, &memory, cx));
    if let Some(step) = &step {
        let performer = Performer {
            cluster: &cluster,
            goal: &goal,
            observed: &observed,
            record: record.as_ref(),
            etcd: &etcd,
            authority: certificates.authority.as_ref(),
            restores: &restores,
            cx,
        };
        act(&performer, step, &mut memory, &mut blockers);
    }
    let is_changing = step.as_ref().is_some_and(Step::is_progress) && blockers.is_empty();

    // These hold nothing else up.
    if let Some(fault) = &cluster.bypassed_fault {
        blockers.insert(0, Blocker::new("InvalidSpec", fault));
    }
    blockers.extend(storage::check(&cluster.spec, &observed));
    if let Err(error) = retained {
        blockers.push(Blocker::new("RetentionFailed", error));
    }
    blockers.extend(remark);
    blockers.extend(step.as_ref().and_then(Step::blocker));
    blockers.extend(unsupported::check(&cluster, &inventory));
    let unscheduled = scheduled
        .and_then(Result::err)
        .map(|error| truncate(&error.to_string()));
    let report = Report {
        cluster: &cluster,
        goal: &goal,
        observed: &observed,
        memory: &memory,
        step: step.as_ref(),
        is_changing,
        certificates: &certificates,
        backup_failure: unscheduled.or_else(|| backups.failure()),
        blockers,
    };
    report.write(cx)?;
    Ok(Action::requeue(if is_changing {
        CHANGING_INTERVAL
    } else {
        STEADY_INTERVAL
    }))
}

/// Notes in `memory` what later goals depend on.
fn goal(
    cluster: &EtcdCluster,
    version: Version,
    certificates: &Certificates,
    observed: &Observed,
    memory: &mut Memory,
    config: &Config,
) -> Goal {
    let spec = &cluster.spec;
    let template = outdated::template(spec);
    memory
        .first_template
        .get_or_insert_with(|| template.clone());
    let chosen_quota = quota::choose(spec, observed, memory);
    memory.marks.quota_bytes = Some(chosen_quota);
    let quota = match spec.pod.env(quota::VARIABLE) {
        None => Some(chosen_quota),
        given => quota::of_entry(given),
    };
    let stamp = certificates.authority.as_ref().and_then(Authority::stamp);
    Goal {
        size: spec.size(),
        version,
        grace: config.grace(),
        restores: cluster.restores(),
        pods: PodSettings {
            template,
            trust: stamp.map(String::from),
            quota,
        },
        claim_size: spec.pod.claim_size().and_then(quantity::bytes),
        is_ca_due: certificates.is_ca_due,
        keeps_history: spec
            .pod
            .env(pod::COMPACTION_RETENTION)
            .is_some_and(pod::may_be_zero),
    }
}

fn next_step(
    cluster: &EtcdCluster,
    restores: &[EtcdRestore],
    goal: &Goal,
    observed: &Observed,
    memory: &Memory,
    cx: &Context<Config>,
) -> Step {
    // A restore is also the way back from an upgrade, so it takes a version that the goal refuses.
    let named = crate::version::parse(&cluster.spec.version).filter(Version::has_learners);
    let available = cluster.status.conditions.get("Available");
    let situation = Situation {
        requests: &Vec::from_iter(restores.iter().map(EtcdRestore::request)),
        version: named.as_ref().unwrap_or(&goal.version),
        has_lost_quorum: available.is_some_and(|available| available.reason() == QUORUM_LOST),
        is_spec_faulty: cluster.bypassed_fault.is_some(),
        goal,
        observed,
        memory,
        now: cx.now(),
    };
    situation.next(plan::next(goal, observed, memory, cx.now()))
}

/// Has a new cluster take over the claims of an earlier one.
fn adopt(
    cluster: &EtcdCluster,
    leftovers: &Leftovers,
    observed: &mut Observed,
    memory: &mut Memory,
    cx: &Context<Config>,
) -> Result<(), Blocker> {
    let ca =
        Authority::find(cluster, cx).map_err(|error| Blocker::new("CertificatesFailed", error))?;
    if let Err(cause) = leftovers.adopt(&cluster.spec, ca.is_some(), observed, memory) {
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
