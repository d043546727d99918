//! Small structs for the kinds that most controllers touch.

use crate::{ObjectMeta, resource};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A Namespace, with only its metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Namespace {
    /// Its metadata.
    pub metadata: ObjectMeta,
}
resource!(Namespace, "v1", "Namespace", "namespaces");

/// A ConfigMap, with its data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ConfigMap {
    /// Its metadata.
    pub metadata: ObjectMeta,
    /// Its keys and values.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub data: BTreeMap<String, String>,
    /// The values that are not text, in base64.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub binary_data: BTreeMap<String, String>,
}
resource!(ConfigMap, "v1", "ConfigMap", "configmaps");

/// A Secret, with the values that the plugin's rules reveal.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Secret {
    /// Its metadata.
    pub metadata: ObjectMeta,
    /// Its type. `Opaque`, if unset.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub secret_type: Option<String>,
    /// The revealed values, in base64.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub data: BTreeMap<String, String>,
    /// The keys whose values stay in the host. In an update, removing one deletes it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_keys: Vec<String>,
    /// The annotations whose values stay in the host. They are not in `metadata`. In an update,
    /// removing one deletes it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden_annotations: Vec<String>,
}
resource!(Secret, "v1", "Secret", "secrets");

impl Secret {
    /// A revealed value.
    pub fn value(&self, key: &str) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.data.get(key)?).ok()
    }

    /// Sets a value.
    pub fn set_value(&mut self, key: impl Into<String>, value: impl AsRef<[u8]>) {
        self.data.insert(key.into(), BASE64_STANDARD.encode(value));
    }

    /// Whether it has this key, revealed or hidden.
    pub fn has_key(&self, key: &str) -> bool {
        self.data.contains_key(key) || self.hidden_keys.iter().any(|hidden| hidden == key)
    }
}

/// Shows no values, and no annotations, which may hold copies of them.
impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let metadata = ObjectMeta {
            annotations: BTreeMap::new(),
            ..self.metadata.clone()
        };
        f.debug_struct("Secret")
            .field("metadata", &metadata)
            .finish_non_exhaustive()
    }
}

/// An object of any kind, with only its metadata.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PartialObject {
    /// Its metadata.
    pub metadata: ObjectMeta,
}
