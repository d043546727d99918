//! The CustomResourceDefinition, generated from the types.

use super::{
    DNS_LABEL, GROUP, KIND, ONE_SOURCE, PLURAL, PluginSpec, PluginStatus, URL_NEEDS_DIGEST,
};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};

pub fn definition() -> Value {
    let mut spec = schema::<PluginSpec>();
    spec["properties"]["namespaces"]["items"]["pattern"] = DNS_LABEL.into();
    spec["properties"]["module"]["x-kubernetes-validations"] = json!([
        {"rule": "[has(self.file), has(self.oci), has(self.configMap), has(self.url)].exists_one(given, given)", "message": ONE_SOURCE},
        {"rule": "!has(self.url) || has(self.sha256)", "message": URL_NEEDS_DIGEST},
    ]);
    // Grants share their types with needs, and only a need can be optional.
    let lists = spec["properties"]["grants"]["properties"]
        .as_object_mut()
        .into_iter()
        .flat_map(Map::values_mut);
    for fields in lists.filter_map(|list| list["items"]["properties"].as_object_mut()) {
        fields.remove("optional");
    }
    let root = json!({
        "type": "object",
        "description": "A controller or a renderer that Oarlock runs.",
        "required": ["spec"],
        "properties": {
            "metadata": {"type": "object", "properties": {"name": {"type": "string", "pattern": DNS_LABEL}}},
            "spec": spec,
            "status": schema::<PluginStatus>(),
        },
    });
    let condition =
        |name: &str, field: &str| format!(".status.conditions[?(@.type==\"{name}\")].{field}");
    // The server drops a priority of 0. With one, a server-side apply, such as Helm's, would conflict with an equal CRD.
    let column =
        |name: &str, kind: &str, path: &str| json!({"name": name, "type": kind, "jsonPath": path});
    let wide = |name: &str, path: &str| json!({"name": name, "type": "string", "jsonPath": path, "priority": 1});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{PLURAL}.{GROUP}"),
            // Deleting the CRD would delete every Plugin, so no tool may prune it.
            "annotations": {
                "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
                "helm.sh/resource-policy": "keep",
                "kustomize.toolkit.fluxcd.io/prune": "disabled",
            },
        },
        "spec": {
            "group": GROUP,
            "scope": "Cluster",
            "names": {"kind": KIND, "plural": PLURAL, "singular": "plugin"},
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": root},
                "additionalPrinterColumns": [
                    column("Ready", "string", &condition("Ready", "status")),
                    column("Serving", "string", &condition("Serving", "status")),
                    column("Reason", "string", &condition("Ready", "reason")),
                    column("Version", "string", ".status.running.version"),
                    column("Failing", "integer", ".status.failingObjects"),
                    column("Age", "date", ".metadata.creationTimestamp"),
                    wide("Revision", ".status.running.revision"),
                    wide("Message", &condition("Ready", "message")),
                ],
            }],
        },
    })
}

fn schema<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
    settings
        .with_transform(RecursiveTransform(make_structural))
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value()
}

/// Kubernetes takes only a subset of JSON Schema: one type per field, and no alternatives.
fn make_structural(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    while let Some(Value::Array(mut choices)) =
        schema.remove("anyOf").or_else(|| schema.remove("oneOf"))
    {
        choices.retain(|choice| choice["type"] != "null");
        let words: Option<Vec<&Value>> = choices.iter().map(|choice| choice.get("const")).collect();
        let merged = match (words, &choices[..]) {
            (Some(words), _) => json!({"type": "string", "enum": words}),
            (None, [only]) => only.clone(),
            _ => json!({"x-kubernetes-preserve-unknown-fields": true}),
        };
        for (keyword, value) in merged.as_object().into_iter().flatten() {
            schema.entry(keyword).or_insert(value.clone());
        }
    }
    if let Some(Value::Array(types)) = schema.get("type") {
        schema.insert("type".into(), types[0].clone());
    }
    if let Some(Value::Array(words)) = schema.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
    if schema.remove("additionalProperties") == Some(true.into()) {
        schema.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    // Defaults stay in the host, so that stored objects do not freeze them.
    schema.retain(|keyword, _| !["default", "format", "title"].contains(&keyword.as_str()));
}
