//! Puts a CustomResourceDefinition together from the options of the derive.

use super::structural::{self, push};
use super::validation::{VALIDATIONS, Validation};
use crate::{Error, Resource, Result, ResultExt};
use schemars::JsonSchema;
use serde_json::{Value, json};

type SchemaOf = fn(&str) -> Result<Value>;

/// A CRD with one version.
#[doc(hidden)]
#[must_use]
pub struct Definition {
    crd: Value,
    kind: &'static str,
    spec: SchemaOf,
    status: Option<SchemaOf>,
    validations: Vec<Value>,
}

#[doc(hidden)]
impl Definition {
    pub fn new<T: Resource, Spec: JsonSchema>() -> Self {
        let (group, version) = T::API_VERSION.split_once('/').unwrap_or_default();
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{}.{group}", T::PLURAL)},
            "spec": {
                "group": group,
                "scope": "Cluster",
                "names": {
                    "kind": T::KIND,
                    "listKind": format!("{}List", T::KIND),
                    "plural": T::PLURAL,
                    "singular": T::KIND.to_ascii_lowercase(),
                },
                "versions": [{"name": version, "served": true, "storage": true}],
            },
        });
        Self {
            crd,
            kind: T::KIND,
            spec: structural::schema_for::<Spec>,
            status: None,
            validations: Vec::new(),
        }
    }

    pub fn namespaced(mut self) -> Self {
        self.crd["spec"]["scope"] = "Namespaced".into();
        self
    }

    pub fn status<Status: JsonSchema>(mut self) -> Self {
        self.version()["subresources"]["status"] = json!({});
        self.status = Some(structural::schema_for::<Status>);
        self
    }

    pub fn scale<const N: usize>(mut self, paths: [(&str, Value); N]) -> Self {
        self.version()["subresources"]["scale"] = Value::from_iter(paths);
        self
    }

    pub fn add_name(mut self, list: &str, name: &str) -> Self {
        push(&mut self.crd["spec"]["names"][list], name.into());
        self
    }

    pub fn print_column<const N: usize>(mut self, fields: [(&str, Value); N]) -> Self {
        // The server drops a priority of 0, and a server-side apply then conflicts with an equal CRD.
        let column = fields.into_iter().filter(|(_, value)| *value != 0);
        let columns = &mut self.version()["additionalPrinterColumns"];
        push(columns, Value::from_iter(column));
        self
    }

    pub fn selectable(mut self, path: &str) -> Self {
        let fields = &mut self.version()["selectableFields"];
        push(fields, json!({"jsonPath": path}));
        self
    }

    pub fn validation(mut self, validation: impl Into<Validation>) -> Self {
        self.validations.push(validation.into().0);
        self
    }

    pub fn metadata(mut self, map: &str, key: &str, value: &str) -> Self {
        self.crd["metadata"][map][key] = value.into();
        self
    }

    /// Sets a field of the version.
    pub fn set(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.version()[field] = value.into();
        self
    }

    pub fn build(mut self) -> Result<Value> {
        let schema = self.schema().context(self.kind)?;
        self.version()["schema"]["openAPIV3Schema"] = schema;
        Ok(self.crd)
    }

    fn schema(&self) -> Result<Value> {
        let spec = (self.spec)("spec")?;
        let mut root = json!({"type": "object", "required": ["spec"]});
        if let Some(description) = spec.get("description") {
            root["description"] = description.clone();
        }
        root["properties"]["spec"] = spec;
        if let Some(status) = self.status {
            root["properties"]["status"] = status("status")?;
        }
        if !self.validations.is_empty() {
            root[VALIDATIONS] = self.validations.clone().into();
        }
        Ok(root)
    }

    fn version(&mut self) -> &mut Value {
        &mut self.crd["spec"]["versions"][0]
    }
}

/// Makes one CRD of those with the same name, which are versions of one kind.
pub fn merge_versions(crds: Vec<Value>) -> Result<Vec<Value>> {
    let mut merged: Vec<Value> = Vec::new();
    for crd in crds {
        let name = &crd["metadata"]["name"];
        let mut earlier = merged.iter_mut();
        match earlier.find(|other| other["metadata"]["name"] == *name) {
            Some(other) => add_versions(other, crd)?,
            None => merged.push(crd),
        }
    }
    for crd in &merged {
        let versions = crd["spec"]["versions"].as_array().into_iter().flatten();
        let stored = versions.filter(|version| version["storage"] == true);
        if stored.count() != 1 {
            let fix = "exactly one version is stored: give each other one `storage = false`";
            return Err(refusal(crd, fix));
        }
    }
    Ok(merged)
}

fn add_versions(crd: &mut Value, mut other: Value) -> Result<()> {
    let added = other["spec"]["versions"].take();
    other["spec"]["versions"] = crd["spec"]["versions"].clone();
    if other != *crd {
        let fix = "its versions must have the same names, scope, labels and annotations";
        return Err(refusal(crd, fix));
    }
    for version in added.as_array().into_iter().flatten() {
        push(&mut crd["spec"]["versions"], version.clone());
    }
    Ok(())
}

fn refusal(crd: &Value, problem: &str) -> Error {
    let kind = crd["spec"]["names"]["kind"].as_str().unwrap_or_default();
    Error::new(format!("{kind}: {problem}"))
}
