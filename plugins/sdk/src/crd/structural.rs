//! Turns JSON Schema into a structural schema, the subset that a CRD may use.
//!
//! There, each field has one type, which is given outside any `oneOf`, and nothing refers to
//! another schema. The API server removes every field that the schema does not have.

use super::alternatives;
use super::validation::VALIDATIONS;
use crate::{Error, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

/// The keywords of one schema.
pub(super) type Node = Map<String, Value>;

pub(super) const PRESERVE_UNKNOWN_FIELDS: &str = "x-kubernetes-preserve-unknown-fields";
pub(super) const INT_OR_STRING: &str = "x-kubernetes-int-or-string";
pub(super) const JUNCTORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
pub(super) const KEEP_AS_JSON: &str =
    "or leave it unchecked with `#[schemars(with = \"serde_json::Value\")]`";

/// Those that mean the same in a CRD.
const KEPT_KEYWORDS: [&str; 16] = [
    "default",
    "description",
    "enum",
    "example",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "not",
    "nullable",
    "pattern",
];
/// Those that only tell a reader something, and those of which a CRD has no use.
const DROPPED_KEYWORDS: [&str; 11] = [
    "$comment",
    "$defs",
    "$schema",
    "contentEncoding",
    "contentMediaType",
    "deprecated",
    "examples",
    "propertyNames",
    "readOnly",
    "title",
    "writeOnly",
];
/// The API server warns of any other, and these are the ones that schemars has for its own types.
const FOREIGN_FORMATS: [&str; 5] = [
    "ip",
    "partial-date-time",
    "partial-time",
    "regex",
    "zoned-date-time",
];

/// `path` is where the type is in an object, for errors.
pub(super) fn schema_for<T: JsonSchema>(path: &str) -> Result<Value> {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    let schema = settings.into_generator().into_root_schema_for::<T>();
    let node = convert(schema.to_value(), path)?;
    if type_of(&node) != Some("object") {
        return Err(refusal(path, "it must be a struct with named fields"));
    }
    Ok(node.into())
}

pub(super) fn convert(schema: Value, path: &str) -> Result<Node> {
    let mut source = match schema {
        Value::Object(keywords) => keywords,
        Value::Bool(true) => Node::new(),
        _ => return Err(refusal(path, "its type has no value: remove the field")),
    };
    unwrap_option(&mut source);
    let junctors = JUNCTORS.map(|junctor| (junctor, source.remove(junctor)));

    let mut node = Node::new();
    for (keyword, value) in source {
        add_keyword(&mut node, keyword, value, path)?;
    }
    for (junctor, parts) in junctors {
        if let Some(Value::Array(parts)) = parts {
            alternatives::add(&mut node, junctor, parts, path)?;
        }
    }
    settle(&mut node);
    Ok(node)
}

/// Replaces "this or null" by this, nullable. The keywords of the field win over those of its type.
fn unwrap_option(source: &mut Node) {
    let Some(Value::Array(parts)) = source.get("anyOf") else {
        return;
    };
    let [Value::Object(inner), null] = parts.as_slice() else {
        return;
    };
    if null["type"] != "null" {
        return;
    }
    let inner = inner.clone();
    source.remove("anyOf");
    source.insert("nullable".into(), true.into());
    absorb(source, inner);
}

fn add_keyword(node: &mut Node, keyword: String, value: Value, path: &str) -> Result<()> {
    match (keyword.as_str(), value) {
        ("$ref", _) => {
            let problem = format!("its type contains itself: make it flat, {KEEP_AS_JSON}");
            return Err(refusal(path, &problem));
        }
        ("type", types) => add_type(node, types, path)?,
        ("const", value) => {
            node.insert("enum".into(), json!([value]));
        }
        ("properties", Value::Object(fields)) => {
            let mut converted = Node::new();
            for (name, field) in fields {
                let field = convert(field, &format!("{path}.{name}"))?;
                converted.insert(name, field.into());
            }
            node.insert(keyword, converted.into());
        }
        // The server prunes unknown fields, and lets no schema forbid them.
        ("additionalProperties" | "unevaluatedProperties", Value::Bool(false)) => {}
        ("additionalProperties" | "unevaluatedProperties", values) => {
            add_values(node, "additionalProperties", vec![values], path)?;
        }
        ("patternProperties", Value::Object(by_pattern)) => {
            let values = by_pattern.into_iter().map(|(_, schema)| schema);
            add_values(node, "additionalProperties", values.collect(), path)?;
        }
        ("items", items) => add_values(node, "items", vec![items], path)?,
        ("prefixItems", Value::Array(items)) => add_values(node, "items", items, path)?,
        ("exclusiveMinimum", bound) => add_exclusive(node, keyword, "minimum", bound),
        ("exclusiveMaximum", bound) => add_exclusive(node, keyword, "maximum", bound),
        ("default", Value::Null) => {}
        (name, _) if DROPPED_KEYWORDS.contains(&name) => {}
        (name @ ("format" | "required" | "uniqueItems"), value) => {
            node.insert(name.into(), value);
        }
        (name, value) if KEPT_KEYWORDS.contains(&name) || name.starts_with("x-kubernetes-") => {
            node.insert(keyword, value);
        }
        (name, _) => {
            let problem = format!("a CRD cannot have `{name}`: use a Validation");
            return Err(refusal(path, &problem));
        }
    }
    Ok(())
}

/// An `Option` of a simple type has two. It stays nullable, since serde writes `None` as null.
fn add_type(node: &mut Node, types: Value, path: &str) -> Result<()> {
    let mut types = match types {
        Value::Array(types) => types,
        single => vec![single],
    };
    if types.iter().any(|name| name == "null") {
        types.retain(|name| name != "null");
        node.insert("nullable".into(), true.into());
    }
    match types.as_slice() {
        [] => {
            let problem = "it holds no value: use an empty struct, or a variant such as `Off {}`";
            return Err(refusal(path, problem));
        }
        [only] => {
            node.insert("type".into(), only.clone());
        }
        several => {
            let parts = several.iter().map(|name| json!({"type": name}));
            alternatives::add(node, "anyOf", parts.collect(), path)?;
        }
    }
    Ok(())
}

/// The one schema of an array's items, or of a map's values.
fn add_values(node: &mut Node, keyword: &str, mut schemas: Vec<Value>, path: &str) -> Result<()> {
    schemas.dedup();
    let Ok([schema]) = <[Value; 1]>::try_from(schemas) else {
        let problem = format!("its elements differ in type: use a struct, {KEEP_AS_JSON}");
        return Err(refusal(path, &problem));
    };
    let converted = convert(schema, &format!("{path}[*]"))?;
    node.insert(keyword.into(), converted.into());
    Ok(())
}

/// OpenAPI 3.0 has a flag beside the bound.
fn add_exclusive(node: &mut Node, flag: String, keyword: &str, bound: Value) {
    if bound.is_number() {
        node.insert(keyword.into(), bound);
        node.insert(flag, true.into());
    } else {
        node.insert(flag, bound);
    }
}

/// Mends what depends on several keywords.
fn settle(node: &mut Node) {
    if type_of(node).is_none() {
        node.insert(PRESERVE_UNKNOWN_FIELDS.into(), true.into());
        node.insert("nullable".into(), true.into());
    }
    if node.contains_key(INT_OR_STRING) {
        node.remove("type");
    }
    settle_format(node);

    // An object has either fields or values of one schema. A map of free JSON needs neither.
    if let Some(Value::Object(values)) = node.get("additionalProperties")
        && (node.contains_key("properties") || type_of(values).is_none())
    {
        node.remove("additionalProperties");
        node.insert(PRESERVE_UNKNOWN_FIELDS.into(), true.into());
    }

    if node.remove("uniqueItems") == Some(Value::Bool(true)) && has_scalar_items(node) {
        node.entry("x-kubernetes-list-type").or_insert("set".into());
    }

    // The API server finds null in no `enum`, even if it is listed. It does skip `allOf` for null.
    if node.contains_key("nullable")
        && let Some(Value::Array(mut values)) = node.remove("enum")
    {
        values.retain(|value| !value.is_null());
        let all = node.entry("allOf").or_insert(Value::Null);
        push(all, json!({"enum": values}));
    }
}

/// Kubernetes has only two sizes of integer, both with a sign.
fn settle_format(node: &mut Node) {
    let Some(Value::String(format)) = node.remove("format") else {
        return;
    };
    let known = match format.as_str() {
        "int8" | "int16" | "uint8" | "uint16" => "int32",
        "uint32" => {
            node.entry("maximum").or_insert(u32::MAX.into());
            "int64"
        }
        "int" | "uint" | "uint64" | "int128" | "uint128" => "int64",
        foreign if FOREIGN_FORMATS.contains(&foreign) => return,
        known => known,
    };
    node.insert("format".into(), known.into());
}

fn has_scalar_items(node: &Node) -> bool {
    let Some(Value::Object(items)) = node.get("items") else {
        return false;
    };
    let is_scalar = !matches!(type_of(items), None | Some("object" | "array"));
    is_scalar && !items.contains_key("nullable")
}

/// Adds the keywords of another schema for the same value. Where only one can hold, `node`'s does.
pub(super) fn absorb(node: &mut Node, other: Node) {
    for (keyword, value) in other {
        match (keyword.as_str(), node.get_mut(&keyword), value) {
            (_, None, value) => {
                node.insert(keyword, value);
            }
            ("properties", Some(Value::Object(fields)), Value::Object(more)) => fields.extend(more),
            ("required" | "allOf" | VALIDATIONS, Some(Value::Array(list)), Value::Array(more)) => {
                list.extend(more);
            }
            ("oneOf" | "anyOf", Some(_), parts) => {
                let all = node.entry("allOf").or_insert(Value::Null);
                push(all, Value::from_iter([(keyword, parts)]));
            }
            _ => {}
        }
    }
}

/// None for free JSON.
pub(super) fn type_of(node: &Node) -> Option<&str> {
    if node.contains_key(INT_OR_STRING) {
        return Some(INT_OR_STRING);
    }
    node.get("type")?.as_str()
}

/// Adds to a list, which need not exist yet.
pub(super) fn push(list: &mut Value, item: Value) {
    match list {
        Value::Array(items) => items.push(item),
        _ => *list = json!([item]),
    }
}

pub(super) fn refusal(path: &str, problem: &str) -> Error {
    Error::new(format!("{path} has no structural schema: {problem}"))
}
