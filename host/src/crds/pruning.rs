//! What the API server drops of an object, since a version's schema does not declare it.

use serde_json::Value;
use std::collections::BTreeSet;

/// A whole object keeps these, whatever its schema says.
const ALWAYS_KEPT: [&str; 3] = ["apiVersion", "kind", "metadata"];

/// The part of a schema that is about one value.
#[derive(Clone, Copy)]
struct Schema<'a> {
    keywords: &'a Value,
    is_whole_object: bool,
    /// A list passes this on to its items.
    keeps_unknown: bool,
}

/// It keeps all that a value holds.
const ANYTHING: Schema = Schema {
    keywords: &Value::Null,
    is_whole_object: false,
    keeps_unknown: true,
};

impl<'a> Schema<'a> {
    fn new(keywords: &'a Value) -> Self {
        Self {
            keywords,
            is_whole_object: keywords["x-kubernetes-embedded-resource"] == true,
            keeps_unknown: keywords["x-kubernetes-preserve-unknown-fields"] == true,
        }
    }

    fn root(keywords: &'a Value) -> Self {
        Self {
            is_whole_object: true,
            ..Self::new(keywords)
        }
    }

    /// Gives none for a field that is dropped.
    fn field(self, name: &str) -> Option<Self> {
        if self.is_whole_object && ALWAYS_KEPT.contains(&name) {
            return Some(ANYTHING);
        }
        let declared = self.keywords["properties"].get(name);
        let declared = declared.or(self.keywords.get("additionalProperties"));
        declared
            .map(Self::new)
            .or(self.keeps_unknown.then_some(ANYTHING))
    }

    fn item(self) -> Self {
        let mut item = Self::new(&self.keywords["items"]);
        item.keeps_unknown |= self.keeps_unknown;
        item
    }

    fn declared_names(self) -> impl Iterator<Item = &'a str> {
        let properties = self.keywords["properties"].as_object().into_iter();
        properties.flat_map(|all| all.keys().map(String::as_str))
    }

    /// Whether it is about a list, or a value that holds no others.
    fn has_no_fields(self) -> bool {
        (self.keywords["type"].as_str()).is_some_and(|name| name != "object")
            || self.keywords["x-kubernetes-int-or-string"] == true
    }
}

/// Leaves an object as the API server would.
pub fn prune(object: &mut Value, schema: &Value) {
    prune_within(object, Schema::root(schema));
}

fn prune_within(value: &mut Value, schema: Schema) {
    match value {
        Value::Object(fields) => fields.retain(|name, value| {
            let kept = schema.field(name);
            kept.map(|schema| prune_within(value, schema)).is_some()
        }),
        Value::Array(items) => {
            for item in items {
                prune_within(item, schema.item());
            }
        }
        _ => {}
    }
}

/// The path of a field that an object may have under `source`, and would lose under `target`.
pub fn first_dropped(source: &Value, target: &Value) -> Option<String> {
    dropped_within(Schema::root(source), Schema::root(target))
}

fn dropped_within(source: Schema, target: Schema) -> Option<String> {
    if target.keeps_unknown && target.keywords.is_null() {
        return None;
    }
    if source.keywords["items"].is_object() || target.keywords["items"].is_object() {
        let rest = dropped_within(source.item(), target.item())?;
        return Some(format!("[]{rest}"));
    }
    if source.has_no_fields() || target.has_no_fields() {
        return None;
    }
    let declared = source.declared_names().chain(target.declared_names());
    // No schema declares the last name, so it stands for all that are not declared.
    let mut names = BTreeSet::from_iter(declared).into_iter().chain(["*"]);
    names.find_map(|name| {
        let source = source.field(name)?;
        let rest = match target.field(name) {
            Some(target) => dropped_within(source, target)?,
            None => String::new(),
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
            "shallow": {"additionalProperties": true},
        }}));
        let mut object = json!({"kind": "Boat", "status": {}, "spec": {
            "kind": "skiff",
            "crew": [{"name": "ann", "rank": 1}],
            "flags": {"stern": {"colour": "red", "size": 2}},
            "free": {"any": {"thing": 1}},
            "shallow": {"any": {"thing": 1}},
        }});
        prune(&mut object, &schema);
        let expected = json!({"kind": "Boat", "spec": {
            "crew": [{"name": "ann"}],
            "flags": {"stern": {"colour": "red"}},
            "free": {"any": {"thing": 1}},
            "shallow": {"any": {}},
        }});
        assert_eq!(object, expected);
    }

    #[test]
    fn a_field_is_named_if_the_other_schema_would_drop_it() {
        let crew =
            |fields| with_spec(json!({"properties": {"crew": {"items": {"properties": fields}}}}));
        let plain = crew(json!({"name": {"type": "string"}}));
        let described = crew(json!({"name": {"description": "Of a rower.", "maxLength": 9}}));
        let ranked = crew(json!({"name": {"type": "string"}, "rank": {"type": "integer"}}));
        let free = with_spec(json!({"x-kubernetes-preserve-unknown-fields": true}));
        let partly_free = with_spec(json!({
            "x-kubernetes-preserve-unknown-fields": true,
            "properties": {"colour": {"type": "string"}, "engine": {"type": "object"}},
        }));
        for (source, target, expected) in [
            (&free, &partly_free, Some(".spec.engine.*")),
            (&plain, &described, None),
            (&plain, &ranked, None),
            (&ranked, &plain, Some(".spec.crew[].rank")),
            (&ranked, &free, None),
            (&free, &ranked, Some(".spec.crew[].*")),
        ] {
            assert_eq!(first_dropped(source, target).as_deref(), expected);
        }
    }
}
