//! Finds the fields of a spec that have no effect.

use crate::blocker::{Blocker, truncate};
use crate::inventory::Inventory;
use crate::resource::EtcdCluster;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const MOST_NAMED: usize = 20;

/// Names the fields that have no effect, if there are any.
pub fn check(cluster: &EtcdCluster, inventory: &Inventory) -> Option<Blocker> {
    let mut fields = BTreeSet::from_iter(cluster.spec.unknown_fields.iter().cloned());
    if cluster.spec.pod_disruption_budget == Some(false) {
        fields.insert("spec.podDisruptionBudget: false".into());
    }
    fields.extend(dropped_by_kubernetes(cluster, inventory));
    if fields.is_empty() {
        return None;
    }
    let mut named = Vec::from_iter(fields.iter().take(MOST_NAMED).map(|field| truncate(field)));
    if fields.len() > MOST_NAMED {
        named.push(format!("{} more", fields.len() - MOST_NAMED));
    }
    let message = format!(
        "these fields are not supported, and have no effect: {}. Remove them",
        named.join(", ")
    );
    Some(Blocker::new("UnsupportedFields", message))
}

/// Only the API server knows the fields of what is copied into a pod or a claim, and it drops the
/// others. So the spec is compared with the objects that were made from it.
fn dropped_by_kubernetes(cluster: &EtcdCluster, inventory: &Inventory) -> BTreeSet<String> {
    let policy = &cluster.spec.pod;
    let mut dropped = BTreeSet::new();
    let mut compare = |field: &str, given: &Value, stored: &Value| {
        find_missing(&format!("spec.pod.{field}"), given, &[stored], &mut dropped);
    };
    if let Some(pod) = inventory.current_pod(cluster) {
        compare("affinity", &policy.affinity, &pod.spec["affinity"]);
        compare("tolerations", &policy.tolerations, &pod.spec["tolerations"]);
        compare(
            "securityContext",
            &policy.security_context,
            &pod.spec["securityContext"],
        );
        compare(
            "containerSecurityContext",
            &policy.container_security_context,
            &pod.etcd()["securityContext"],
        );
        compare("resources", &policy.resources, &pod.etcd()["resources"]);
        compare("etcdEnv", &json!(policy.etcd_env), &pod.etcd()["env"]);
    }
    if let Some(given) = &policy.persistent_volume_claim_spec
        && let Some(claim) = inventory.current_claim(cluster)
    {
        compare("persistentVolumeClaimSpec", given, &claim.spec);
    }
    dropped
}

/// Admission may add to a list, so an item's field counts as kept if any stored item has it.
fn find_missing(path: &str, given: &Value, stored: &[&Value], missing: &mut BTreeSet<String>) {
    if is_blank(given) {
        return;
    }
    if stored.iter().all(|value| value.is_null()) {
        missing.insert(path.to_owned());
        return;
    }
    match given {
        Value::Object(fields) => {
            for (name, field) in fields {
                let counterparts = Vec::from_iter(stored.iter().map(|value| &value[name]));
                find_missing(&format!("{path}.{name}"), field, &counterparts, missing);
            }
        }
        Value::Array(items) => {
            let counterparts =
                Vec::from_iter(stored.iter().filter_map(|value| value.as_array()).flatten());
            for (index, item) in items.iter().enumerate() {
                find_missing(&format!("{path}[{index}]"), item, &counterparts, missing);
            }
        }
        _ => {}
    }
}

/// The API server leaves out such a value even of a field that it knows.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(is_set) => !is_set,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}
