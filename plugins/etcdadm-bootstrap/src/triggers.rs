//! What is watched, and which configs a change concerns.

use crate::capi::{CLUSTER_LABEL, Machine, is_annotated_paused};
use crate::config::Config;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::Change;
use oarlock_sdk::objects::PartialObject;
use oarlock_sdk::prelude::*;
use std::collections::BTreeSet;

const PAUSED: &str = "/metadata/annotations/cluster.x-k8s.io~1paused";

pub fn watches(config: &Config) -> Controller {
    let configs = Watch::of::<EtcdadmConfig>().ignore_own_writes();
    let machines = Watch::of_kind(&config.machines())
        .on_change_of([PAUSED, "/metadata/labels", "/spec/bootstrap/configRef"])
        .by_map();
    let clusters = Watch::of_kind(&config.clusters())
        .on_change_of([PAUSED, "/spec/paused", "/status"])
        .by_map();
    Controller::new(configs).watches(machines).watches(clusters)
}

pub fn affected_configs(change: &Change, cx: &Context<Config>) -> Result<Vec<Key>> {
    let states = change.states::<PartialObject>()?;
    let Some(PartialObject { metadata }) = states.last() else {
        return Ok(vec![]);
    };
    if is_annotated_paused(metadata) {
        return Ok(vec![]);
    }
    let namespace = metadata.namespace.as_deref().unwrap_or_default();
    if *change.kind() == cx.config().clusters() {
        return configs_of(namespace, &metadata.name, cx);
    }
    let mut keys = BTreeSet::new();
    for machine in change.states::<Machine>()? {
        let Some(own) = machine.config() else {
            continue;
        };
        keys.insert(own);
        // It may have been deleted while it held the lock that the others wait for.
        if let Some(cluster) = machine.cluster_name() {
            keys.extend(configs_of(namespace, cluster, cx)?);
        }
    }
    Ok(keys.into_iter().collect())
}

fn configs_of(namespace: &str, cluster: &str, cx: &Context<Config>) -> Result<Vec<Key>> {
    // A Cluster's name may be too long for a label, and so for a selector.
    if !oarlock_sdk::names::is_label_value(cluster) {
        return Ok(vec![]);
    }
    let machines = Machine::api(namespace, cx)
        .labels(format!("{CLUSTER_LABEL}={cluster}"))
        .list()?;
    Ok(machines.iter().filter_map(Machine::config).collect())
}
