//! What the server does to an object before it stores it, whatever its schema.

use super::failures::invalid;
use super::kinds::{KindFacts, Source, plural_and_group};
use super::ownership::MANAGED_METADATA;
use super::values::{at, below, entries, is_empty, items, only, text, without_nulls};
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::Failure;
use oarlock_contract::names::{is_data_key, is_dns_subdomain, is_label_key, is_label_value};
use serde_json::Value;

const GROUPS_WITH_FREE_NAMES: [&str; 3] = [
    "rbac.authorization.k8s.io",
    "certificates.k8s.io",
    "networking.k8s.io",
];

type Check = fn(&str) -> bool;

/// The object as the server would give it back.
pub fn tidy(kind: &KindFacts, given: &Value) -> Value {
    let mut new = without_nulls(given);
    new["metadata"] = only(&new["metadata"], |key, value| {
        !MANAGED_METADATA.contains(&key) || !is_empty(value)
    });
    if kind.is_secret() {
        if text(&new["type"]).is_empty() {
            new["type"] = "Opaque".into();
        }
        for (key, value) in entries(&new["stringData"].take()) {
            let encoded = value.as_str().map(|text| BASE64_STANDARD.encode(text));
            new["data"][key] = encoded.map_or_else(|| value.clone(), Value::from);
        }
    }
    only(&new, |key, value| {
        !kind.holds_data() || key == "metadata" || !is_empty(value)
    })
}

pub fn generation_of(kind: &KindFacts, old: Option<&Value>, new: &Value) -> Option<i64> {
    if kind.source == Source::BuiltIn && kind.generation.is_empty() {
        return None;
    }
    let Some(old) = old else {
        return Some(1);
    };
    let mut places = kind.generation.clone();
    if kind.source != Source::BuiltIn {
        for (key, _) in entries(old).chain(entries(new)) {
            let is_ignored = ["apiVersion", "kind", "metadata"].contains(&key.as_str())
                || (key == "status" && kind.has("status"));
            if !is_ignored {
                places.push(below("", key));
            }
        }
    }
    let has_changed = places.iter().any(|place| at(old, place) != at(new, place));
    Some(old["metadata"]["generation"].as_i64().unwrap_or(1) + i64::from(has_changed))
}

/// It looks only at what changed, since a test may store an object that lacks what the test does
/// not need. `old` is null for a new object.
pub fn validate(kind: &KindFacts, old: &Value, new: &Value) -> Result<(), Failure> {
    let changed = |pointer: &str| at(old, pointer) != at(new, pointer);
    let check_map = |pointer: &str, is_key: Check, is_value: Check| {
        for (key, value) in entries(at(new, pointer)).filter(|_| changed(pointer)) {
            if !(is_key(key) && value.as_str().is_some_and(is_value)) {
                return Err(invalid(format!(
                    "{pointer} cannot have the key {key:?}, or not with this value"
                )));
            }
        }
        Ok(())
    };

    let metadata = &new["metadata"];
    let name = text(&metadata["name"]);
    let (_, group) = plural_and_group(&kind.resource);
    let has_free_name = !name.is_empty() && GROUPS_WITH_FREE_NAMES.contains(&group);
    if old.is_null() && !is_dns_subdomain(name) && !has_free_name {
        return Err(invalid(format!(
            "{name:?} is not a name for {}",
            kind.resource
        )));
    }
    check_map("/metadata/labels", is_label_key, is_label_value)?;
    check_map("/metadata/annotations", is_annotation_key, |_| true)?;
    if kind.is_secret() {
        check_map("/data", is_data_key, is_base64)?;
    } else if kind.holds_data() {
        check_map("/data", is_data_key, |_| true)?;
    }
    if changed("/metadata/ownerReferences") {
        validate_owners(items(&metadata["ownerReferences"]))?;
    }
    if old.is_null() {
        return Ok(());
    }

    let mut fixed = vec![
        "/metadata/name",
        "/metadata/namespace",
        "/metadata/uid",
        "/metadata/deletionTimestamp",
    ];
    if kind.is_secret() {
        fixed.push("/type");
    }
    if kind.holds_data() && old["immutable"] == true {
        fixed.extend(["/immutable", "/data", "/binaryData"]);
    }
    if let Some(pointer) = fixed.into_iter().find(|pointer| changed(pointer)) {
        return Err(invalid(format!("{pointer} cannot be changed")));
    }
    let is_added = |finalizer| !items(&old["metadata"]["finalizers"]).contains(finalizer);
    let is_terminating = !metadata["deletionTimestamp"].is_null();
    if is_terminating && items(&metadata["finalizers"]).iter().any(is_added) {
        return Err(invalid(
            "an object that is being deleted can get no new finalizer",
        ));
    }
    Ok(())
}

fn validate_owners(owners: &[Value]) -> Result<(), Failure> {
    let is_whole = |owner: &Value| {
        let fields = ["apiVersion", "kind", "name", "uid"];
        fields.iter().all(|field| !text(&owner[field]).is_empty())
    };
    if !owners.iter().all(is_whole) {
        return Err(invalid(
            "an owner reference needs an apiVersion, a kind, a name and a uid",
        ));
    }
    let controllers = owners.iter().filter(|owner| owner["controller"] == true);
    if controllers.count() > 1 {
        return Err(invalid("only one owner can be the controller"));
    }
    Ok(())
}

fn is_annotation_key(text: &str) -> bool {
    is_label_key(&text.to_lowercase())
}

fn is_base64(text: &str) -> bool {
    let joined = text.replace(['\r', '\n'], "");
    BASE64_STANDARD.decode(joined).is_ok()
}
