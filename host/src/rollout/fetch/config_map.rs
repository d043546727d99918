//! Modules in ConfigMaps.

use super::error::Error;
use crate::cluster::{self, Cluster, Resource};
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
    // A standby reads modules too, and it holds no Lease.
    let object = cluster.unguarded.get(&config_maps(), &key).await;
    let object = object.map_err(|error| match error {
        cluster::Error::NotFound(_) => Error::Unavailable(format!(
            "the ConfigMap {key} was not found: it must be in the host's namespace"
        )),
        _ => Error::Unavailable(format!("cannot read the ConfigMap {key}: {error}")),
    })?;
    let name = &source.key;
    let encoded = object["binaryData"][name].as_str();
    match encoded.and_then(|text| BASE64_STANDARD.decode(text).ok()) {
        Some(bytes) => Ok(bytes.into()),
        None => Err(Error::Unavailable(format!(
            "the ConfigMap {key} has no key {name} in its binaryData"
        ))),
    }
}
