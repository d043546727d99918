//! Makes an Open Cluster Management agent register again when its hub changes or its certificate
//! expires. See `docs/controllers/klusterlet-rebootstrap.md`.
//!
//! A reconcile observes, decides on one step, and makes at most one write. So the host may stop at
//! any time.

mod agent;
mod config;
mod credentials;
mod decide;
mod klusterlet;
mod kubeconfig;
mod perform;
mod record;
mod registration;
#[cfg(test)]
mod tests;

use agent::{Deployment, POD_TEMPLATE_HASH, Pod};
use config::{Config, RESYNC, Scaling};
use credentials::{BOOTSTRAP_SECRET, Bootstrap, HUB_SECRET, Hub, KUBECONFIG};
use decide::Observed;
use klusterlet::Klusterlet;
use oarlock_sdk::Change;
use oarlock_sdk::objects::{ConfigMap, PartialObject, Secret};
use oarlock_sdk::prelude::*;
use record::Record;

fn describe(config: &Config) -> Controller {
    let confined = |rule: Rule| rule.namespaces(config.namespaces.iter());
    let mut controller = Controller::of::<Klusterlet>().resync(RESYNC);
    for watch in [
        Watch::of::<Secret>().named(BOOTSTRAP_SECRET),
        Watch::of::<Secret>().named(HUB_SECRET),
        Watch::of::<Deployment>().names(["*-agent"]),
    ] {
        for confined in config.namespaces.confine(watch.metadata_only().by_map()) {
            controller = controller.watches(confined);
        }
    }
    controller = controller
        .needs(
            Rule::of::<Klusterlet>([Verb::Patch])
                .status()
                .names(["{name}"]),
        )
        .needs(confined(
            Rule::of::<Secret>([Verb::Get])
                .names([BOOTSTRAP_SECRET, HUB_SECRET])
                .reveal([KUBECONFIG]),
        ))
        .needs(confined(
            Rule::of::<Secret>([Verb::Delete]).names([HUB_SECRET]),
        ))
        .needs(confined(
            Rule::of::<Pod>([Verb::List]).selector(POD_TEMPLATE_HASH),
        ))
        .needs(confined(
            Rule::of::<ConfigMap>([Verb::Get, Verb::Create, Verb::Patch])
                .names([record::name("{name}")]),
        ))
        .records_events();
    match config.scaling {
        Scaling::Operator => controller,
        Scaling::Plugin => {
            let names = [
                "{name}-agent",
                "{name}-registration-agent",
                "{name}-work-agent",
            ];
            controller.needs(confined(
                Rule::of::<Deployment>([Verb::Patch]).scale().names(names),
            ))
        }
    }
}

fn reconcile(cached: Klusterlet, cx: &Context<Config>) -> Result<Action> {
    let namespace = cached.agent_namespace();
    if !cx.config().namespaces.include(namespace) {
        return Ok(Action::await_change());
    }
    // The Secret is read first. If the condition is still true afterwards, the Secret is not a
    // fresh one.
    let hub = Hub::read(namespace, cx)?;
    let live = cx
        .cluster_api::<Klusterlet>()
        .live()
        .get(cached.name())
        .found()?;
    // A change of `spec` brings a reconcile of its own.
    let Some(klusterlet) =
        live.filter(|live| live.spec == cached.spec && !live.metadata.is_terminating())
    else {
        return Ok(Action::await_change());
    };
    let Some(deployments) = klusterlet.deployments(cx.config().scaling) else {
        let mode = klusterlet.mode();
        cx.warning(
            "UnknownMode",
            format!("The mode {mode:?} is not Default, Hosted, Singleton or SingletonHosted"),
        );
        return Ok(Action::await_change());
    };

    let record = Record::read(&klusterlet, cx)?;
    let progress = klusterlet.progress();
    let is_under_way = progress.is_some() || !record.replicas.is_empty();
    let workloads = if is_under_way {
        agent::read(namespace, &deployments, cx)?
    } else {
        vec![]
    };
    let observed = Observed {
        namespace: namespace.into(),
        progress,
        unknown_setting: registration::unknown_setting(&klusterlet.spec),
        bootstrap: Bootstrap::read(namespace, cx)?,
        hub,
        record,
        workloads,
    };
    if let Some(obstacle) = decide::overdue(&observed, cx.config(), cx.now()) {
        let limit = cx.config().stuck_after_seconds;
        cx.warning(
            "RebootstrapStuck",
            format!("Still waiting after {limit} s, in namespace {namespace}: {obstacle}"),
        );
    }
    let step = decide::next_step(&observed, cx.config(), cx.now());
    perform::perform(step, &klusterlet, cx)
}

/// A Secret or a Deployment concerns every Klusterlet whose agent is in its namespace.
fn klusterlets_of(change: &Change, cx: &Context<Config>) -> Result<Vec<Key>> {
    let namespace = change
        .states::<PartialObject>()?
        .pop()
        .and_then(|object| object.metadata.namespace);
    let mut klusterlets = cx.cluster_api::<Klusterlet>().list()?;
    klusterlets.retain(|klusterlet| Some(klusterlet.agent_namespace()) == namespace.as_deref());
    Ok(klusterlets
        .iter()
        .map(|klusterlet| Key::new(None, klusterlet.name()))
        .collect())
}

oarlock_sdk::controller!(describe, reconcile, map = klusterlets_of);
