//! What the API server drops of an object, since a version's schema does not declare it.

use serde_json::Value;

/// A whole object keeps these, whatever its schema says.
const ALWAYS_KEPT: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// What a schema makes of one field of an object.
enum Field<'a> {
    Declared(&'a Value),
    /// With all that it holds.
    Kept,
    Dropped,
}

fn field<'a>(schema: &'a Value, name: &str, is_root: bool) -> Field<'a> {
    let is_whole_object = is_root || schema["x-kubernetes-embedded-resource"] == true;
    if is_whole_object && ALWAYS_KEPT.contains(&name) {
        return Field::Kept;
    }
    match (&schema["properties"][name], &schema["additionalProperties"]) {
        (declared @ Value::Object(_), _) | (_, declared @ Value::Object(_)) => {
            Field::Declared(declared)
        }
        (_, Value::Bool(true)) => Field::Kept,
        _ if keeps_unknown(schema) => Field::Kept,
        _ => Field::Dropped,
    }
}

fn keeps_unknown(schema: &Value) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true
}

/// Leaves an object as the API server would.
pub fn prune(object: &mut Value, schema: &Value) {
    prune_within(object, schema, true);
}

fn prune_within(value: &mut Value, schema: &Value, is_root: bool) {
    match value {
        Value::Object(fields) => fields.retain(|name, value| match field(schema, name, is_root) {
            Field::Declared(declared) => {
                prune_within(value, declared, false);
                true
            }
            Field::Kept => true,
            Field::Dropped => false,
        }),
        Value::Array(items) if !keeps_unknown(schema) => {
            for item in items {
                prune_within(item, &schema["items"], false);
            }
        }
        _ => {}
    }
}

/// The path of a field that an object may have under `source`, and would lose under `target`.
pub fn first_dropped(source: &Value, target: &Value) -> Option<String> {
    dropped_within(source, target, true)
}

fn dropped_within(source: &Value, target: &Value, is_root: bool) -> Option<String> {
    if source["items"].is_object() && !keeps_unknown(target) {
        let rest = dropped_within(&source["items"], &target["items"], false)?;
        return Some(format!("[]{rest}"));
    }
    let declared = source["properties"].as_object().into_iter().flatten();
    // No schema declares this name, so it stands for all that are not declared.
    let mut names = declared.map(|(name, _)| name.as_str()).chain(["*"]);
    names.find_map(|name| {
        let rest = match (field(source, name, is_root), field(target, name, is_root)) {
            (Field::Declared(source), Field::Declared(target)) => {
                dropped_within(source, target, false)?
            }
            (Field::Declared(_) | Field::Kept, Field::Dropped) => String::new(),
            _ => return None,
        };
        Some(format!(".{name}{rest}"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn with_spec(spec: Value) -> Value {
        json!({"type": "object", "properties": {"spec": spec}})
    }

    #[test]
    fn only_what_no_part_of_the_schema_covers_is_pruned() {
        let schema = with_spec(json!({"properties": {
            "crew": {"items": {"properties": {"name": {}}}},
            "flags": {"additionalProperties": {"properties": {"colour": {}}}},
            "free": {"x-kubernetes-preserve-unknown-fields": true},
        }}));
        let mut object = json!({"kind": "Boat", "status": {}, "spec": {
            "kind": "skiff",
            "crew": [{"name": "ann", "rank": 1}],
            "flags": {"stern": {"colour": "red", "size": 2}},
            "free": {"any": {"thing": 1}},
        }});
        prune(&mut object, &schema);
        let expected = json!({"kind": "Boat", "spec": {
            "crew": [{"name": "ann"}],
            "flags": {"stern": {"colour": "red"}},
            "free": {"any": {"thing": 1}},
        }});
        assert_eq!(object, expected);
    }

    #[test]
    fn a_field_is_named_if_the_other_schema_would_drop_it() {
        let crew =
            |fields| with_spec(json!({"properties": {"crew": {"items": {"properties": fields}}}}));
        let plain = crew(json!({"name": {}}));
        let described = crew(json!({"name": {"description": "Of a rower.", "maxLength": 9}}));
        let ranked = crew(json!({"name": {}, "rank": {}}));
        let free = with_spec(json!({"x-kubernetes-preserve-unknown-fields": true}));
        for (source, target, expected) in [
            (&plain, &described, None),
            (&plain, &ranked, None),
            (&ranked, &plain, Some(".spec.crew[].rank")),
            (&ranked, &free, None),
            (&free, &ranked, Some(".spec.*")),
        ] {
            assert_eq!(first_dropped(source, target).as_deref(), expected);
        }
    }
}
