use super::Error;
use crate::cluster::{Cluster, Resource};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use oarlock_api::ConfigMapKey;
use oarlock_contract::reconcile::Key;

pub async fn read(
    cluster: &Cluster,
    namespace: &str,
    source: &ConfigMapKey,
) -> Result<Bytes, Error> {
    read_base64(
        cluster,
        &config_maps(),
        &Key::new(Some(namespace), &source.name),
        "binaryData",
        &source.key,
    )
    .await
}

pub fn config_maps() -> Resource {
    Resource::namespaced("v1", "configmaps", "ConfigMap")
}

/// One value of a ConfigMap or a Secret.
pub async fn read_base64(
    cluster: &Cluster,
    resource: &Resource,
    key: &Key,
    field: &str,
    name: &str,
) -> Result<Bytes, Error> {
    let unreadable = |cause: String| {
        Error::Unavailable(format!("cannot read the {} {key}: {cause}", resource.kind))
    };
    let object = cluster
        .unguarded
        .get(resource, key)
        .await
        .map_err(|error| unreadable(error.to_string()))?;
    let bytes = object[field][name]
        .as_str()
        .and_then(|text| BASE64_STANDARD.decode(text).ok());
    bytes
        .map(Bytes::from)
        .ok_or_else(|| unreadable(format!("its {field} has no key {name}")))
}
