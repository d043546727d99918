//! Generates structural schemas, the subset of JSON Schema that a CRD may use: one type for each
//! field, and no alternatives.
//!
//! kube-core's `StructuralSchemaRewriter` gives another CRD. It keeps defaults and alternatives,
//! and makes optional fields nullable, so that the API server stores nulls in place of pruning
//! them.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

const PRESERVE_UNKNOWN_FIELDS: &str = "x-kubernetes-preserve-unknown-fields";
/// Defaults stay in the host, so that stored objects do not freeze them.
const DROPPED_KEYWORDS: [&str; 3] = ["default", "format", "title"];

pub fn schema_for<T: JsonSchema>() -> Value {
    let mut settings =
        SchemaSettings::draft07().with_transform(RecursiveTransform(make_structural));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

fn make_structural(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    // The one alternative of an `Option` may have alternatives of its own.
    while let Some(Value::Array(alternatives)) = take_alternatives(schema) {
        if let Value::Object(merged) = merge(alternatives) {
            for (keyword, value) in merged {
                schema.entry(keyword).or_insert(value);
            }
        }
    }
    // An `Option` of a simple type is `[TYPE, "null"]`.
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if schema.remove("additionalProperties") == Some(Value::Bool(true)) {
        schema.insert(PRESERVE_UNKNOWN_FIELDS.into(), true.into());
    }
    schema.retain(|keyword, _| !DROPPED_KEYWORDS.contains(&keyword.as_str()));
}

fn take_alternatives(schema: &mut Map<String, Value>) -> Option<Value> {
    schema.remove("anyOf").or_else(|| schema.remove("oneOf"))
}

/// One schema that allows all of the alternatives but null.
fn merge(mut alternatives: Vec<Value>) -> Value {
    alternatives.retain(|alternative| alternative["type"] != "null");
    let constants: Option<Vec<&Value>> = alternatives
        .iter()
        .map(|alternative| alternative.get("const"))
        .collect();
    if let Some(constants) = constants {
        return json!({"type": "string", "enum": constants});
    }
    match alternatives.as_slice() {
        [only] => only.clone(),
        _ => json!({PRESERVE_UNKNOWN_FIELDS: true}),
    }
}
