//! Modules in ConfigMaps, and logins in Secrets.

use super::error::Error;
use crate::cluster::{Cluster, Resource};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use oarlock_api::ConfigMapKey;
use oarlock_contract::reconcile::Key;

/// The ConfigMap resource.
pub fn config_maps() -> Resource {
    Resource::namespaced("v1", "configmaps", "ConfigMap")
}

pub async fn read(
    cluster: &Cluster,
    namespace: &str,
    source: &ConfigMapKey,
) -> Result<Bytes, Error> {
    let key = Key::new(Some(namespace), &source.name);
    read_base64(cluster, &config_maps(), &key, "binaryData", &source.key).await
}

/// The Docker configuration in a pull Secret.
pub async fn read_pull_secret(cluster: &Cluster, key: &Key) -> Result<Bytes, Error> {
    let secrets = Resource::namespaced("v1", "secrets", "Secret");
    read_base64(cluster, &secrets, key, "data", ".dockerconfigjson").await
}

/// One value of a ConfigMap or a Secret.
async fn read_base64(
    cluster: &Cluster,
    resource: &Resource,
    key: &Key,
    field: &str,
    name: &str,
) -> Result<Bytes, Error> {
    let unreadable = |cause: String| {
        Error::Unavailable(format!("cannot read the {} {key}: {cause}", resource.kind))
    };
    // A standby reads modules too, and it holds no Lease.
    let object = cluster.unguarded.get(resource, key).await;
    let object = object.map_err(|error| unreadable(error.to_string()))?;
    let encoded = object[field][name].as_str();
    match encoded.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
        Some(bytes) => Ok(bytes.into()),
        None => Err(unreadable(format!("its {field} has no key {name}"))),
    }
}
