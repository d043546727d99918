//! What the fake knows of a kind: from the table of built-in kinds, from a CRD that the test
//! stored, or nothing.

use super::values::{at, entries, items, steps_of, text, texts};
use oarlock_contract::discovery::version_of;
use oarlock_contract::kube::group_of;
use serde_json::Value;
use std::cmp::Reverse;
use std::sync::LazyLock;

pub static BUILT_IN: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("kinds.json")).expect("the table is JSON"));
pub const CRDS: &str = "customresourcedefinitions.apiextensions.k8s.io";
pub const UNNAMED: &str = "Fake";
const VERBS: &str = "create delete deletecollection get list patch update watch";
/// The server lists those of a custom kind in another order.
const CUSTOM_VERBS: &str = "delete deletecollection get list patch create update watch";

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    BuiltIn,
    Crd,
    None,
}

/// How a map or a list merges.
#[derive(PartialEq)]
pub enum Merging {
    Atomic,
    Fields,
    /// By these keys of its items. A set has none.
    Keys(Vec<String>),
    Unknown,
}

/// `None` and null stand for what is not known.
#[derive(Clone)]
pub struct KindFacts {
    pub api_version: String,
    pub resource: String,
    pub source: Source,
    pub name: Option<String>,
    pub namespaced: Option<bool>,
    pub versions: Option<Vec<String>>,
    pub subresources: Vec<String>,
    /// The fields that a selector may name, each with the value that it has if it is unset.
    pub selectable: Value,
    /// For a built-in kind, the places whose change is a new generation.
    pub generation: Vec<String>,
    pub verbs: Vec<String>,
    pub update_needs_version: bool,
    pub is_converted: bool,
    pub has_defaults: bool,
    schema: Value,
}

/// Such as `deployments.apps`. All versions of a kind have the same.
pub fn resource_name(api_version: &str, plural: &str) -> String {
    match group_of(api_version) {
        "" => plural.to_owned(),
        group => format!("{plural}.{group}"),
    }
}

pub fn plural_and_group(resource: &str) -> (&str, &str) {
    resource.split_once('.').unwrap_or((resource, ""))
}

pub fn is_built_in_group(resource: &str) -> bool {
    let (_, group) = plural_and_group(resource);
    entries(&BUILT_IN).any(|(known, _)| plural_and_group(known).1 == group)
}

/// Sorts as the server does: `v2`, `v1`, `v2beta1`, `v1beta2`, `v1alpha1`, and then any other.
pub fn preference(version: &str) -> (Reverse<Option<[u32; 3]>>, String) {
    let rank = || {
        let numbers = version.strip_prefix('v')?;
        let (stability, (major, minor)) =
            match (numbers.split_once("alpha"), numbers.split_once("beta")) {
                (Some(alpha), _) => (0, alpha),
                (_, Some(beta)) => (1, beta),
                _ => (2, (numbers, "0")),
            };
        Some([stability, major.parse().ok()?, minor.parse().ok()?])
    };
    (Reverse(rank()), version.to_owned())
}

impl KindFacts {
    pub fn of(api_version: &str, resource: &str, crd: Option<&Value>) -> Self {
        let unknown = Self {
            api_version: api_version.into(),
            resource: resource.into(),
            source: Source::None,
            name: None,
            namespaced: None,
            versions: None,
            subresources: vec!["status".into()],
            selectable: Value::Null,
            generation: Vec::new(),
            verbs: VERBS.split(' ').map(Into::into).collect(),
            update_needs_version: true,
            is_converted: false,
            has_defaults: true,
            schema: Value::Null,
        };
        match (BUILT_IN.get(resource), crd) {
            (Some(row), _) => unknown.with_row(row),
            (None, Some(crd)) => unknown.with_crd(&crd["spec"]),
            (None, None) => unknown,
        }
    }

    fn with_row(self, row: &Value) -> Self {
        Self {
            source: Source::BuiltIn,
            name: Some(text(&row["kind"]).into()),
            namespaced: row["namespaced"].as_bool(),
            versions: Some(texts(&row["versions"])),
            subresources: texts(&row["subresources"]),
            selectable: row["fields"].clone(),
            generation: texts(&row["generation"]),
            verbs: row.get("verbs").map_or_else(|| self.verbs.clone(), texts),
            update_needs_version: row["updateNeedsVersion"] == true,
            is_converted: true,
            has_defaults: !self.holds_data(),
            ..self
        }
    }

    fn with_crd(self, spec: &Value) -> Self {
        let mut served = Vec::from_iter(items(&spec["versions"]));
        served.retain(|version| version["served"] == true);
        served.sort_by_key(|version| preference(text(&version["name"])));
        let is_this = |version: &&Value| version["name"] == version_of(&self.api_version);
        let version = served.iter().copied().find(is_this).unwrap_or(&Value::Null);
        let names = served.iter().map(|each| text(&each["name"]).into());
        let selectable = items(&version["selectableFields"])
            .iter()
            .map(|each| (text(&each["jsonPath"]).trim_start_matches('.'), ""));
        let mut subresources = vec!["status".to_owned(), "scale".to_owned()];
        subresources.retain(|name| version["subresources"].get(name).is_some());
        let schema = at(version, "/schema/openAPIV3Schema");
        Self {
            source: Source::Crd,
            name: Some(text(&spec["names"]["kind"]).into()),
            namespaced: Some(spec["scope"] == "Namespaced"),
            versions: Some(names.collect()),
            subresources,
            verbs: CUSTOM_VERBS.split(' ').map(Into::into).collect(),
            selectable: selectable.collect(),
            is_converted: spec["conversion"]["strategy"] == "Webhook",
            has_defaults: schema.to_string().contains(r#""default":"#),
            schema: schema.clone(),
            ..self
        }
    }

    pub fn has(&self, subresource: &str) -> bool {
        self.subresources.iter().any(|name| name == subresource)
    }

    pub fn is_secret(&self) -> bool {
        self.resource == "secrets"
    }

    pub fn holds_data(&self) -> bool {
        self.is_secret() || self.resource == "configmaps"
    }

    /// The path is a JSON pointer, in which an item of a list is named by its keys.
    pub fn merging(&self, path: &str, is_list: bool) -> Merging {
        let by = |key: &str| Merging::Keys(vec![key.into()]);
        let name = path.rsplit('/').next().unwrap_or_default();
        match (self.source, name) {
            _ if path == "/metadata/finalizers" => Merging::Keys(Vec::new()),
            _ if path == "/metadata/ownerReferences" => by("uid"),
            _ if path.starts_with("/metadata/ownerReferences/") => Merging::Atomic,
            (Source::Crd, _) => merging_in(&self.schema, path, is_list),
            (Source::BuiltIn, "conditions") if is_list => by("type"),
            (Source::BuiltIn, "containers" | "initContainers" | "env" | "volumes") if is_list => {
                by("name")
            }
            (Source::BuiltIn, "selector" | "nodeSelector" | "args" | "command" | "tolerations") => {
                Merging::Atomic
            }
            _ if is_list => Merging::Unknown,
            _ => Merging::Fields,
        }
    }
}

fn merging_in(mut schema: &Value, path: &str, is_list: bool) -> Merging {
    for step in steps_of(path) {
        let inner = schema.get("items").or(schema["properties"].get(step));
        schema = inner.unwrap_or(&schema["additionalProperties"]);
    }
    match text(&schema["x-kubernetes-list-type"]) {
        "map" | "set" => Merging::Keys(texts(&schema["x-kubernetes-list-map-keys"])),
        _ if is_list || schema["x-kubernetes-map-type"] == "atomic" => Merging::Atomic,
        _ => Merging::Fields,
    }
}
