//! Carries a hook's changes over to the object as it really is.
//!
//! A hook that reads an object into its own types and writes it out again loses the fields that
//! those lack, and gains their defaults. Neither is meant as a change, so it also sends the
//! *baseline*: what it would have written before it changed anything.

use serde_json::{Map, Value};

/// `original`, with what differs between `baseline` and `changed`.
pub fn merge(original: &Value, baseline: &Value, changed: &Value) -> Value {
    match (original, baseline, changed) {
        _ if baseline == changed => original.clone(),
        (Value::Object(original), _, Value::Object(changed)) => {
            let nothing = Map::new();
            merge_fields(original, baseline.as_object().unwrap_or(&nothing), changed).into()
        }
        (Value::Array(original), Value::Array(baseline), Value::Array(changed))
            if original.len() == baseline.len() =>
        {
            merge_items(original, baseline, changed).into()
        }
        _ => changed.clone(),
    }
}

fn merge_fields(
    original: &Map<String, Value>,
    baseline: &Map<String, Value>,
    changed: &Map<String, Value>,
) -> Map<String, Value> {
    let mut merged = original.clone();
    merged.retain(|name, _| changed.contains_key(name) || !baseline.contains_key(name));
    for (name, value) in changed {
        let before = baseline.get(name);
        if before != Some(value) {
            let stored = original.get(name).unwrap_or(&Value::Null);
            let value = merge(stored, before.unwrap_or(&Value::Null), value);
            merged.insert(name.clone(), value);
        }
    }
    merged
}

/// An item may have moved. It is known by being unchanged, else by its name, or if it has
/// none, by its place among the rest, if as many of those are left on both sides.
fn merge_items(original: &[Value], baseline: &[Value], changed: &[Value]) -> Vec<Value> {
    let mut pairing = Pairing {
        baseline,
        changed,
        unpaired: (0..baseline.len()).collect(),
        origins: vec![None; changed.len()],
    };
    pairing.pair(|old, new| old == new);
    pairing.pair(|old, new| new["name"].is_string() && old["name"] == new["name"]);
    let new_items = pairing.origins.iter().filter(|origin| origin.is_none());
    if new_items.count() == pairing.unpaired.len() {
        pairing.pair(|old, new| old["name"].is_null() && new["name"].is_null());
    }
    let merged = |(item, origin): (&Value, Option<usize>)| match origin {
        Some(place) => merge(&original[place], &baseline[place], item),
        None => item.clone(),
    };
    changed.iter().zip(pairing.origins).map(merged).collect()
}

struct Pairing<'a> {
    baseline: &'a [Value],
    changed: &'a [Value],
    /// Places in the baseline.
    unpaired: std::collections::VecDeque<usize>,
    /// For each changed item, its place in the baseline.
    origins: Vec<Option<usize>>,
}

impl Pairing<'_> {
    /// So that two long lists with nothing in common cost no more than linear time.
    const FARTHEST_MOVE: usize = 256;

    fn pair(&mut self, is_same: impl Fn(&Value, &Value) -> bool) {
        for (item, origin) in self.changed.iter().zip(&mut self.origins) {
            if origin.is_none() {
                let mut nearest = self.unpaired.iter().take(Self::FARTHEST_MOVE);
                let found = nearest.position(|place| is_same(&self.baseline[*place], item));
                *origin = found.and_then(|index| self.unpaired.remove(index));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn what_the_types_lack_stays_and_what_they_add_does_not_appear() {
        let original = json!({"spec": {"size": 1, "unknown": true, "old": 1}});
        let baseline = json!({"spec": {"size": 1, "old": 1, "paused": false}, "status": {}});
        let changed = json!({"spec": {"size": 2, "paused": false, "new": 1}, "status": {}});
        let expected = json!({"spec": {"size": 2, "unknown": true, "new": 1}});
        assert_eq!(merge(&original, &baseline, &changed), expected);
    }

    #[test]
    fn an_item_keeps_its_own_unknown_fields_wherever_it_moves() {
        let original = json!([{"name": "a", "unknown": 1}, {"name": "b", "unknown": 2}]);
        let baseline = json!([{"name": "a"}, {"name": "b"}]);
        let changed = json!([{"name": "sidecar"}, {"name": "b", "image": "x"}, {"name": "a"}]);
        let expected = json!([
            {"name": "sidecar"},
            {"name": "b", "image": "x", "unknown": 2},
            {"name": "a", "unknown": 1},
        ]);
        assert_eq!(merge(&original, &baseline, &changed), expected);
    }

    #[test]
    fn an_item_takes_nothing_from_the_one_that_it_replaces() {
        let original = json!([{"name": "a", "unknown": 1}]);
        let changed = json!([{"name": "b"}]);
        assert_eq!(merge(&original, &json!([{"name": "a"}]), &changed), changed);
    }

    #[test]
    fn an_item_with_no_name_is_known_by_its_place() {
        let original = json!([{"port": 1, "unknown": 1}, {"port": 2, "unknown": 2}]);
        let baseline = json!([{"port": 1}, {"port": 2}]);
        let changed = json!([{"port": 1}, {"port": 3}]);
        let expected = json!([{"port": 1, "unknown": 1}, {"port": 3, "unknown": 2}]);
        assert_eq!(merge(&original, &baseline, &changed), expected);
    }
}
