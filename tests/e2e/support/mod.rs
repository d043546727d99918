//! What the tests share. Objects, Plugin documents and log lines are all `serde_json::Value`.
//!
//! Tests share one API server, so each works in namespaces of its own and confines its Plugins to them.

mod api;
mod cluster;
mod control_plane;
mod folder;
mod host;
pub mod kind;
mod log;
mod wait;

pub use api::Api;
pub use cluster::Cluster;
pub use folder::Folder;
pub use host::{Host, oarlock};
pub use kind::Kind;
pub use log::{Line, Log, line};
pub use serde_json::{Value, json};
pub use wait::eventually;

use std::path::{Path, PathBuf};

/// A file that `make build` or `make test` made, such as `plugins/pod-secret.wasm`.
pub fn dist(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("dist").join(name);
    assert!(path.exists(), "{} is missing: run the tests with `make test`", path.display());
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
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// An object's `metadata.name`.
#[track_caller]
pub fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}
