//! Keeps the Secret that describes a pod's node.

use crate::config::Config;
use crate::objects::{NODE_NAME, Node, Pod};
use crate::setback::{Next, Setback};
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

pub fn ensure(pod: &Pod, node: &Node, name: &str, cx: &Context<Config>) -> Result<(), Setback> {
    let config = cx.config();
    names::check_secret_name(&config.node_secret.label, name)?;
    let wanted = wanted(name, node, pod, &neighbours(pod, name, cx)?, config)?;
    let secrets = cx.api::<Secret>(pod.namespace());
    let written = match decide(wanted, observe(pod.namespace(), name, cx)?, node, config)? {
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
    pods.retain(|other| other.name() != pod.name() && other.request(label).is_some());
    Ok(pods)
}

fn observe(namespace: &str, name: &str, cx: &Context<Config>) -> Result<Existing> {
    let secret = match cx.api::<Secret>(namespace).get(name).found() {
        // The plugin needs only managed Secrets, so the host hides the others.
        Err(error) if error.is(reason::DENIED) => return Ok(Existing::Unmanaged),
        result => result.context(format_args!("cannot read Secret {name}"))?,
    };
    Ok(match secret {
        None => Existing::Absent,
        Some(secret)
            if secret
                .metadata
                .label(&cx.config().node_secret.managed_label)
                != Some("true") =>
        {
            Existing::Unmanaged
        }
        Some(Secret {
            secret_type: Some(other),
            ..
        }) if other != "Opaque" => Existing::OtherType(other),
        Some(secret) => Existing::Managed {
            holder: holder(&secret, cx)?.map(Box::new),
            secret: Box::new(secret),
        },
    })
}

/// The first owner that is live and still asks for the Secret.
fn holder(secret: &Secret, cx: &Context<Config>) -> Result<Option<Pod>> {
    for owner in secret
        .metadata
        .owner_references
        .iter()
        .filter(|owner| is_pod(owner))
    {
        if let Some(pod) = owning_pod(owner, secret.namespace(), cx)?
            && pod.request(&cx.config().node_secret.label) == Some(secret.name())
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
) -> Result<Secret, Setback> {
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
) -> Result<Step, Setback> {
    let name = wanted.name();
    match existing {
        Existing::Absent => Ok(Step::Create(Box::new(wanted))),
        Existing::Unmanaged => {
            let label = &config.node_secret.managed_label;
            let message = format!(
                "Secret {name} is left alone: it lacks the label {label}=true, or the Plugin's grants hide it; \
                 ask for another name"
            );
            Err(Setback::warning("SecretNotManaged", Next::Poll, message))
        }
        Existing::OtherType(other) => {
            let message = format!(
                "Secret {name} is left alone: its type is {other}, not Opaque; ask for another name"
            );
            Err(Setback::warning("SecretNotManaged", Next::Poll, message))
        }
        Existing::Managed {
            holder: Some(holder),
            ..
        } if holder.spec.node_name != node.name() => {
            let message = format!(
                "Secret {name} describes another node, for pod {}; pods on different nodes need different Secrets",
                holder.name()
            );
            Err(Setback::warning("SecretConflict", Next::Retry, message))
        }
        Existing::Managed { secret, .. } => {
            Ok(difference(&secret, &wanted).map_or(Step::Keep, Step::Update))
        }
    }
}

/// A patch of just this version, so that two pods cannot both take the Secret over.
fn difference(existing: &Secret, wanted: &Secret) -> Option<Patch> {
    let ObjectMeta {
        owner_references: present,
        resource_version,
        ..
    } = &existing.metadata;
    let pods = &wanted.metadata.owner_references;
    let kept = present
        .iter()
        .filter(|owner| !is_pod(owner) || pods.contains(owner));
    let owners: Vec<_> = kept
        .chain(pods.iter().filter(|pod| !present.contains(pod)))
        .cloned()
        .collect();
    if existing.data == wanted.data && existing.hidden_keys.is_empty() && owners == *present {
        return None;
    }
    let removed = existing
        .data
        .keys()
        .chain(&existing.hidden_keys)
        .map(|key| (key.clone(), Value::Null));
    let mut data: Map<_, _> = removed.collect();
    data.extend(
        wanted
            .data
            .iter()
            .map(|(key, value)| (key.clone(), value.as_str().into())),
    );
    let metadata = json!({"resourceVersion": resource_version, "ownerReferences": owners});
    Some(Patch::Merge(json!({"metadata": metadata, "data": data})))
}

fn is_pod(owner: &OwnerReference) -> bool {
    owner.is("", "Pod")
}
