//! Merge patches, strategic merge patches and JSON Patches.

use super::failures::{invalid, unknowable};
use super::kinds::{KindFacts, Merging, Source};
use super::values::{above, at, below, is_empty, items, text};
use oarlock_contract::Failure;
use serde_json::Value;

pub fn merge(target: &Value, patch: &Value) -> Value {
    let mut merged = target.clone();
    json_patch::merge(&mut merged, patch);
    merged
}

pub fn strategic(kind: &KindFacts, target: &Value, patch: &Value) -> Result<Value, Failure> {
    if kind.source != Source::BuiltIn {
        return Err(invalid(format!(
            "{} are not built in, so they take no strategic merge patch",
            kind.resource
        )));
    }
    Ok(strategic_at(kind, target, patch, ""))
}

fn strategic_at(kind: &KindFacts, target: &Value, patch: &Value, path: &str) -> Value {
    match patch {
        Value::Array(patch) if !is_empty(target) && kind.merging(path, true) != Merging::Atomic => {
            strategic_list(kind, items(target), patch, path)
        }
        Value::Object(patch) => {
            let mut merged = target.as_object().cloned().unwrap_or_default();
            for (key, value) in patch {
                if key.starts_with('$') {
                    unknowable!("what {key} does in a strategic merge");
                }
                let inner = strategic_at(kind, &target[key], value, &below(path, key));
                merged.insert(key.clone(), inner);
            }
            merged.into()
        }
        other => other.clone(),
    }
}

/// It can change one item that has a name, such as a container.
fn strategic_list(kind: &KindFacts, target: &[Value], patch: &[Value], path: &str) -> Value {
    let is_by_name = kind.merging(path, true) == Merging::Keys(vec!["name".into()]);
    let position = match patch {
        [one] if is_by_name => target.iter().position(|item| item["name"] == one["name"]),
        _ => None,
    };
    let Some(position) = position else {
        unknowable!("the strategic merge of the list {path}");
    };
    let mut merged = target.to_vec();
    let path = format!("{path}/{position}");
    merged[position] = strategic_at(kind, &target[position], &patch[0], &path);
    merged.into()
}

pub fn json_patch(kind: &KindFacts, target: &Value, operations: &Value) -> Result<Value, Failure> {
    let mut patched = target.clone();
    for operation in items(operations) {
        let Some(strict) = by_the_rfc(&patched, operation) else {
            continue;
        };
        let parsed = serde_json::from_value(strict).map_err(invalid)?;
        if json_patch::patch(&mut patched, &[parsed]).is_ok() {
            continue;
        }
        let path = text(&operation["path"]);
        if operation["op"] == "test" && !at(&patched, path).is_null() {
            return Err(invalid(format!("the JSON Patch's test of {path} failed")));
        }
        let source = operation["from"].as_str();
        let source = source.filter(|source| at(&patched, source).is_null());
        let missing = source.unwrap_or(path);
        if kind.has_defaults && !missing.starts_with("/metadata/") {
            unknowable!("whether the server puts a default at {missing}");
        }
        return Err(invalid(format!(
            "the JSON Patch finds nothing at {missing}"
        )));
    }
    Ok(patched)
}

/// The API server lets `replace` add a field, counts a negative position from the end, and passes a
/// test for null where there is nothing.
fn by_the_rfc(document: &Value, operation: &Value) -> Option<Value> {
    let path = text(&operation["path"]);
    let parent = at(document, above(path));
    let mut strict = operation.clone();
    let is_null = operation["value"].is_null() && at(document, path).is_null();
    match text(&operation["op"]) {
        "test" if is_null && !parent.is_null() => return None,
        "replace" if parent.is_object() => strict["op"] = "add".into(),
        _ => {}
    }
    let inserts = ["add", "move", "copy"].contains(&text(&operation["op"]));
    if let Value::Array(items) = parent
        && let Some(Ok(back)) = path.rsplit_once("/-").map(|(_, back)| back.parse())
        && let Some(position) = (items.len() + usize::from(inserts)).checked_sub(back)
    {
        strict["path"] = format!("{}/{position}", above(path)).into();
    }
    Some(strict)
}
