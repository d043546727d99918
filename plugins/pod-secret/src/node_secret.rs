//! Keeps the Secret that describes a pod's node.

use crate::config::Config;
use crate::objects::{NODE_NAME, Node, Pod};
use crate::problem::{Problem, Requeue};
use crate::{names, node_data};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use serde_json::{Map, Value, json};

enum Existing {
    Absent,
    Unmanaged,
    /// It has the managed label, but is of a type that this controller never makes.
    OtherType(String),
    Managed {
        secret: Box<Secret>,
        holder: Option<Box<Pod>>,
    },
}

enum Step {
    Keep,
    Create(Box<Secret>),
    Update(Patch),
}

pub fn ensure(pod: &Pod, node: &Node, name: &str, cx: &Context<Config>) -> Result<(), Problem> {
    let config = cx.config();
    names::check_secret_name(&config.node_secret.label, name)?;
    let neighbours = neighbours(pod, name, cx)?;
    let wanted = wanted(name, node, pod, &neighbours, config)?;
    let existing = observe(pod.namespace(), name, cx)?;
    let secrets = cx.api::<Secret>(pod.namespace());
    let written = match decide(wanted, existing, node, config)? {
        Step::Keep => return Ok(()),
        Step::Create(secret) => secrets.create(&secret),
        Step::Update(patch) => secrets.patch(name, &patch),
    };
    written.context(format_args!("cannot write Secret {name}"))?;
    Ok(())
}

/// The other live pods on this pod's node that ask for the same Secret.
fn neighbours(pod: &Pod, name: &str, cx: &Context<Config>) -> Result<Vec<Pod>> {
    let label = &cx.config().node_secret.label;
    let pods = cx
        .api::<Pod>(pod.namespace())
        .indexed(NODE_NAME, &pod.spec.node_name)
        .labels(format!("{label}={name}"));
    let mut pods = pods.list().context("cannot list the node's pods")?;
    pods.retain(|other| other.name() != pod.name() && other.requested_secret(label).is_some());
    Ok(pods)
}

fn observe(namespace: &str, name: &str, cx: &Context<Config>) -> Result<Existing> {
    let secret = match cx.api::<Secret>(namespace).get(name).found() {
        // The plugin needs only managed Secrets, so the host hides the others.
        Err(error) if error.is(reason::DENIED) => return Ok(Existing::Unmanaged),
        result => result.context(format_args!("cannot read Secret {name}"))?,
    };
    let Some(secret) = secret else {
        return Ok(Existing::Absent);
    };
    let managed_label = &cx.config().node_secret.managed_label;
    if secret.metadata.label(managed_label) != Some("true") {
        return Ok(Existing::Unmanaged);
    }
    if let Some(secret_type) = &secret.secret_type
        && secret_type != "Opaque"
    {
        return Ok(Existing::OtherType(secret_type.clone()));
    }
    Ok(Existing::Managed {
        holder: holder(&secret, cx)?.map(Box::new),
        secret: Box::new(secret),
    })
}

/// The first owner that is live and still asks for the Secret.
fn holder(secret: &Secret, cx: &Context<Config>) -> Result<Option<Pod>> {
    let owners = &secret.metadata.owner_references;
    for owner in owners.iter().filter(|owner| is_pod(owner)) {
        if let Some(pod) = owning_pod(owner, secret.namespace(), cx)?
            && pod.requested_secret(&cx.config().node_secret.label) == Some(secret.name())
        {
            return Ok(Some(pod));
        }
    }
    Ok(None)
}

fn owning_pod(
    owner: &OwnerReference,
    namespace: &str,
    cx: &Context<Config>,
) -> Result<Option<Pod>> {
    let read = |pods: Api<Pod>| -> Result<Option<Pod>> {
        let pod = pods
            .get(&owner.name)
            .found()
            .context(format_args!("cannot read Pod {}", owner.name))?;
        Ok(pod.filter(|pod| pod.uid() == owner.uid))
    };
    // The Secret is read live, so it may name a pod that the cache has not heard of yet.
    match read(cx.api(namespace))? {
        None => read(cx.api(namespace).live()),
        cached => Ok(cached),
    }
}

fn wanted(
    name: &str,
    node: &Node,
    pod: &Pod,
    neighbours: &[Pod],
    config: &Config,
) -> Result<Secret, Problem> {
    let metadata = ObjectMeta {
        labels: [(config.node_secret.managed_label.clone(), "true".into())].into(),
        owner_references: neighbours
            .iter()
            .chain([pod])
            .map(Pod::owner_reference)
            .collect(),
        ..ObjectMeta::named(name)
    };
    let mut secret = Secret {
        metadata,
        secret_type: Some("Opaque".into()),
        ..Secret::default()
    };
    for (key, value) in node_data::of(node, config)? {
        secret.set_value(key, value);
    }
    Ok(secret)
}

fn decide(
    wanted: Secret,
    existing: Existing,
    node: &Node,
    config: &Config,
) -> Result<Step, Problem> {
    let name = wanted.name();
    match existing {
        Existing::Absent => Ok(Step::Create(Box::new(wanted))),
        Existing::Unmanaged => {
            let label = &config.node_secret.managed_label;
            let message = format!(
                "Secret {name} is left alone: it lacks the label {label}=true, or the Plugin's \
                 grants hide it; ask for another name"
            );
            Err(Problem::warning("SecretNotManaged", Requeue::Poll, message))
        }
        Existing::OtherType(other) => {
            let message = format!(
                "Secret {name} is left alone: its type is {other}, not Opaque; ask for another name"
            );
            Err(Problem::warning("SecretNotManaged", Requeue::Poll, message))
        }
        Existing::Managed {
            holder: Some(holder),
            ..
        } if holder.spec.node_name != node.name() => {
            let message = format!(
                "Secret {name} describes another node, for pod {}; pods on different nodes need \
                 different Secrets",
                holder.name()
            );
            Err(Problem::warning("SecretConflict", Requeue::Retry, message))
        }
        Existing::Managed { secret, .. } => match difference(&secret, &wanted) {
            Some(patch) => Ok(Step::Update(patch)),
            None => Ok(Step::Keep),
        },
    }
}

/// A patch of just this version, so that two pods cannot both take the Secret over.
fn difference(existing: &Secret, wanted: &Secret) -> Option<Patch> {
    let present = &existing.metadata.owner_references;
    let pods = &wanted.metadata.owner_references;
    let mut owners = present.clone();
    owners.retain(|owner| !is_pod(owner) || pods.contains(owner));
    owners.extend(pods.iter().filter(|pod| !present.contains(pod)).cloned());
    if existing.data == wanted.data && existing.hidden_keys.is_empty() && owners == *present {
        return None;
    }
    // In a merge patch, null removes a key.
    let mut data = Map::new();
    for key in existing.data.keys().chain(&existing.hidden_keys) {
        data.insert(key.clone(), Value::Null);
    }
    for (key, value) in &wanted.data {
        data.insert(key.clone(), value.as_str().into());
    }
    let resource_version = &existing.metadata.resource_version;
    let metadata = json!({"resourceVersion": resource_version, "ownerReferences": owners});
    Some(Patch::Merge(json!({"metadata": metadata, "data": data})))
}

fn is_pod(owner: &OwnerReference) -> bool {
    owner.is("", "Pod")
}
