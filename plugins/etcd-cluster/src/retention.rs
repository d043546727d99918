//! Lets the claims and the CA outlive their cluster.
//!
//! The garbage collector takes whatever names the cluster as its owner, and no finalizer stops it
//! in a foreground deletion. So these objects have no owner unless `spec.deletionPolicy` is
//! `Delete`.

use crate::config::Config;
use crate::objects::Claim;
use crate::pod::GENERATION;
use crate::record::{RECORD, Record};
use crate::resource::{EtcdCluster, ca_secret};
use crate::spec::DeletionPolicy;
use crate::state::Observed;

use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::{Map, Value, json};

/// Stands in for the owner on a claim.
const HOLDER: &str = "etcd.database.coreos.com/holder";

/// The annotation of a restore's claim, until that is a member's. Its cluster owns it meanwhile.
pub const STAGED: &str = "etcd.database.coreos.com/staged";
/// The label of a claim that a restore has set aside. Only a person deletes it.
pub const RETIRED: &str = "etcd_retired";

/// It names the claim too, so that a copy of the claim is not the cluster's.
fn holder(cluster: &EtcdCluster, claim: &str) -> String {
    format!("{}/{claim}", cluster.uid())
}

/// Whether a claim is the cluster's own, with or without an owner reference.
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
/// A grant with `owned` allows no other. Repairs matter more, so the owner then stays, which
/// [`ensure`] reports.
pub fn create<T>(
    cluster: &EtcdCluster,
    owned: ObjectMeta,
    send: impl Fn(ObjectMeta) -> Result<T>,
) -> Result<T> {
    if cluster.spec.deletion_policy == DeletionPolicy::Delete {
        return send(owned);
    }
    let unowned = ObjectMeta {
        owner_references: vec![],
        ..owned.clone()
    };
    match send(unowned) {
        Err(error) if error.is(reason::DENIED) => send(owned),
        created => created,
    }
}

/// Brings owners and records up to date. One failure does not keep the other objects from being
/// saved.
pub fn ensure(
    cluster: &EtcdCluster,
    observed: &Observed,
    record: Option<&Record>,
    cx: &Context<Config>,
) -> Result<()> {
    let mut results = Vec::new();
    for claim in &observed.claims {
        // A seed's leftover claim stays an earlier cluster's until it has served this one.
        let is_ours = !claim.is_leftover || record.is_some();
        if is_ours && !claim.is_terminating {
            results.push(keep_claim(cluster, &claim.metadata, record, cx));
        }
    }
    if cluster.spec.tls.generated {
        results.push(keep_ca(cluster, observed, cx));
    }
    results.into_iter().collect()
}

/// Makes a staged claim a member's.
pub fn enlist(
    cluster: &EtcdCluster,
    claim: &ObjectMeta,
    record: &Record,
    cx: &Context<Config>,
) -> Result<()> {
    let annotations = Map::from_iter([
        (STAGED.into(), Value::Null),
        (HOLDER.into(), holder(cluster, &claim.name).into()),
        (RECORD.into(), serde_json::to_string(record)?.into()),
    ]);
    update::<Claim>(cluster, claim, annotations, cx)
}

/// Takes a claim out of its cluster, whatever the deletion policy.
pub fn retire(cluster: &EtcdCluster, claim: &ObjectMeta, claims: &Api<Claim>) -> Result<()> {
    let mut owners = claim.owner_references.clone();
    owners.retain(|owner| owner.uid != cluster.uid());
    let patch = Patch::Merge(json!({"metadata": {
        "uid": claim.uid,
        "labels": {RETIRED: "true"},
        "annotations": {HOLDER: null},
        "ownerReferences": owners,
    }}));
    let patched = claims.patch(&claim.name, &patch);
    patched
        .found()
        .map(drop)
        .context(format_args!("cannot set the claim {} aside", claim.name))
}

fn keep_claim(
    cluster: &EtcdCluster,
    claim: &ObjectMeta,
    record: Option<&Record>,
    cx: &Context<Config>,
) -> Result<()> {
    let mut wanted = claim.clone();
    let record = record.filter(|record| record.members.contains_key(&claim.name));
    mark(cluster, &mut wanted, record)?;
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

fn keep_ca(cluster: &EtcdCluster, observed: &Observed, cx: &Context<Config>) -> Result<()> {
    let secrets = cx.api::<Secret>(cluster.namespace());
    let Some(ca) = secrets.get(&ca_secret(cluster.name())).found()? else {
        return Ok(());
    };
    // A CA that a user brought has no labels, and one that an earlier cluster left may not be in
    // use.
    let is_generated = ca.metadata.label("etcd_cluster") == Some(cluster.name());
    let is_in_use = ca.metadata.controller().is_none() && !observed.pods.is_empty();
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
    let patch = Patch::Merge(json!({"metadata": metadata}));
    let Err(error) = api.patch(&object.name, &patch) else {
        return Ok(());
    };
    // The next reconcile sees it as it is now.
    if error.is(reason::CONFLICT) || error.is(reason::NOT_FOUND) {
        return Ok(());
    }
    let subject = format!("the {} {}", T::KIND, object.name);
    if cluster.owns(object) && cluster.spec.deletion_policy == DeletionPolicy::Retain {
        return Err(error).context(format_args!(
            "{subject} would be deleted with the cluster, since its owner cannot be taken off. \
             Check that the Plugin has the shipped grants and roles"
        ));
    }
    Err(error).context(format_args!("cannot update {subject}"))
}
