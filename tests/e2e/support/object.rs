//! Builds objects and takes them apart.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// A file of JSON or YAML.
pub fn read_yaml(path: &Path) -> Value {
    let text =
        std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    serde_saphyr::from_str(&text).unwrap()
}

/// Every document of a file.
pub fn read_documents(path: &Path) -> Vec<Value> {
    serde_saphyr::from_multiple(&std::fs::read_to_string(path).unwrap()).unwrap()
}

/// A path in the folder of upstream CRDs and samples.
pub fn upstream_path(file: &str) -> PathBuf {
    let folder = std::env::var_os("OARLOCK_UPSTREAM")
        .expect("set OARLOCK_UPSTREAM to the folder of upstream files");
    Path::new(&folder).join(file)
}

/// A Plugin document.
pub fn plugin(name: &str, module: impl AsRef<Path>, mut spec: Value) -> Value {
    spec["module"] = json!({"file": module.as_ref()});
    json!({
        "apiVersion": "oarlock.dev/v1alpha1",
        "kind": "Plugin",
        "metadata": {"name": name},
        "spec": spec,
    })
}

/// The string in a value.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not a string"))
}

/// An object's `metadata.name`.
#[track_caller]
pub fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// The names of the objects in a list.
#[track_caller]
pub fn names(list: &Value) -> Vec<&str> {
    list.as_array()
        .unwrap_or_else(|| panic!("{list} is not a list"))
        .iter()
        .map(name_of)
        .collect()
}

/// A status's condition of one type, or null.
pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    let Some(conditions) = status["conditions"].as_array() else {
        return &Value::Null;
    };
    conditions
        .iter()
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

/// Lays one value over another: objects merge, and all else replaces.
pub fn merge(base: Value, over: Value) -> Value {
    match (base, over) {
        (Value::Object(mut base), Value::Object(over)) => {
            for (key, value) in over {
                let slot = base.entry(key).or_insert(Value::Null);
                *slot = merge(slot.take(), value);
            }
            Value::Object(base)
        }
        (_, over) => over,
    }
}

/// An object with one label.
pub fn labelled(key: &str, value: &str) -> Value {
    json!({"metadata": {"labels": {key: value}}})
}

/// A ConfigMap with one entry.
pub fn data(key: &str, value: &str) -> Value {
    json!({"data": {key: value}})
}

/// For a pod that never runs.
pub fn pod_spec() -> Value {
    json!({"containers": [{"name": "main", "image": "main"}]})
}

/// In hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The `ownerReferences` of an object whose one owner is its controller.
pub fn controlled_by(owner: &Value) -> Value {
    let mut references = owned_by(owner);
    references[0]["controller"] = json!(true);
    references
}

/// The `ownerReferences` of an object whose one owner is not its controller.
pub fn owned_by(owner: &Value) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name_of(owner),
        "uid": owner["metadata"]["uid"],
        "controller": false,
    }])
}

/// Every part is in the text.
#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
