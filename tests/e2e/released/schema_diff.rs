//! Finds what a released schema accepted or promised, and its successor does not.
//!
//! It reads both JSON Schema and the schemas of CRDs. A keyword that it does not know counts as a
//! constraint, which may be removed, but neither added nor changed.

use crate::support::{Value, json, merge, text};
use std::slice;

/// Keywords that accept or refuse nothing.
const ANNOTATIONS: &[&str] = &["$defs", "$schema", "default", "description", "title"];
/// Keywords that list what is accepted.
const CHOICES: &[&str] = &["type", "format", "const", "enum"];
const LOWER_BOUNDS: &[&str] = &["minimum", "minItems", "minLength", "minProperties"];
const UPPER_BOUNDS: &[&str] = &["maximum", "maxItems", "maxLength", "maxProperties"];
/// Keywords that accept more when they are true.
const ALLOWANCES: &[&str] = &["nullable", "x-kubernetes-int-or-string", PRESERVE_UNKNOWN];
/// Keywords that each have a comparison of their own.
const STRUCTURE: &[&str] = &[
    "additionalProperties",
    "items",
    "prefixItems",
    "properties",
    "required",
    VALIDATIONS,
];
const PRESERVE_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const VALIDATIONS: &str = "x-kubernetes-validations";

/// Pairs of a released CEL rule or pattern and a successor that accepts at least as much. No test
/// can tell that, so whoever rewrites one reasons it out and adds it here.
const LOOSENED: &[(&str, &str)] = &[
    // The released pattern refused `any`.
    (
        "^(sha256:)?[0-9a-fA-F]{64}$",
        "^((sha256:)?[0-9a-fA-F]{64}|any)$",
    ),
    (
        "!has(self.url) || has(self.sha256)",
        "!has(self.url) || has(self.sha256) && self.sha256 != 'any'",
    ),
    // If `spec.TLS` is unchanged as a whole, so is each of its fields.
    (
        "!has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase != 'Running' \
         || (has(self.spec.TLS) ? has(oldSelf.spec.TLS) && self.spec.TLS == oldSelf.spec.TLS \
         : !has(oldSelf.spec.TLS))",
        "!has(oldSelf.status) || !has(oldSelf.status.phase) || oldSelf.status.phase != 'Running' \
         || (self.spec.?TLS.generated.orValue(false) == oldSelf.spec.?TLS.generated.orValue(false) \
         && [self.spec.?TLS.static.operatorSecret.orValue(''), \
         self.spec.?TLS.static.member.peerSecret.orValue(''), \
         self.spec.?TLS.static.member.serverSecret.orValue('')] == \
         [oldSelf.spec.?TLS.static.operatorSecret.orValue(''), \
         oldSelf.spec.?TLS.static.member.peerSecret.orValue(''), \
         oldSelf.spec.?TLS.static.member.serverSecret.orValue('')])",
    ),
];

/// New CEL rules that hold for any object without the fields that came with them.
const RULES_ON_NEW_FIELDS: &[&str] =
    &["!has(self.steps) || size(self.steps) == 0 || !has(self.rollback) || self.rollback"];

/// One line for each breaking change, which starts with its path.
pub fn breaking_changes(old: &Value, new: &Value) -> Vec<String> {
    Roots { old, new }.compare("", old, new)
}

/// The two whole schemas, in which references are looked up.
struct Roots<'a> {
    old: &'a Value,
    new: &'a Value,
}

impl Roots<'_> {
    /// Each old alternative needs a new one that it fits. If there is none, the nearest says why.
    fn compare(&self, path: &str, old: &Value, new: &Value) -> Vec<String> {
        if new.is_null() || (new == false && old != false) {
            return vec![format!("{path} is gone")];
        }
        let successors = alternatives(self.new, new);
        let mut changes = Vec::new();
        for old in alternatives(self.old, old) {
            let nearest = successors
                .iter()
                .map(|new| self.compare_alternative(path, &old, new))
                .min_by_key(Vec::len);
            changes.extend(nearest.expect("a schema has an alternative"));
        }
        changes
    }

    fn compare_alternative(&self, path: &str, old: &Value, new: &Value) -> Vec<String> {
        let own_changes = [
            narrowed_choices(old, new),
            narrowed_bounds(old, new),
            lost_allowances(old, new),
            added_constraints(old, new),
            added_rules(old, new),
            changed_requirements(old, new),
        ];
        let mut changes = Vec::new();
        for change in own_changes.concat() {
            changes.push(format!("{path}: {change}"));
        }
        changes.extend(self.compare_children(path, old, new));
        changes
    }

    fn compare_children(&self, path: &str, old: &Value, new: &Value) -> Vec<String> {
        let mut changes = Vec::new();
        let mut descend = |name: &str, old: &Value, new: &Value| {
            changes.extend(self.compare(&format!("{path}/{name}"), old, new));
        };
        let anything = json!({});

        for (name, property) in members(&old["properties"]) {
            descend(name, property, &new["properties"][name]);
        }
        // In a map or a free-form object, users may already have any name.
        if old["properties"].is_null() {
            for (name, property) in members(&new["properties"]) {
                if old["additionalProperties"].is_object() {
                    descend(name, &old["additionalProperties"], property);
                } else if old[PRESERVE_UNKNOWN] == true {
                    descend(name, &anything, property);
                }
            }
        }
        for (index, item) in values(&old["prefixItems"]).iter().enumerate() {
            descend(&index.to_string(), item, &new["prefixItems"][index]);
        }
        for keyword in ["items", "additionalProperties"] {
            match (old.get(keyword), new.get(keyword)) {
                (None, None) | (Some(Value::Bool(false)), _) => {}
                (None, Some(added)) => descend("*", &anything, added),
                (Some(released), _) => descend("*", released, &new[keyword]),
            }
        }
        changes
    }
}

fn narrowed_choices(old: &Value, new: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    for &keyword in CHOICES {
        if old[keyword].is_null() && !new[keyword].is_null() {
            changes.push(format!("{keyword} {} is new", new[keyword]));
        }
        for choice in missing_from(&new[keyword], &old[keyword]) {
            changes.push(format!("{keyword} {choice} is gone"));
        }
    }
    changes
}

fn narrowed_bounds(old: &Value, new: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    for &keyword in LOWER_BOUNDS {
        let bound = |schema: &Value| schema[keyword].as_f64().unwrap_or(f64::NEG_INFINITY);
        if bound(new) > bound(old) {
            changes.push(format!("{keyword} rose to {}", new[keyword]));
        }
    }
    for &keyword in UPPER_BOUNDS {
        let bound = |schema: &Value| schema[keyword].as_f64().unwrap_or(f64::INFINITY);
        if bound(new) < bound(old) {
            changes.push(format!("{keyword} fell to {}", new[keyword]));
        }
    }
    changes
}

fn lost_allowances(old: &Value, new: &Value) -> Vec<String> {
    ALLOWANCES
        .iter()
        .filter(|&&keyword| old[keyword] == true && new[keyword] != true)
        .map(|keyword| format!("{keyword} is gone"))
        .collect()
}

/// Patterns, list types and every other keyword whose values have no order.
fn added_constraints(old: &Value, new: &Value) -> Vec<String> {
    let known = [
        ANNOTATIONS,
        CHOICES,
        LOWER_BOUNDS,
        UPPER_BOUNDS,
        ALLOWANCES,
        STRUCTURE,
    ]
    .concat();
    let mut changes = Vec::new();
    for (keyword, value) in members(new) {
        if !known.contains(&keyword.as_str()) && !is_no_stricter(&old[keyword], value) {
            changes.push(format!("{keyword} {value} is new"));
        }
    }
    changes
}

fn added_rules(old: &Value, new: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    for validation in values(&new[VALIDATIONS]) {
        let rule = &validation["rule"];
        let is_released = values(&old[VALIDATIONS])
            .iter()
            .any(|released| is_no_stricter(&released["rule"], rule));
        if !is_released && !RULES_ON_NEW_FIELDS.contains(&text(rule)) {
            changes.push(format!("the rule {rule} is new"));
        }
    }
    changes
}

fn is_no_stricter(old: &Value, new: &Value) -> bool {
    old == new || LOOSENED.iter().any(|&(from, to)| old == from && new == to)
}

fn changed_requirements(old: &Value, new: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    for name in missing_from(&old["required"], &new["required"]) {
        changes.push(format!("{name} became required"));
    }
    // Only what the host sends is open to unknown fields, and plugins count on getting all of it.
    if old["additionalProperties"] != false {
        for name in missing_from(&new["required"], &old["required"]) {
            changes.push(format!("{name} became optional"));
        }
    }
    changes
}

/// The plain schemas that one stands for, once references and choices are resolved. Each also has
/// the keywords that stood beside the reference or the choice.
fn alternatives(root: &Value, schema: &Value) -> Vec<Value> {
    let mut shared = schema.as_object().cloned().unwrap_or_default();
    let choices = if let Some(reference) = shared.remove("$ref") {
        let pointer = text(&reference).trim_start_matches('#');
        root.pointer(pointer).unwrap().clone()
    } else if let Some(choices) = shared.remove("oneOf").or_else(|| shared.remove("anyOf")) {
        choices
    } else {
        return vec![Value::Object(shared)];
    };
    let mut plain = Vec::new();
    for choice in values(&choices) {
        for alternative in alternatives(root, choice) {
            plain.push(merge(alternative, Value::Object(shared.clone())));
        }
    }
    plain
}

/// A keyword holds nothing, one value or a list.
fn values(keyword: &Value) -> &[Value] {
    match keyword {
        Value::Null => &[],
        Value::Array(values) => values,
        value => slice::from_ref(value),
    }
}

/// What is not an object has none.
fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn missing_from<'a>(present: &'a Value, wanted: &'a Value) -> impl Iterator<Item = &'a Value> {
    values(wanted)
        .iter()
        .filter(|value| !values(present).contains(value))
}
