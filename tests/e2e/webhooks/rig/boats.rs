//! A kind for the doorman to convert.

use crate::support::*;
use http::Method;

pub const BOATS: Kind = Kind::new("example.com/v1", "Boat", "boats");
pub const BOATS_V2: Kind = in_v2(BOATS);
pub const BOATS_CRD: &str = "boats.example.com";

pub const fn in_v2(kind: Kind) -> Kind {
    Kind::new("example.com/v2", kind.name, kind.plural)
}

/// A CRD that stores v1. Each version has only its own field, so a write that is not converted
/// loses the value.
pub fn two_versions(kind: Kind) -> Value {
    let version = |name: &str, field: &str| {
        let spec = json!({"type": "object", "properties": {field: {"type": "integer"}}});
        let schema = json!({"type": "object", "properties": {"spec": spec}});
        json!({
            "name": name,
            "served": true,
            "storage": name == "v1",
            "schema": {"openAPIV3Schema": schema},
        })
    };
    let versions = [version("v1", "size"), version("v2", "length")];
    merge(
        kind.crd("Namespaced"),
        json!({"spec": {"versions": versions}}),
    )
}

/// Waits until a stored object has this length in v2.
pub async fn wait_until_converted(v2: &Api, name: &str, length: usize) {
    eventually(async || {
        let read = v2.attempt(Method::GET, &format!("/{name}"), None).await;
        ensure(read.body["spec"]["length"] == length, format!("{read:#?}"))
    })
    .await;
}
