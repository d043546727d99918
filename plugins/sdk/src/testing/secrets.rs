//! The fake host's `secrets` interface. It hides no value.

use super::handles::{new_handle, value_of};
use super::kube;
use crate::objects::Secret;
use crate::{Key, Kind};
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::kube::GetOptions;
use oarlock_contract::remote::ReadOptions;
use oarlock_contract::secrets::{FieldOptions, Handle};
use oarlock_contract::{Failure, reason};

pub fn read(namespace: &str, name: &str, key: &str) -> Result<Handle, Failure> {
    read_with(namespace, name, key, &ReadOptions::default())
}

pub fn read_with(
    namespace: &str,
    name: &str,
    key: &str,
    options: &ReadOptions,
) -> Result<Handle, Failure> {
    let options = GetOptions {
        cluster: options.cluster.clone(),
        ..GetOptions::default()
    };
    let collection = Kind::of::<Secret>().collection(Some(namespace));
    let secret = kube::get(&collection, name, &options)?;
    let pointer = format!("/data/{key}");
    let Ok(encoded) = json_field(new_handle(secret), &pointer, &FieldOptions::default()) else {
        let secret = Key::new(Some(namespace), name);
        let message = format!("the Secret {secret} has no key {key}");
        return Err(Failure::new(reason::NOT_FOUND, message));
    };
    base64_decode(encoded)
}

pub fn from_bytes(bytes: &[u8]) -> Result<Handle, Failure> {
    Ok(new_handle(bytes))
}

pub fn length(handle: Handle) -> Result<u64, Failure> {
    Ok(value_of(handle)?.len() as u64)
}

pub fn json_field(
    handle: Handle,
    pointer: &str,
    options: &FieldOptions,
) -> Result<Handle, Failure> {
    let bytes = value_of(handle)?;
    let document = if options.yaml {
        serde_saphyr::from_slice(&bytes).map_err(|_| Failure::invalid("the value is not YAML"))?
    } else {
        serde_json::from_slice(&bytes).map_err(|_| Failure::invalid("the value is not JSON"))?
    };
    match options.find(&document, pointer) {
        Some(text) => Ok(new_handle(text)),
        None => Err(Failure::new(reason::NOT_FOUND, "no such field")),
    }
}

pub fn base64_decode(handle: Handle) -> Result<Handle, Failure> {
    let mut text = value_of(handle)?;
    text.retain(|byte| !byte.is_ascii_whitespace());
    match BASE64_STANDARD.decode(text) {
        Ok(bytes) => Ok(new_handle(bytes)),
        Err(_) => Err(Failure::invalid("the value is not base64")),
    }
}

pub fn reveal(handle: Handle) -> Result<Vec<u8>, Failure> {
    value_of(handle)
}
