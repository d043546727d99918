//! Server-side apply, and which manager owns which field.

use super::failures::{invalid, unknowable};
use super::kinds::{KindFacts, Merging, Source};
use super::values::{above, below, items, steps_of};
use oarlock_contract::kube::Subresource;
use oarlock_contract::{Failure, reason};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub const MANAGED_METADATA: [&str; 4] = ["labels", "annotations", "finalizers", "ownerReferences"];

/// The paths of each manager.
pub type Owners = BTreeMap<String, Paths>;
type Paths = BTreeSet<String>;
/// Each place in an object, with its value. A map or a list whose parts have places of their own
/// counts as empty.
type Fields = BTreeMap<String, Value>;
/// The fields of a map, or the items of a list by their keys.
type Parts = Vec<(String, Value)>;

/// The server keeps one name's applies apart from its other writes, and from those to each
/// subresource.
pub fn manager_of(name: &str, applies: bool, subresource: Option<Subresource>) -> String {
    let doing = if applies { "applying" } else { "writing" };
    match subresource {
        Some(subresource) => format!("{name} ({doing} {subresource})"),
        None => format!("{name} ({doing} the object)"),
    }
}

pub fn apply(
    kind: &KindFacts,
    old: &Value,
    owners: &mut Owners,
    manager: &str,
    body: &Value,
    force: bool,
) -> Result<Value, Failure> {
    let merged = merge(kind, old, body, "")?;
    let before = fields_of(kind, old, "");
    let after = fields_of(kind, &merged, "");
    let changed = changed_in(&before, &after);
    let mut applied = claimed(&fields_of(kind, body, ""));
    applied.retain(|path| after.contains_key(path));
    let dropped = &owners.remove(manager).unwrap_or_default() - &applied;
    let touched = &changed | &dropped;
    for (other, paths) in owners.iter() {
        for path in paths.intersection(&touched) {
            if is_unknown_list(kind, path, &before) {
                let resource = &kind.resource;
                unknowable!("how the list {path} of {resource} merges between two managers");
            }
            if changed.contains(path) && !force {
                let message = format!("{path} is managed by {other}");
                return Err(Failure::new(reason::CONFLICT, message));
            }
        }
    }

    disown(owners, |path| changed.contains(path));
    owners.insert(manager.into(), applied);
    let kept: Paths = owners.values().flatten().cloned().collect();
    let pruned = prune(kind, &merged, "", &(&dropped - &kept), &kept);
    let left = fields_of(kind, &pruned, "");
    disown(owners, |path| {
        after.contains_key(path) && !left.contains_key(path)
    });
    Ok(pruned)
}

/// Any other write takes the fields that it changes.
pub fn update(kind: &KindFacts, old: &Value, owners: &mut Owners, manager: &str, new: &Value) {
    let after = fields_of(kind, new, "");
    let mut changed = changed_in(&fields_of(kind, old, ""), &after);
    // Others may still own items of an unknown list.
    disown(owners, |path| {
        changed.contains(path) && !is_unknown_list(kind, path, &after)
    });
    changed.retain(|path| after.contains_key(path));
    if !changed.is_empty() {
        owners.entry(manager.into()).or_default().extend(changed);
    }
}

/// An apply owns values and the items of lists, but not the fields that only lead to them.
fn claimed(fields: &Fields) -> Paths {
    let parents: BTreeSet<&str> = fields.keys().map(|path| above(path)).collect();
    let is_item = |path: &str| fields.get(above(path)).is_some_and(Value::is_array);
    let is_claimed = |path: &&String| !parents.contains(path.as_str()) || is_item(path);
    fields.keys().filter(is_claimed).cloned().collect()
}

fn disown(owners: &mut Owners, is_lost: impl Fn(&str) -> bool) {
    owners.retain(|_, paths| {
        paths.retain(|path| !is_lost(path));
        !paths.is_empty()
    });
}

fn is_unknown_list(kind: &KindFacts, path: &str, fields: &Fields) -> bool {
    fields.get(path).is_some_and(Value::is_array) && kind.merging(path, true) == Merging::Unknown
}

fn changed_in(before: &Fields, after: &Fields) -> Paths {
    let paths = before.keys().chain(after.keys());
    let differs = |path: &&String| before.get(*path) != after.get(*path);
    paths.filter(differs).cloned().collect()
}

/// `None` for a value that is owned as a whole.
fn parts_of(kind: &KindFacts, value: &Value, path: &str) -> Option<Parts> {
    match (value, kind.merging(path, value.is_array())) {
        (Value::Object(fields), Merging::Fields) => Some(fields.clone().into_iter().collect()),
        (Value::Array(items), Merging::Keys(keys)) => {
            let part = |item: &Value| {
                let identity: Value = keys.iter().map(|key| item[key].clone()).collect();
                let step = if keys.is_empty() { item } else { &identity };
                (step.to_string(), item.clone())
            };
            Some(items.iter().map(part).collect())
        }
        _ => None,
    }
}

fn find<'a>(parts: &'a Parts, step: &str) -> Option<&'a Value> {
    let found = parts.iter().find(|(other, _)| other == step);
    found.map(|(_, part)| part)
}

fn rebuild(like: &Value, parts: Parts) -> Value {
    match like {
        Value::Array(_) => parts.into_iter().map(|(_, item)| item).collect(),
        _ => parts.into_iter().collect(),
    }
}

fn fields_of(kind: &KindFacts, value: &Value, path: &str) -> Fields {
    let parts = parts_of(kind, value, path);
    let mut fields = Fields::new();
    if is_managed(path) {
        let own = match parts {
            Some(_) => rebuild(value, Parts::new()),
            None => value.clone(),
        };
        fields.insert(path.into(), own);
    }
    for (step, part) in parts.unwrap_or_default() {
        fields.extend(fields_of(kind, &part, &below(path, &step)));
    }
    fields
}

fn is_managed(path: &str) -> bool {
    match steps_of(path).as_slice() {
        [] => false,
        [top, name, ..] if top == "metadata" => MANAGED_METADATA.contains(&name.as_str()),
        [top, ..] => !["apiVersion", "kind", "metadata"].contains(&top.as_str()),
    }
}

fn merge(kind: &KindFacts, old: &Value, applied: &Value, path: &str) -> Result<Value, Failure> {
    let old_parts = parts_of(kind, old, path);
    let Some(applied_parts) = parts_of(kind, applied, path) else {
        let keeps_old = applied.is_null() && old_parts.is_some();
        return Ok(if keeps_old { old } else { applied }.clone());
    };
    let steps = BTreeSet::from_iter(applied_parts.iter().map(|(step, _)| step));
    if steps.len() < items(applied).len() {
        return Err(invalid(format!(
            "the list {path} has two items with one key"
        )));
    }
    let old_parts = old_parts.unwrap_or_default();
    let mut merged = Parts::new();
    for step in order_of(&old_parts, &applied_parts) {
        let part = match (find(&old_parts, step), find(&applied_parts, step)) {
            (None, None | Some(Value::Null)) => continue,
            (Some(old), None) => old.clone(),
            (old, Some(new)) => merge(kind, old.unwrap_or(&Value::Null), new, &below(path, step))?,
        };
        merged.push((step.clone(), part));
    }
    Ok(rebuild(applied, merged))
}

/// The applied items in their own order, with the others left where they were.
fn order_of<'a>(old: &'a Parts, applied: &'a Parts) -> Vec<&'a String> {
    let mut pending = Vec::from_iter(applied.iter().map(|(step, _)| step));
    let mut order = Vec::new();
    for (step, _) in old {
        match pending.iter().position(|each| find(old, each).is_some()) {
            Some(shared) if pending[shared] == step => order.extend(pending.drain(..=shared)),
            _ if find(applied, step).is_none() => order.push(step),
            _ => {}
        }
    }
    order.extend(pending);
    order
}

fn reaches(paths: &Paths, place: &str) -> bool {
    let within = format!("{place}/");
    paths.contains(place) || paths.iter().any(|path| path.starts_with(&within))
}

/// A dropped item goes with all that is in it. A field goes with the last thing in it that had an
/// owner.
fn prune(kind: &KindFacts, value: &Value, path: &str, dropped: &Paths, kept: &Paths) -> Value {
    let Some(parts) = parts_of(kind, value, path) else {
        return value.clone();
    };
    let mut remaining = Parts::new();
    for (step, part) in &parts {
        let place = below(path, step);
        let goes = match value {
            Value::Array(_) => dropped.contains(&place),
            _ => is_managed(&place) && reaches(dropped, &place) && !reaches(kept, &place),
        };
        if !goes {
            remaining.push((step.clone(), prune(kind, part, &place, dropped, kept)));
        }
    }
    let is_emptied = remaining.is_empty() && !parts.is_empty();
    if is_emptied && kind.source != Source::BuiltIn && !path.starts_with("/metadata") {
        let resource = &kind.resource;
        unknowable!("whether the schema of {resource} lets an apply leave {path} empty");
    }
    rebuild(value, remaining)
}
