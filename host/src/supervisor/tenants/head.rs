//! The metadata that orders objects, and tells an edit from a write of the status.

use crate::cluster::Object;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Head {
    /// In UTC, so it sorts as text.
    #[serde(rename = "creationTimestamp")]
    pub created: String,
    uid: String,
    generation: i64,
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
struct Document {
    metadata: Head,
}

impl Head {
    pub fn of(object: &Object) -> Self {
        let document: Document = serde_json::from_str(&object.json).unwrap_or_default();
        document.metadata
    }
}
