//! Deletes, evictions and finalizers.

use super::objects::{Objects, changed};
use crate::capability::deletions::{self, DeleteGate};
use crate::capability::error::Error;
use crate::cluster::{self, Claim, Object, Request};
use crate::record::Reply;
use http::Method;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{DeleteOptions, FinalizerChange};
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};
use std::sync::Arc;

/// How an object is deleted.
#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Delete,
    /// A pod, if its disruption budget allows that.
    Evict,
}

pub async fn delete(
    objects: &Objects<'_>,
    key: &Key,
    way: Way,
    options: &DeleteOptions,
    gate: Option<&dyn DeleteGate>,
) -> Result<Reply, Error> {
    let deleting = check_and_delete(objects, key, way, options);
    let Some(gate) = gate.filter(|_| !objects.address.is_dry_run) else {
        return deleting.await;
    };
    let plural = &objects.resource.plural;
    let mut object = match objects.resource.group() {
        "" => format!("{plural} {key}"),
        group => format!("{plural}.{group} {key}"),
    };
    if let Some(cluster) = objects.client.remote() {
        object += &format!(" in {cluster}");
    }
    // Boxed, so that a trial adds nothing to the size of every host call's future.
    Box::pin(deletions::gated(gate, &object, deleting)).await
}

async fn check_and_delete(
    objects: &Objects<'_>,
    key: &Key,
    way: Way,
    options: &DeleteOptions,
) -> Result<Reply, Error> {
    let verb = match way {
        Way::Delete => Verb::Delete,
        Way::Evict => Verb::Create,
    };
    let permit = objects
        .policy
        .permit(objects.address.access(verb).on(key))?;
    let path = &objects.resource.object_path(key, None)?;
    let request = |uid: Option<&str>, version: Option<&str>| {
        let body = json!({
            "preconditions": {"uid": uid, "resourceVersion": version},
            "propagationPolicy": options.propagation,
            "gracePeriodSeconds": options.grace_period_seconds,
            "dryRun": objects.address.is_dry_run.then_some(["All"]),
        });
        match way {
            Way::Delete => Request::new(Method::DELETE, path.clone())
                .body("application/json", body.to_string()),
            Way::Evict => eviction(path, key, body),
        }
    };
    let wanted_uid = options.uid.as_deref();
    let wanted_version = options.resource_version.as_deref();
    if permit.is_unconditional() {
        objects
            .mutate(key, &request(wanted_uid, wanted_version), Claim::Deletion)
            .await?;
        return Ok(Reply::Nothing);
    }

    let attempt = |current: Option<Arc<Object>>| async move {
        let current = current.ok_or_else(|| objects.not_found(key))?;
        permit.check(&[&current.meta])?;
        let is_the_one_meant = wanted_uid.is_none_or(|uid| *uid == *current.uid)
            && wanted_version.is_none_or(|version| *version == *current.version);
        if !is_the_one_meant {
            return Err(changed(key));
        }
        objects
            .mutate(
                key,
                &request(Some(&current.uid), Some(&current.version)),
                Claim::Deletion,
            )
            .await
    };
    match way {
        Way::Delete => objects.with_current(key, attempt).await?,
        // The server charges the budget before it looks at the preconditions, so an attempt on an
        // outdated cache would use up a disruption.
        Way::Evict => Box::pin(objects.with_stored(key, attempt)).await?,
    };
    Ok(Reply::Nothing)
}

fn eviction(pod_path: &str, pod: &Key, delete_options: Value) -> Request {
    let body = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": pod.name, "namespace": pod.namespace},
        "deleteOptions": delete_options,
    });
    Request::new(Method::POST, format!("{pod_path}/eviction"))
        .body("application/json", body.to_string())
}

pub async fn finalize(
    objects: &Objects<'_>,
    key: &Key,
    change: &FinalizerChange,
) -> Result<Reply, Error> {
    let FinalizerChange {
        finalizer,
        present,
        uid,
        ..
    } = change;
    let permit = objects
        .policy
        .permit(objects.address.finalizer_access(key, finalizer))?;
    let path = &objects.resource.object_path(key, None)?;
    let attempt = |current: Option<Arc<Object>>| async move {
        let current =
            current.filter(|current| uid.as_deref().is_none_or(|uid| *uid == *current.uid));
        let current = current.ok_or_else(|| objects.not_found(key))?;
        permit.check(&[&current.meta])?;
        if current.meta.finalizers.contains(finalizer) == *present {
            return Ok(());
        }
        let mut finalizers = current.meta.finalizers.to_vec();
        if *present {
            finalizers.push(finalizer.clone());
        } else {
            finalizers.retain(|other| other != finalizer);
        }
        let patch =
            json!({"metadata": {"resourceVersion": current.version, "finalizers": finalizers}});
        let request = Request::new(Method::PATCH, path.clone())
            .query("fieldManager", objects.client.field_manager(None))
            .body("application/merge-patch+json", patch.to_string());
        objects.mutate(key, &request, Claim::Any).await?;
        Ok(())
    };
    match objects.with_current(key, attempt).await {
        Ok(()) => Ok(Reply::Nothing),
        // An object that is gone has no finalizers.
        Err(Error::Cluster(cluster::Error::NotFound(_))) if !present => Ok(Reply::Nothing),
        Err(error) => Err(error),
    }
}
