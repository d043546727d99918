//! Lets the claims and the CA outlive their cluster.
//!
//! The garbage collector takes whatever names the cluster as its owner, and no finalizer stops it in a foreground
//! deletion. So these objects have no owner unless `spec.deletionPolicy` is `Delete`.

use crate::config::Config;
use crate::inventory::Claim;
use crate::pod::GENERATION;
use crate::record::{RECORD, Record};
use crate::resource::{DeletionPolicy, EtcdCluster};
use crate::state::Seen;
use crate::tls;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::{Map, Value, json};

/// Stands in for the owner on a claim.
const HOLDER: &str = "etcd.database.coreos.com/holder";

/// It names the claim too, so that a copy of the claim is not the cluster's.
fn holder(cluster: &EtcdCluster, claim: &str) -> String {
    format!("{}/{claim}", cluster.uid())
}

pub fn holds(cluster: &EtcdCluster, claim: &ObjectMeta) -> bool {
    cluster.owns(claim) || claim.annotation(HOLDER) == Some(&holder(cluster, &claim.name))
}

/// Marks a claim that is about to be created.
pub fn mark(cluster: &EtcdCluster, claim: &mut ObjectMeta, record: Option<&Record>) -> Result<()> {
    claim
        .annotations
        .insert(HOLDER.into(), holder(cluster, &claim.name));
    if let Some(record) = record {
        claim
            .annotations
            .insert(RECORD.into(), serde_json::to_string(record)?);
    }
    Ok(())
}

/// Creates an object, with the owner in `owned` only if it is to go with the cluster.
///
/// A grant with `owned` allows no other. Repairs matter more, so the owner then stays, which [`ensure`] reports.
pub fn create<T>(
    cluster: &EtcdCluster,
    owned: ObjectMeta,
    send: impl Fn(ObjectMeta) -> Result<T>,
) -> Result<T> {
    if cluster.spec.deletion_policy == DeletionPolicy::Delete {
        return send(owned);
    }
    match send(ObjectMeta {
        owner_references: vec![],
        ..owned.clone()
    }) {
        Err(error) if error.is(reason::DENIED) => send(owned),
        created => created,
    }
}

/// Brings owners and records up to date. One failure does not keep the other objects from being saved.
pub fn ensure(
    cluster: &EtcdCluster,
    seen: &Seen,
    record: Option<&Record>,
    cx: &Context<Config>,
) -> Result<()> {
    // A seed's leftover claim stays an earlier cluster's until it has served this one.
    let claims = seen
        .claims
        .iter()
        .filter(|claim| !claim.is_terminating && (!claim.is_leftover || record.is_some()));
    let mut results =
        Vec::from_iter(claims.map(|claim| keep_claim(cluster, &claim.metadata, record, cx)));
    if cluster.spec.tls.generated {
        results.push(keep_ca(cluster, seen, cx));
    }
    results.into_iter().collect()
}

fn keep_claim(
    cluster: &EtcdCluster,
    claim: &ObjectMeta,
    record: Option<&Record>,
    cx: &Context<Config>,
) -> Result<()> {
    let mut wanted = claim.clone();
    mark(
        cluster,
        &mut wanted,
        record.filter(|record| record.members.contains_key(&claim.name)),
    )?;
    let mut annotations = Map::new();
    for (key, value) in wanted.annotations {
        if claim.annotation(&key) != Some(&value) {
            annotations.insert(key, value.into());
        }
    }
    // It counted the edits of another EtcdCluster.
    if !holds(cluster, claim) {
        annotations.insert(GENERATION.into(), Value::Null);
    }
    update::<Claim>(cluster, claim, annotations, cx)
}

fn keep_ca(cluster: &EtcdCluster, seen: &Seen, cx: &Context<Config>) -> Result<()> {
    let Some(ca) = cx
        .api::<Secret>(cluster.namespace())
        .get(&tls::ca_secret(cluster.name()))
        .found()?
    else {
        return Ok(());
    };
    // A CA that a user brought has no labels, and one that an earlier cluster left may not be in use.
    let is_generated = ca.metadata.label("etcd_cluster") == Some(cluster.name());
    let is_in_use = ca.metadata.controller().is_none() && !seen.pods.is_empty();
    if cluster.owns(&ca.metadata) || (is_generated && is_in_use) {
        update::<Secret>(cluster, &ca.metadata, Map::new(), cx)?;
    }
    Ok(())
}

fn update<T: Resource>(
    cluster: &EtcdCluster,
    object: &ObjectMeta,
    annotations: Map<String, Value>,
    cx: &Context<Config>,
) -> Result<()> {
    let mut owners = object.owner_references.clone();
    match cluster.spec.deletion_policy {
        DeletionPolicy::Retain => owners.retain(|owner| owner.uid != cluster.uid()),
        // A deletion that orphans its dependents takes the owner off, and it must stay off.
        DeletionPolicy::Delete if cluster.owns(object) || cluster.metadata.is_terminating() => {}
        DeletionPolicy::Delete => owners.push(cx.controller_reference()),
    }
    if owners == object.owner_references && annotations.is_empty() {
        return Ok(());
    }
    let metadata = json!({
        "resourceVersion": object.resource_version,
        "ownerReferences": if owners.is_empty() { Value::Null } else { json!(owners) },
        "annotations": annotations,
    });
    let api = cx.api_of::<Value>(&Kind::of::<T>(), Some(cluster.namespace()));
    match api.patch(&object.name, &Patch::Merge(json!({"metadata": metadata}))) {
        // The next reconcile sees it as it is now.
        Err(error) if error.is(reason::CONFLICT) || error.is(reason::NOT_FOUND) => Ok(()),
        Err(error) if cluster.owns(object) && cluster.spec.deletion_policy == DeletionPolicy::Retain => Err(error)
            .context(format_args!(
                "the {} {} would be deleted with the cluster, since its owner cannot be taken off. Check that the \
                 Plugin has the shipped grants and roles",
                T::KIND,
                object.name
            )),
        patched => patched.map(drop).context(format_args!("cannot update the {} {}", T::KIND, object.name)),
    }
}
