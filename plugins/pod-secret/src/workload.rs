//! Finds the Deployment, DaemonSet or StatefulSet behind a pod.

use crate::config::Config;
use crate::objects::{Pod, ReplicaSet};
use crate::problem::{Problem, Requeue};
use oarlock_sdk::objects::PartialObject;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;

pub const KINDS: [&str; 3] = ["DaemonSet", "Deployment", "StatefulSet"];

pub fn kind(name: &str) -> Kind {
    Kind::new("apps/v1", format!("{}s", name.to_lowercase()))
}

/// Whether this very workload is known to exist, and is not being deleted.
pub fn is_live(workload: &OwnerReference, namespace: &str, cx: &Context<Config>) -> Result<bool> {
    let workloads: Api<PartialObject> = cx.api_of(&kind(&workload.kind), Some(namespace));
    match workloads.live().metadata_only().get(&workload.name) {
        Ok(PartialObject { metadata }) => {
            Ok(metadata.uid.as_ref() == Some(&workload.uid) && !metadata.is_terminating())
        }
        Err(error) if error.is(reason::NOT_FOUND) || error.is(reason::DENIED) => Ok(false),
        Err(error) => Err(error).context(format_args!(
            "cannot read {} {}",
            workload.kind, workload.name
        )),
    }
}

/// A reference that makes the workload an owner, though not the controller.
pub fn of(pod: &Pod, cx: &Context<Config>) -> Result<OwnerReference, Problem> {
    let workload = match pod.metadata.controller() {
        Some(owner) if owner.is("apps", "DaemonSet") || owner.is("apps", "StatefulSet") => {
            owner.clone()
        }
        Some(owner) if owner.is("apps", "ReplicaSet") => {
            let replica_set = cx
                .api::<ReplicaSet>(pod.namespace())
                .metadata_only()
                .get(&owner.name)
                .context(format_args!("cannot read ReplicaSet {}", owner.name))?;
            deployment_of(&replica_set, &owner.uid)?
        }
        Some(owner) => {
            return Err(unsupported(format!(
                "it belongs to {} {}",
                owner.kind, owner.name
            )));
        }
        None => return Err(unsupported("it has no controller".into())),
    };
    Ok(OwnerReference {
        controller: Some(false),
        block_owner_deletion: None,
        ..workload
    })
}

fn deployment_of(replica_set: &ReplicaSet, expected_uid: &str) -> Result<OwnerReference, Problem> {
    let name = replica_set.name();
    if replica_set.uid() != expected_uid {
        return Err(unsupported(format!(
            "its ReplicaSet {name} has been replaced by another of that name"
        )));
    }
    let deployment = replica_set
        .metadata
        .controller()
        .filter(|owner| owner.is("apps", "Deployment"));
    deployment
        .cloned()
        .ok_or_else(|| unsupported(format!("its ReplicaSet {name} has no Deployment")))
}

fn unsupported(cause: String) -> Problem {
    let message = format!(
        "Only pods of a Deployment, DaemonSet or StatefulSet get a CouchDB user, but {cause}"
    );
    Problem::warning("UnsupportedOwner", Requeue::Poll, message)
}
