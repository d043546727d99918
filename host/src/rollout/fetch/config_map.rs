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
        if !is_verified && let Some(plugin) = plugin_that_wrote(&object, &source.key) {
            return Err(Error::Unavailable(format!(
                "the plugin {plugin} has written the module in the ConfigMap {key}: create that \
                 anew yourself or, if this is meant, set spec.module.sha256 or a signature"
            )));
        }
        content.extend(binary_data(&object, &key, &source.key)?);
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

/// A plugin that could choose another's module would gain that one's grants. It cannot hide its
/// write, since it may neither take another manager's name nor edit `managedFields`.
pub fn plugin_that_wrote<'a>(config_map: &'a Value, name: &str) -> Option<&'a str> {
    let field = format!("f:{name}");
    let has_field = |entry: &&Value| {
        let fields = &entry["fieldsV1"];
        fields["f:data"][&field].is_object() || fields["f:binaryData"][&field].is_object()
    };
    let entries = config_map["metadata"]["managedFields"].as_array()?;
    let mut writers = entries.iter().filter(has_field);
    writers.find_map(|entry| manager::plugin_of(entry["manager"].as_str()?))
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
