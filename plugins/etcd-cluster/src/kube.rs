//! Requests that all three controllers make.

use crate::config::Config;
use crate::resource::EtcdCluster;
use crate::validate;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{DeleteOptions, reason};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const TERMINATION_SECONDS: u32 = 5;

/// Leaves out an object that does not fit its type, which its own controller reports.
pub fn list<T: Resource + DeserializeOwned>(
    namespace: &str,
    cx: &Context<Config>,
) -> Result<Vec<T>> {
    let objects = list_untyped::<T>(namespace, cx)?.into_iter();
    let typed = objects.filter_map(|object| serde_json::from_value(object).ok());
    Ok(typed.collect())
}

fn list_untyped<T: Resource>(namespace: &str, cx: &Context<Config>) -> Result<Vec<Value>> {
    if !cx.config().has_agent() {
        return Ok(Vec::new());
    }
    cx.api_of(&Kind::of::<T>(), Some(namespace)).list()
}

/// The one that an EtcdBackup or an EtcdRestore names.
pub fn find_cluster(
    namespace: &str,
    name: &str,
    cx: &Context<Config>,
) -> Result<Option<EtcdCluster>> {
    let mut objects = list_untyped::<EtcdCluster>(namespace, cx)?.into_iter();
    let Some(object) = objects.find(|object| object["metadata"]["name"] == name) else {
        return Ok(None);
    };
    // One that cannot be read must not look deleted.
    let mut cluster = serde_json::from_value(object)
        .context(format_args!("cannot read the EtcdCluster {name}"))?;
    validate::fall_back(&mut cluster);
    Ok(Some(cluster))
}

pub fn delete<T: Resource>(
    namespace: &str,
    name: &str,
    options: &DeleteOptions,
    cx: &Context<Config>,
) -> Result<()> {
    let deleted = cx.api::<T>(namespace).delete_with(name, options).found();
    deleted
        .map(drop)
        .context(format_args!("cannot delete the {} {name}", T::KIND))
}

/// For a pod. One that is stuck is only taken out of the API, since its node may never answer.
pub fn termination(uid: &str, is_stuck: bool) -> DeleteOptions {
    DeleteOptions {
        uid: Some(uid.into()),
        grace_period_seconds: Some(if is_stuck { 0 } else { TERMINATION_SECONDS }),
        ..DeleteOptions::default()
    }
}

/// Gives the object as it is stored, or nothing if it had changed or gone.
///
/// The write is pinned, so that an older view can never undo what a newer one has recorded.
pub fn write_status<T: Resource + DeserializeOwned>(
    object: &ObjectMeta,
    status: &impl Serialize,
    cx: &Context<Config>,
) -> Result<Option<T>> {
    let resource_version = &object.resource_version;
    let patch = Patch::Json(json!([
        {"op": "replace", "path": "/metadata/resourceVersion", "value": resource_version},
        {"op": "add", "path": "/status", "value": status},
    ]));
    let api = || cx.api::<T>(object.namespace.as_deref().unwrap_or_default());
    let error = match api().status().patch(&object.name, &patch) {
        Ok(stored) => return Ok(Some(stored)),
        Err(error) => error,
    };
    let is_missing = error.is(reason::UNKNOWN_KIND) || error.is(reason::NOT_FOUND);
    if is_missing && api().live().get(&object.name).is_ok() {
        return Err(Error::new(format!(
            "the {} CRD has no status subresource: apply etcd-cluster.crds.yaml over it",
            T::KIND
        )));
    }
    if error.is(reason::CONFLICT) || error.is(reason::NOT_FOUND) {
        return Ok(None);
    }
    Err(error).context("cannot write the status")
}
