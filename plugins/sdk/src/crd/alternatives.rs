//! Makes one structural schema of an enum's variants.
//!
//! The fields of all variants move up into one object. What stays in `oneOf` only says which of
//! them each variant requires.

use super::structural::{
    INT_OR_STRING, JUNCTORS, KEEP_AS_JSON, Node, PRESERVE_UNKNOWN_FIELDS, absorb, convert, refusal,
    type_of,
};
use super::validation::VALIDATIONS;
use crate::Result;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

/// Adds the parts of a `oneOf`, an `anyOf` or an `allOf` to the schema that had it.
pub(super) fn add(node: &mut Node, junctor: &str, parts: Vec<Value>, path: &str) -> Result<()> {
    if node.contains_key("type") && parts.iter().all(is_only_a_constraint) {
        absorb(node, keywords(junctor, parts.into()));
        return Ok(());
    }
    let mut variants = Vec::new();
    for part in parts {
        if part["type"] == "null" {
            node.insert("nullable".into(), true.into());
        } else {
            variants.push(convert(part, path)?);
        }
    }
    if junctor == "allOf" {
        for part in variants {
            absorb(node, part);
        }
        return Ok(());
    }

    // A flattened `Option` has a variant that allows anything, so its object may match no other.
    let is_free = |variant: &Node| type_of(variant).is_none();
    let is_optional = type_of(node) == Some("object") && variants.iter().any(is_free);
    if is_optional {
        variants.retain(|variant| !is_free(variant));
    }
    let mut merged = merge(variants, junctor, path)?;
    if is_optional {
        merged.retain(|keyword, _| keyword != "required" && !JUNCTORS.contains(&keyword.as_str()));
    }
    if let (Some(own), Some(of_variants)) = (description(node), description(&merged)) {
        let both = format!("{own}\n\n{of_variants}");
        node.insert("description".into(), both.into());
    }
    absorb(node, merged);
    Ok(())
}

/// Whether it is structural as it is, as one that an author wrote for Kubernetes.
fn is_only_a_constraint(part: &Value) -> bool {
    let nested = JUNCTORS
        .iter()
        .filter_map(|junctor| part[junctor].as_array());
    part.is_object() && part["type"].is_null() && nested.flatten().all(is_only_a_constraint)
}

/// One schema that allows all of the variants.
fn merge(mut variants: Vec<Node>, junctor: &str, path: &str) -> Result<Node> {
    if variants.windows(2).all(|pair| is_alike(&pair[0], &pair[1])) {
        variants.truncate(1);
        let only = variants.pop();
        return only.ok_or_else(|| refusal(path, "its enum has no variant"));
    }
    if variants
        .iter()
        .any(|variant| variant.contains_key(VALIDATIONS))
    {
        let problem = "a Validation cannot hold for only some variants: put it on the enum";
        return Err(refusal(path, problem));
    }

    let is_nullable = variants
        .iter()
        .any(|variant| variant.contains_key("nullable"));
    let types = BTreeSet::from_iter(variants.iter().map(type_of));
    let is_int_or_string =
        |name: &Option<&str>| matches!(name, Some("integer" | "string" | INT_OR_STRING));
    let mut merged = match Vec::from_iter(types).as_slice() {
        [None, ..] => keywords(PRESERVE_UNKNOWN_FIELDS, true.into()),
        [Some("object")] => merge_objects(&variants, junctor, path)?,
        [Some("string")] => merge_strings(&variants),
        [Some(scalar @ ("integer" | "number" | "boolean"))] => keywords("type", json!(scalar)),
        [Some("integer"), Some("number")] => keywords("type", "number".into()),
        types if types.iter().all(is_int_or_string) => keywords(INT_OR_STRING, true.into()),
        [Some("object"), Some("string")] => {
            let problem = format!(
                "some variants are strings and others are objects: write those without data as \
                 `Name {{}}`, or use `#[serde(tag = \"type\")]`, {KEEP_AS_JSON}"
            );
            return Err(refusal(path, &problem));
        }
        _ => {
            let problem = format!(
                "its type depends on the variant: give each a field of its own, {KEEP_AS_JSON}"
            );
            return Err(refusal(path, &problem));
        }
    };
    if is_nullable {
        merged.insert("nullable".into(), true.into());
    }
    Ok(merged)
}

/// The description lists those of the values.
fn merge_strings(variants: &[Node]) -> Node {
    let mut merged = keywords("type", "string".into());
    let mut values = Vec::new();
    let mut lines = Vec::new();
    for variant in variants {
        let Some(Value::Array(own)) = variant.get("enum") else {
            return merged;
        };
        if let ([Value::String(value)], Some(text)) = (own.as_slice(), description(variant)) {
            lines.push(format!("- `{value}`: {text}"));
        }
        for value in own {
            if !values.contains(value) {
                values.push(value.clone());
            }
        }
    }
    merged.insert("enum".into(), values.into());
    if !lines.is_empty() {
        merged.insert("description".into(), lines.join("\n").into());
    }
    merged
}

fn merge_objects(variants: &[Node], junctor: &str, path: &str) -> Result<Node> {
    let mut merged = keywords("type", "object".into());
    let mut candidates: BTreeMap<&str, Vec<Node>> = BTreeMap::new();
    for variant in variants {
        let open = ["additionalProperties", PRESERVE_UNKNOWN_FIELDS];
        if open.iter().any(|keyword| variant.contains_key(*keyword)) {
            merged.insert(PRESERVE_UNKNOWN_FIELDS.into(), true.into());
        }
        let is_only_field = fields(variant).count() == 1;
        for (name, field) in fields(variant) {
            let mut field = field.clone();
            // The server would fill it in for every variant.
            field.remove("default");
            if (is_only_field || is_tag(&field))
                && let Some(text) = description(variant)
            {
                field.insert("description".into(), text.into());
            }
            candidates.entry(name).or_default().push(field);
        }
    }

    let mut properties = Node::new();
    for (name, candidates) in candidates {
        let field = merge(candidates, "anyOf", &format!("{path}.{name}"))?;
        properties.insert(name.into(), field.into());
    }
    merged.insert("properties".into(), properties.into());

    let constraints = Vec::from_iter(variants.iter().map(constraint));
    if !constraints.iter().any(Node::is_empty) {
        merged.insert(junctor.into(), constraints.into());
    }
    Ok(merged)
}

/// What tells an object of this variant from the others.
fn constraint(variant: &Node) -> Node {
    let mut constraint = variant.clone();
    constraint.retain(|keyword, _| keyword == "required" || JUNCTORS.contains(&keyword.as_str()));
    let tags = fields(variant).filter(|(_, field)| is_tag(field));
    let tags = Node::from_iter(tags.map(|(name, tag)| (name.into(), json!({"enum": tag["enum"]}))));
    if !tags.is_empty() {
        constraint.insert("properties".into(), tags.into());
    }
    constraint
}

fn is_tag(field: &Node) -> bool {
    matches!(field.get("enum"), Some(Value::Array(values)) if values.len() == 1)
}

fn is_alike(first: &Node, second: &Node) -> bool {
    let is_substance = |(keyword, _): &(&String, &Value)| *keyword != "description";
    let first = first.iter().filter(is_substance);
    first.eq(second.iter().filter(is_substance))
}

fn fields(object: &Node) -> impl Iterator<Item = (&str, &Node)> {
    let properties = object.get("properties").and_then(Value::as_object);
    let all = properties.into_iter().flatten();
    all.filter_map(|(name, field)| Some((name.as_str(), field.as_object()?)))
}

fn description(node: &Node) -> Option<&str> {
    node.get("description")?.as_str()
}

fn keywords(keyword: &str, value: Value) -> Node {
    Node::from_iter([(keyword.to_owned(), value)])
}
