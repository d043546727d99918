//! Where a new member keeps its data.

use crate::blocker::Blocker;
use crate::config::Config;
use crate::quantity;
use crate::spec::Spec;
use crate::state::{Claim, Memory, Observed};
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde::Deserialize;
use serde_json::{Value, json};

/// etcd's default quota of 2 GiB, a second copy while it defragments, and room for its log.
const DEFAULT_SIZE: &str = "8Gi";
const DEFAULT_CLASS_MARKS: [&str; 2] = [
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
];

#[derive(Deserialize)]
pub struct StorageClass {
    metadata: ObjectMeta,
}
oarlock_sdk::resource!(
    StorageClass,
    "storage.k8s.io/v1",
    "StorageClass",
    "storageclasses"
);

/// The spec of a new member's claim. Unset if it gets none.
pub fn claim_spec(
    spec: &Spec,
    observed: &Observed,
    memory: &Memory,
    cx: &Context<Config>,
) -> Result<Option<Value>, Blocker> {
    if spec.pod.asks_for_no_claims() {
        return Ok(None);
    }
    if let Some(given) = &spec.pod.persistent_volume_claim_spec {
        return Ok(Some(no_smaller_than_the_others(
            complete(given.clone()),
            observed,
        )));
    }
    // Where the spec is silent, a cluster that has run keeps the storage that it has.
    if memory.has_held_data {
        if let Some(claim) = observed.claims.iter().max_by_key(|claim| claim.is_bound) {
            return Ok(Some(complete(claim.model.clone())));
        }
        let has_had_claims = memory.had_claims || observed.pods.iter().any(|pod| pod.has_claim);
        if spec.pod.ephemeral.is_none() && !has_had_claims {
            return Ok(None);
        }
    }
    if may_have_default_class(cx)? {
        Ok(Some(complete(json!({}))))
    } else {
        Err(no_default_class())
    }
}

/// The data, and the quota, may have grown into claims that were enlarged by hand.
fn no_smaller_than_the_others(mut claim_spec: Value, observed: &Observed) -> Value {
    let bound = observed.claims.iter().filter(|claim| claim.is_bound);
    if let Some(least) = bound.filter_map(Claim::size).min()
        && let Some(size) = claim_spec.pointer_mut("/resources/requests/storage")
        && quantity::bytes(size).is_some_and(|bytes| bytes < least)
    {
        *size = least.to_string().into();
    }
    claim_spec
}

/// Adds the access mode and the size, where they are missing.
fn complete(mut claim_spec: Value) -> Value {
    if claim_spec["accessModes"].is_null() {
        claim_spec["accessModes"] = json!(["ReadWriteOnce"]);
    }
    let resources = &mut claim_spec["resources"];
    // Anything but objects here is for the API server to refuse.
    let is_open = |value: &Value| value.is_null() || value.is_object();
    if is_open(resources)
        && is_open(&resources["requests"])
        && resources["requests"]["storage"].is_null()
    {
        resources["requests"]["storage"] = DEFAULT_SIZE.into();
    }
    claim_spec
}

/// Where StorageClasses may not be listed, the claim is made anyway, and [`check`] reads the answer
/// from it.
fn may_have_default_class(cx: &Context<Config>) -> Result<bool> {
    let is_default = |class: &StorageClass| {
        DEFAULT_CLASS_MARKS
            .iter()
            .any(|mark| class.metadata.annotation(mark) == Some("true"))
    };
    match cx.cluster_api::<StorageClass>().metadata_only().list() {
        Err(error) if error.is(reason::DENIED) || error.is(reason::FORBIDDEN) => Ok(true),
        Err(error) => Err(error).context("cannot list the StorageClasses"),
        Ok(classes) => Ok(classes.iter().any(is_default)),
    }
}

/// Reports a default claim that got no class. Kubernetes gives it one as soon as there is a
/// default.
pub fn check(spec: &Spec, observed: &Observed) -> Option<Blocker> {
    let lacks_class = |claim: &Claim| !claim.is_bound && claim.model["storageClassName"].is_null();
    let is_default =
        spec.pod.persistent_volume_claim_spec.is_none() && !spec.pod.asks_for_no_claims();
    if is_default && observed.claims.iter().any(lacks_class) {
        return Some(no_default_class());
    }
    None
}

fn no_default_class() -> Blocker {
    Blocker::new(
        "NoStorageClass",
        "there is no default StorageClass for the members' claims: make one the default, set \
         spec.pod.persistentVolumeClaimSpec.storageClassName, or set spec.pod.ephemeral: true to \
         keep the data only as long as the pods",
    )
}

/// What the members have, for `status.storage`. Unset while there are none.
pub fn describe(observed: &Observed) -> Option<&'static str> {
    let some_have_claims =
        !observed.claims.is_empty() || observed.pods.iter().any(|pod| pod.has_claim);
    let some_have_none = observed.pods.iter().any(|pod| !pod.has_claim);
    match (some_have_claims, some_have_none) {
        (true, false) => Some("Persistent"),
        (true, true) => Some("Mixed"),
        (false, true) => Some("Ephemeral"),
        (false, false) => None,
    }
}
