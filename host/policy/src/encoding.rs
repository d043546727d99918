//! The bytes that the server gets for a body.

use crate::body::Body;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Makes a write fail unless the object is still the one that was checked, or still absent.
#[derive(Clone, Copy)]
pub struct Pin<'a> {
    pub(crate) uid: Option<&'a str>,
    pub(crate) version: &'a str,
}

impl<'a> Pin<'a> {
    /// An apply with a resource version creates an absent object and conflicts with a present
    /// one. No object has version 1: that is the revision of an empty etcd.
    pub const ABSENT: Self = Self::to_version("1");

    /// An apply would still create the object, had it been deleted.
    pub const fn to_version(version: &'a str) -> Self {
        Self { uid: None, version }
    }

    pub fn version(&self) -> &'a str {
        self.version
    }
}

/// A part of a body, which borrows all that a pin leaves as it is.
#[derive(Serialize)]
#[serde(untagged)]
enum Part<'a> {
    Kept(&'a Value),
    Text(&'a str),
    Fields(BTreeMap<&'a str, Part<'a>>),
}

impl Body {
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(&self.value)
    }

    pub fn to_pinned_bytes(&self, pin: Pin) -> Vec<u8> {
        if let Value::Array(operations) = &self.value {
            let path = "/metadata/resourceVersion";
            let pinning = json!({"op": "add", "path": path, "value": pin.version});
            return encode(&Vec::from_iter(operations.iter().chain([&pinning])));
        }
        let mut metadata = fields_of(&self.value["metadata"]);
        metadata.insert("resourceVersion", Part::Text(pin.version));
        metadata.extend(pin.uid.map(|uid| ("uid", Part::Text(uid))));
        let mut top = fields_of(&self.value);
        top.insert("metadata", Part::Fields(metadata));
        encode(&top)
    }
}

fn fields_of(object: &Value) -> BTreeMap<&str, Part<'_>> {
    let mut fields = BTreeMap::new();
    for (name, value) in object.as_object().into_iter().flat_map(Map::iter) {
        fields.insert(name.as_str(), Part::Kept(value));
    }
    fields
}

fn encode(body: &impl Serialize) -> Vec<u8> {
    let text = serde_json::to_string(body).expect("maps with text for keys serialize");
    if text.is_ascii() && !text.contains('\u{7f}') {
        return text.into_bytes();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_special_in_yaml(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped.into_bytes()
}

/// An apply is read as YAML, in which these are line breaks or not allowed. They occur only within
/// strings.
fn is_special_in_yaml(c: char) -> bool {
    matches!(
        c,
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
    )
}
