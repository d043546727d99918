//! What a call sees of an object through a subresource, and what it may change.

use super::failures::{invalid, unknowable};
use super::kinds::Source;
use super::store::Target;
use super::values::{is_empty, items, only};
use oarlock_contract::kube::Subresource;
use oarlock_contract::{Failure, reason};
use serde_json::{Value, json};

/// All of the metadata that a write to a subresource has.
pub const IDENTITY: [&str; 4] = ["name", "namespace", "uid", "resourceVersion"];

pub fn check_served(target: &Target, subresource: Option<Subresource>) -> Result<(), Failure> {
    let kind = &target.kind;
    match subresource {
        Some(Subresource::Scale) if kind.source == Source::None => {
            unknowable!(
                "how {} scale, unless the test stores their CRD",
                kind.resource
            )
        }
        Some(special @ (Subresource::Resize | Subresource::Approval))
            if !kind.has(special.as_str()) =>
        {
            let what = format!("has no {special} subresource that a rule could allow");
            Err(target.failure(reason::DENIED, &what))
        }
        Some(subresource) if !kind.has(subresource.as_str()) => {
            let what = format!("has no {subresource} subresource");
            Err(target.failure(reason::UNKNOWN_KIND, &what))
        }
        _ => Ok(()),
    }
}

/// The new object, without the changes that the server ignores.
pub fn confine(
    target: &Target,
    subresource: Option<Subresource>,
    old: &Value,
    new: &Value,
) -> Result<Value, Failure> {
    let mut confined = old.clone();
    match subresource {
        Some(Subresource::Status) => confined["status"] = new["status"].clone(),
        Some(Subresource::Approval) => {
            confined["status"]["conditions"] = new["status"]["conditions"].clone();
        }
        Some(Subresource::Resize) => resize(&mut confined["spec"], &new["spec"])?,
        _ => {
            confined = new.clone();
            if !may_write_status(target, old, new) {
                confined["status"] = old["status"].clone();
            }
        }
    }
    Ok(confined)
}

/// The part of an applied body that its manager comes to own.
pub fn confine_applied(
    target: &Target,
    subresource: Option<Subresource>,
    old: &Value,
    body: &Value,
) -> Value {
    if let Some(Subresource::Status | Subresource::Approval) = subresource {
        return only(body, |key, _| key == "metadata" || key == "status");
    }
    let has_status = may_write_status(target, old, body);
    only(body, |key, _| has_status || key != "status")
}

/// Whether a write to the object itself sets its status.
fn may_write_status(target: &Target, old: &Value, new: &Value) -> bool {
    let kind = &target.kind;
    if kind.source == Source::None && !is_empty(&new["status"]) && new["status"] != old["status"] {
        let resource = &kind.resource;
        unknowable!(
            "whether {resource} have a status subresource, unless the test stores their CRD"
        );
    }
    !kind.has("status") || (kind.resource == "nodes" && old.is_null())
}

fn resize(spec: &mut Value, wanted: &Value) -> Result<(), Failure> {
    let names_in =
        |list: &Value| Vec::from_iter(items(list).iter().map(|each| each["name"].clone()));
    for list in ["containers", "initContainers"] {
        if names_in(&spec[list]) != names_in(&wanted[list]) {
            return Err(invalid("a resize cannot add, remove or reorder containers"));
        }
        for (position, resized) in items(&wanted[list]).iter().enumerate() {
            for field in ["resources", "resizePolicy"] {
                spec[list][position][field] = resized[field].clone();
            }
        }
    }
    Ok(())
}

pub fn scale_of(target: &Target, scaled: &Value) -> Value {
    let spec = match scaled["spec"]["replicas"].as_i64() {
        None if target.kind.source != Source::BuiltIn => {
            unknowable!("the scale of {}, which has no spec.replicas", target.key)
        }
        Some(0) => json!({}),
        replicas => json!({"replicas": replicas.unwrap_or(1)}),
    };
    let is_shown = |key: &str, _: &Value| IDENTITY.contains(&key) || key == "creationTimestamp";
    json!({
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "metadata": only(&scaled["metadata"], is_shown),
        "spec": spec,
        "status": {"replicas": scaled["status"]["replicas"].as_i64().unwrap_or(0)},
    })
}

pub fn patch_for_scale(scale: &Value) -> Result<Value, Failure> {
    let replicas = scale["spec"].get("replicas").map_or(Some(0), Value::as_u64);
    let replicas = replicas.ok_or_else(|| invalid("spec.replicas must be 0 or more"))?;
    let metadata = only(&scale["metadata"], |key, _| IDENTITY.contains(&key));
    Ok(json!({"metadata": metadata, "spec": {"replicas": replicas}}))
}
