//! Carries the changes to a Rust value over to the object that it was read from, so that an update
//! or a mutating hook keeps the fields that the type does not declare.

use crate::json::decode;
use crate::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// Fields that tell the items of a Kubernetes list apart. The first that an item has counts.
const ITEM_KEYS: [&str; 4] = ["uid", "mountPath", "name", "type"];

/// What goes with a field that the type no longer writes.
#[derive(Clone, Copy, PartialEq)]
enum Removal {
    /// What the type declares of it. A struct may be left out merely for being empty.
    Declared,
    Whole,
}

/// The stored object, with the changes that lead from `before` to `after`. Both are what a `T`
/// serializes to.
pub(crate) fn carry_over<T: Serialize + DeserializeOwned>(
    stored: &Value,
    before: &Value,
    after: &Value,
) -> Result<Value> {
    let gentle = merge(stored, before, after, Removal::Declared, "")?;
    let read_back = decode::<T>(&gentle.to_string()).map(serde_json::to_value);
    if matches!(read_back, Ok(Ok(read_back)) if read_back == *after) {
        return Ok(gentle);
    }
    merge(stored, before, after, Removal::Whole, "")
}

fn merge(
    stored: &Value,
    before: &Value,
    after: &Value,
    removal: Removal,
    path: &str,
) -> Result<Value> {
    match (stored, before, after) {
        _ if before == after => Ok(stored.clone()),
        (Value::Object(stored), Value::Object(before), Value::Object(after)) => {
            merge_fields(stored, before, after, removal, path).map(Value::Object)
        }
        (Value::Array(items), Value::Array(before_items), Value::Array(after))
            if has_undeclared(stored, before) =>
        {
            merge_items(items, before_items, after, removal, path).map(Value::Array)
        }
        _ => Ok(after.clone()),
    }
}

fn merge_fields(
    stored: &Map<String, Value>,
    before: &Map<String, Value>,
    after: &Map<String, Value>,
    removal: Removal,
    path: &str,
) -> Result<Map<String, Value>> {
    let mut merged = stored.clone();
    let nothing = Value::Object(Map::new());
    let added = after.keys().filter(|name| !before.contains_key(*name));
    for name in before.keys().chain(added) {
        let [kept, old, new] = [stored, before, after].map(|fields| {
            let field = fields.get(name);
            field.unwrap_or(&Value::Null)
        });
        if old == new {
            continue;
        }
        let keeps_rest = removal == Removal::Declared && old.is_object();
        let (old, new) = match (old, new) {
            (_, Value::Null) if keeps_rest && has_undeclared(kept, old) => (old, &nothing),
            (_, Value::Null) => {
                merged.remove(name);
                continue;
            }
            // The type wrote nothing for it, though it may be stored.
            (Value::Null, _) if kept.is_object() => (&nothing, new),
            _ => (old, new),
        };
        let field = merge(kept, old, new, removal, &format!("{path}/{name}"))?;
        merged.insert(name.clone(), field);
    }
    Ok(merged)
}

fn merge_items(
    stored: &[Value],
    before: &[Value],
    after: &[Value],
    removal: Removal,
    path: &str,
) -> Result<Vec<Value>> {
    let Some(origins) = origins(stored, before, after) else {
        return Err(Error::permanent(format!(
            "cannot change {path}: its items have fields that the type does not declare, and \
             nothing tells which item became which. Declare their `name` or all their fields, or \
             work on plain JSON"
        )));
    };
    let merge_item = |(item, origin): (&Value, Option<usize>)| match origin {
        Some(place) => {
            let path = format!("{path}/{place}");
            merge(&stored[place], &before[place], item, removal, &path)
        }
        None => Ok(item.clone()),
    };
    after.iter().zip(origins).map(merge_item).collect()
}

/// The place that each item of `after` had before, or none for a new one. Gives nothing at all if a
/// wrong guess could lose fields, or move them to another item.
fn origins(stored: &[Value], before: &[Value], after: &[Value]) -> Option<Vec<Option<usize>>> {
    let is_same_item = |(stored, read): (&Value, &Value)| {
        key_of(read).is_none_or(|(field, key)| stored.get(field).is_none_or(|other| other == key))
    };
    if stored.len() != before.len() || !stored.iter().zip(before).all(is_same_item) {
        return None;
    }

    let is_in_place = |old: usize, new: usize| old == new && before[old] == after[new];
    let is_equal = |old: usize, new: usize| before[old] == after[new];
    let has_same_key = |old: usize, new: usize| {
        let key = key_of(&after[new]);
        let namesakes = before.iter().filter(|item| key_of(item) == key);
        key.is_some() && key_of(&before[old]) == key && namesakes.count() == 1
    };
    let tests: [&dyn Fn(usize, usize) -> bool; 3] = [&is_in_place, &is_equal, &has_same_key];
    let mut origins = vec![None; after.len()];
    let mut unmatched = Vec::from_iter(0..before.len());
    for matches in tests {
        for (new, origin) in origins.iter_mut().enumerate() {
            if origin.is_none() {
                let position = unmatched.iter().position(|old| matches(*old, new));
                *origin = position.map(|position| unmatched.remove(position));
            }
        }
    }

    let has_new_item = origins.contains(&None);
    let is_in_doubt = |old: &usize| {
        let is_twin = |kept: &usize| before[*kept] == before[*old] && stored[*kept] != stored[*old];
        let may_be_edited = has_new_item && has_undeclared(&stored[*old], &before[*old]);
        may_be_edited || origins.iter().flatten().any(is_twin)
    };
    let has_doubt = unmatched.iter().any(is_in_doubt);
    (!has_doubt).then_some(origins)
}

fn key_of(item: &Value) -> Option<(&'static str, &Value)> {
    ITEM_KEYS.into_iter().find_map(|field| {
        let key = item.get(field).filter(|key| !key.is_null())?;
        Some((field, key))
    })
}

/// Whether a stored value has a field that its type left out.
fn has_undeclared(stored: &Value, read: &Value) -> bool {
    match (stored, read) {
        (Value::Object(stored), Value::Object(read)) => stored.iter().any(|(name, field)| {
            read.get(name)
                .is_none_or(|read| has_undeclared(field, read))
        }),
        (Value::Array(stored), Value::Array(read)) => {
            let mut pairs = stored.iter().zip(read);
            let dropped = stored.get(read.len()..).unwrap_or_default();
            dropped.iter().any(Value::is_object)
                || pairs.any(|(stored, read)| has_undeclared(stored, read))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::Deserialize;
    use serde_json::json;

    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Spec {
        replicas: u32,
        containers: Vec<Container>,
        tolerations: Vec<Toleration>,
        #[serde(skip_serializing_if = "Strategy::is_default")]
        strategy: Strategy,
        affinity: Option<Strategy>,
    }

    #[derive(Serialize, Deserialize)]
    struct Container {
        name: String,
        image: String,
    }

    #[derive(Serialize, Deserialize)]
    struct Toleration {
        effect: String,
    }

    #[derive(Default, Serialize, Deserialize)]
    #[serde(default)]
    struct Strategy {
        paused: bool,
    }

    impl Strategy {
        fn is_default(&self) -> bool {
            !self.paused
        }
    }

    fn edited(stored: Value, change: impl FnOnce(&mut Spec)) -> Result<Value> {
        let mut spec: Spec = serde_json::from_value(stored.clone()).unwrap();
        let before = json!(spec);
        change(&mut spec);
        carry_over::<Spec>(&stored, &before, &json!(spec))
    }

    #[test]
    fn undeclared_fields_stay_and_the_defaults_of_the_type_are_not_written() {
        let result = edited(json!({"other": {"a": 1}}), |spec| spec.replicas = 2);
        assert_eq!(result.unwrap(), json!({"other": {"a": 1}, "replicas": 2}));
    }

    #[test]
    fn items_keep_their_own_fields_when_they_move_and_change() {
        let container = |name, image, port| json!({"name": name, "image": image, "port": port});
        let containers = [("a", 1), ("b", 2), ("c", 3)].map(|(n, port)| container(n, "old", port));
        let result = edited(json!({"containers": containers}), |spec| {
            spec.containers.reverse();
            spec.containers.remove(1);
            spec.containers[0].image = "new".into();
        });
        let expected = [container("c", "new", 3), container("a", "old", 1)];
        assert_eq!(result.unwrap(), json!({"containers": expected}));
    }

    #[test]
    fn items_that_cannot_be_told_apart_are_refused() {
        let stored =
            json!({"tolerations": [{"effect": "x", "key": "a"}, {"effect": "x", "key": "b"}]});
        let changes: [fn(&mut Spec); 2] = [
            |spec| spec.tolerations[0].effect = "y".into(),
            |spec| drop(spec.tolerations.remove(0)),
        ];
        for change in changes {
            let error = edited(stored.clone(), change).unwrap_err();
            assert!(error.to_string().contains("/tolerations"), "{error}");
        }

        let added = Toleration { effect: "y".into() };
        let result = edited(stored.clone(), |spec| spec.tolerations.push(added)).unwrap();
        assert_eq!(result["tolerations"][1], stored["tolerations"][1]);
        assert_eq!(result["tolerations"][2], json!({"effect": "y"}));
    }

    #[test]
    fn a_struct_goes_as_a_whole_only_if_the_type_tells_that_from_an_empty_one() {
        let part = json!({"paused": true, "other": 1});
        let stored = json!({"strategy": part, "affinity": part});
        let emptied = edited(stored.clone(), |spec| spec.strategy.paused = false).unwrap();
        assert_eq!(emptied, json!({"strategy": {"other": 1}, "affinity": part}));
        let refilled = edited(emptied, |spec| spec.strategy.paused = true).unwrap();
        assert_eq!(refilled, stored);
        let removed = edited(stored, |spec| spec.affinity = None).unwrap();
        assert_eq!(removed, json!({"strategy": part}));
    }

    #[test]
    fn an_empty_object_is_written_as_one() {
        let after = json!({"selector": {}, "spec": {"securityContext": {}}});
        let before = json!({"spec": {}});
        assert_eq!(
            carry_over::<Value>(&before, &before, &after).unwrap(),
            after
        );
    }
}
