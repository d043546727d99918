//! The objects in a scenario: those that it writes, those that it expects, and those that it names.

use super::pattern::Pattern;
use anyhow::{Context, Result, anyhow, ensure};
use oarlock_api::documents;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::path::Path;

/// One object or, with no name, each object of a kind that has the labels.
///
/// It allows no other field, since a misspelt one would make any object seem absent.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    #[serde(default)]
    pub metadata: Metadata,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Metadata {
    pub name: Option<String>,
    pub namespace: Option<String>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
}

impl Reference {
    /// To an object, by its name if it has one.
    pub fn to(object: &Value) -> Result<Self> {
        let text = |pointer| Some(object.pointer(pointer)?.as_str()?.to_owned());
        Ok(Self {
            api_version: text("/apiVersion").context("an object needs an `apiVersion`")?,
            kind: text("/kind").context("an object needs a `kind`")?,
            metadata: Metadata {
                name: text("/metadata/name"),
                namespace: text("/metadata/namespace"),
                labels: BTreeMap::new(),
            },
        })
    }

    pub fn is_secret(&self) -> bool {
        self.api_version == "v1" && self.kind == "Secret"
    }

    /// The same, of the object with this name.
    pub fn named(&self, name: &str) -> Self {
        let mut named = self.clone();
        named.metadata.name = Some(name.to_owned());
        named
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let kind = &self.kind;
        match (&self.metadata.namespace, &self.metadata.name) {
            (Some(namespace), Some(name)) => write!(f, "{kind} {namespace}/{name}"),
            (Some(namespace), None) => write!(f, "{kind} in {namespace}"),
            (None, Some(name)) => write!(f, "{kind} {name}"),
            (None, None) => write!(f, "{kind}"),
        }
    }
}

/// An object to write, or a patch in the form of one.
pub struct Manifest {
    pub reference: Reference,
    pub body: Value,
}

impl TryFrom<Value> for Manifest {
    type Error = anyhow::Error;

    fn try_from(body: Value) -> Result<Self> {
        let reference = Reference::to(&body)?;
        ensure!(
            reference.metadata.name.is_some(),
            "the {reference} needs a `metadata.name`, as text"
        );
        Ok(Self { reference, body })
    }
}

/// A list of objects, and of the paths of files that hold more.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Manifests {
    entries: Vec<Value>,
    /// Empty until [`Self::load`].
    #[serde(skip)]
    pub loaded: Vec<Manifest>,
}

impl Manifests {
    pub fn load(&mut self, field: &str, folder: &Path) -> Result<()> {
        for (index, entry) in std::mem::take(&mut self.entries).into_iter().enumerate() {
            let manifests = manifests_of(entry, folder);
            let manifests = manifests.with_context(|| format!("{field}[{index}]"))?;
            self.loaded.extend(manifests);
        }
        Ok(())
    }
}

fn manifests_of(entry: Value, folder: &Path) -> Result<Vec<Manifest>> {
    let Value::String(path) = entry else {
        return Ok(vec![entry.try_into()?]);
    };
    let objects = documents::read_objects(&folder.join(&path))?;
    ensure!(!objects.is_empty(), "{path} holds no object");
    let manifests: Result<_> = objects.into_iter().map(Manifest::try_from).collect();
    manifests.context(path)
}

/// An object that is expected. With no name, any of its kind will do.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Wanted {
    pub reference: Reference,
    pub pattern: Pattern,
}

impl TryFrom<Value> for Wanted {
    type Error = anyhow::Error;

    fn try_from(mut object: Value) -> Result<Self> {
        let reference = Reference::to(&object)?;
        // The items of a list have neither.
        if let Some(fields) = object.as_object_mut() {
            fields.remove("apiVersion");
            fields.remove("kind");
        }
        let pattern = Pattern::fields(object).map_err(|cause| anyhow!(cause))?;
        Ok(Self { reference, pattern })
    }
}
