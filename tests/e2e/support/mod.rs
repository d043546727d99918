//! What the tests share. Objects, Plugin documents and log lines are all `serde_json::Value`.
//!
//! Tests share one API server, so each works in namespaces of its own and confines its Plugins to them.

mod api;
mod cluster;
mod control_plane;
pub mod crash;
pub mod etcd;
mod folder;
mod host;
pub mod https;
pub mod kind;
mod log;
pub mod pki;
pub mod probe;
pub mod proxy;
pub mod roles;
mod wait;

pub use api::Api;
pub use cluster::Cluster;
pub use folder::Folder;
pub use host::{Host, oarlock, printed_plugin, stdout_of};
pub use kind::Kind;
pub use log::{Line, Log, line};
pub use serde_json::{Value, json};
pub use wait::{eventually, patiently};

use sha2::{Digest, Sha256};
use std::path::{Path, PathBuf};

/// A file that `make build` or `make test` made, such as `plugins/pod-secret.wasm`.
pub fn dist(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .with_file_name("dist")
        .join(name);
    assert!(
        path.exists(),
        "{} is missing: run the tests with `make test`",
        path.display()
    );
    path
}

/// A Plugin document.
pub fn plugin(name: &str, module: impl AsRef<Path>, mut spec: Value) -> Value {
    spec["module"] = json!({"file": module.as_ref()});
    json!({"apiVersion": "oarlock.dev/v1alpha1", "kind": "Plugin", "metadata": {"name": name}, "spec": spec})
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
    status["conditions"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|it| it["type"] == kind)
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

/// The `ownerReferences` of an object with one owner.
pub fn owned_by(owner: &Value, controller: bool) -> Value {
    json!([{
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": name_of(owner),
        "uid": owner["metadata"]["uid"],
        "controller": controller,
    }])
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
