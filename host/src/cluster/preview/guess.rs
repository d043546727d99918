//! The result of a write that the API server cannot try, because it follows one that was not sent.

use super::address::Address;
use crate::cluster::error::Error;
use crate::cluster::request::Request;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};

/// Applies and strategic patches are taken for merge patches.
pub fn outcome(
    request: &Request,
    address: &Address,
    subresource: Option<&str>,
    current: Option<Value>,
    body: Value,
) -> Result<Option<Value>, Error> {
    let creates = (request.method == Method::POST || request.is_apply()) && subresource.is_none();
    let mut object = match current {
        None if creates => body,
        None => return Err(address.not_found()),
        Some(object) if request.is_eviction() => return Ok(deleted(object)),
        Some(_) if request.method == Method::POST => {
            return Err(Error::already_exists(format!("{address} exists")));
        }
        Some(object) if request.method == Method::DELETE => return Ok(deleted(object)),
        Some(object) if request.method == Method::PUT => through(subresource, body, object),
        Some(object) => through(subresource, patched(object.clone(), body)?, object),
    };
    if address.is_secret()
        && let Some(Value::Object(texts)) = object
            .as_object_mut()
            .and_then(|secret| secret.remove("stringData"))
    {
        let encode = |(key, text): (String, Value)| {
            (key, text.as_str().map(|text| BASE64_STANDARD.encode(text)))
        };
        json_patch::merge(
            &mut object,
            &json!({"data": Value::from_iter(texts.into_iter().map(encode))}),
        );
    }
    Ok(Some(object))
}

fn patched(mut object: Value, patch: Value) -> Result<Value, Error> {
    if !patch.is_array() {
        json_patch::merge(&mut object, &patch);
        return Ok(object);
    }
    // The library's text may quote a Secret.
    let invalid = || Error::invalid("the JSON Patch does not apply");
    let operations: json_patch::Patch = serde_json::from_value(patch).map_err(|_| invalid())?;
    json_patch::patch(&mut object, &operations).map_err(|_| invalid())?;
    Ok(object)
}

/// Of what was written, a subresource takes only its own part.
pub fn through(subresource: Option<&str>, written: Value, mut object: Value) -> Value {
    match subresource {
        None => return written,
        Some("scale") => json_patch::merge(
            &mut object,
            &json!({"spec": {"replicas": replicas(&written)}}),
        ),
        Some("resize") => take_resources(&written, &mut object),
        Some(_) => {
            if let Value::Object(fields) = &mut object {
                fields.insert("status".into(), written["status"].clone());
            }
        }
    }
    object
}

/// Gives each container of a pod the resources of its namesake in what was written.
fn take_resources(written: &Value, pod: &mut Value) {
    for list in ["/spec/containers", "/spec/initContainers"] {
        let resized = written.pointer(list).and_then(Value::as_array);
        let containers = pod.pointer_mut(list).and_then(Value::as_array_mut);
        for container in containers.into_iter().flatten() {
            let mut namesakes = resized.into_iter().flatten();
            if let Some(new) = namesakes.find(|new| new["name"] == container["name"]) {
                json_patch::merge(container, &json!({"resources": new["resources"]}));
            }
        }
    }
}

/// A Scale leaves out a count of 0.
fn replicas(object: &Value) -> u64 {
    object["spec"]["replicas"].as_u64().unwrap_or(0)
}

pub fn scale_of(object: &Value) -> Value {
    json!({
        "metadata": object["metadata"],
        "spec": {"replicas": replicas(object)},
        "status": {"replicas": 0},
    })
}

/// An object with finalizers stays until they are removed.
pub fn deleted(mut object: Value) -> Option<Value> {
    if object["metadata"]["deletionTimestamp"].is_null() {
        let now = format!("{:.0}", jiff::Timestamp::now());
        json_patch::merge(
            &mut object,
            &json!({"metadata": {"deletionTimestamp": now}}),
        );
    }
    unless_final(object)
}

/// The object, unless nothing delays its deletion any more.
pub fn unless_final(object: Value) -> Option<Value> {
    let metadata = &object["metadata"];
    let is_being_deleted = !metadata["deletionTimestamp"].is_null();
    let has_finalizers = metadata["finalizers"][0].is_string();
    if is_being_deleted && !has_finalizers {
        return None;
    }
    Some(object)
}

/// Adds what storing would, and what later writes are pinned to.
pub fn as_stored(mut object: Value, serial: usize) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        let prefix = metadata
            .get("generateName")
            .and_then(Value::as_str)
            .unwrap_or_default();
        let name = format!("{prefix}{serial:05}");
        for (field, value) in [
            ("name", name),
            ("uid", format!("unsent-{serial}")),
            ("resourceVersion", "1".into()),
        ] {
            metadata.entry(field).or_insert(value.into());
        }
    }
    object
}
