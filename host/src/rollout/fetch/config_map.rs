//! Modules in ConfigMaps: whole in one, or gzipped and cut into several.

use super::error::Error;
use crate::cluster::{self, Cluster, Resource, manager};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use flate2::read::GzDecoder;
use oarlock_api::ConfigMapKey;
use oarlock_contract::reconcile::Key;
use serde_json::Value;
use std::io::{self, Read};

/// The ConfigMap resource.
pub fn config_maps() -> Resource {
    Resource::namespaced("v1", "configmaps", "ConfigMap")
}

/// `is_verified` tells whether a digest or a signature vouches for the module.
pub async fn read(
    cluster: &Cluster,
    namespace: &str,
    source: &ConfigMapKey,
    is_verified: bool,
    largest: usize,
) -> Result<Bytes, Error> {
    let mut content = Vec::new();
    for name in source.names() {
        let key = Key::new(Some(namespace), &name);
        let object = get(cluster, &key).await?;
        content.extend(binary_data(&object, &key, &source.key)?);
        if !is_verified && let Some(doubt) = doubt_about(&object, &source.key) {
            return Err(Error::Unavailable(format!(
                "the ConfigMap {key} {doubt}: create it anew yourself or, if this is meant, set \
                 spec.module.sha256 or a signature"
            )));
        }
        if content.len() > largest {
            return Err(Error::TooLarge(largest));
        }
    }
    if source.parts.is_none() {
        return Ok(content.into());
    }
    let unpacking = oarlock_sandbox::MODULE_WORK
        .run(move || unpack(&content, largest))
        .await;
    match unpacking.flatten() {
        Ok(wasm) => Ok(wasm.into()),
        Err(cause) => Err(Error::Unavailable(format!(
            "the ConfigMaps {namespace}/{}-N are not the parts of one gzip file ({cause}): apply \
             them all again",
            source.name
        ))),
    }
}

/// Says so if a plugin may have written a key. One that chose another's module would gain that one's
/// grants.
pub fn doubt_about(config_map: &Value, name: &str) -> Option<String> {
    let Some(managers) = manager::of_data_key(&config_map["metadata"], name) else {
        return Some(format!(
            "has no record of who wrote {name}, which a plugin may have"
        ));
    };
    let plugin = managers.into_iter().find_map(manager::plugin_of)?;
    Some(format!("has {name} from the plugin {plugin}"))
}

async fn get(cluster: &Cluster, key: &Key) -> Result<Value, Error> {
    // A standby reads modules too, and it holds no Lease.
    let object = cluster.unguarded.get(&config_maps(), key).await;
    object.map_err(|error| match error {
        cluster::Error::NotFound(_) => Error::Unavailable(format!(
            "the ConfigMap {key} was not found: a Plugin's must be in the host's namespace, and a \
             TenantPlugin's in its own"
        )),
        _ => Error::Unavailable(format!("cannot read the ConfigMap {key}: {error}")),
    })
}

fn binary_data(object: &Value, key: &Key, name: &str) -> Result<Vec<u8>, Error> {
    let encoded = object["binaryData"][name].as_str();
    let decoded = encoded.and_then(|text| BASE64_STANDARD.decode(text).ok());
    decoded.ok_or_else(|| {
        Error::Unavailable(format!(
            "the ConfigMap {key} has no key {name} in its binaryData"
        ))
    })
}

/// Gives at most one byte more than a module may have, which is enough for it to be refused.
fn unpack(compressed: &[u8], largest: usize) -> io::Result<Vec<u8>> {
    let mut wasm = Vec::new();
    let mut decoder = GzDecoder::new(compressed).take(largest as u64 + 1);
    decoder.read_to_end(&mut wasm)?;
    Ok(wasm)
}
