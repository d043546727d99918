//! An object's fields and those of its metadata, found in one scan of its text.
//!
//! An event or a page has this in the object's place, so that their own parse is that scan.

use super::error::Error;
use super::fields::{Fields, next_name};
use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, Visitor};
use std::fmt;

pub struct Outline<'a> {
    pub metadata: Fields<'a>,
    /// All but the metadata.
    pub rest: Fields<'a>,
}

/// Checks all of the text for UTF-8 at once, which is quicker than value by value.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Error> {
    let text = str::from_utf8(json).map_err(|error| Error::BadReply {
        column: error.valid_up_to() + 1,
    })?;
    Ok(serde_json::from_str(text)?)
}

impl<'de: 'a, 'a> Deserialize<'de> for Outline<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Scan)
    }
}

struct Scan;

impl<'de> Visitor<'de> for Scan {
    type Value = Outline<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut metadata = None;
        let mut rest = Fields::new();
        while let Some(name) = next_name(&mut map)? {
            if name != "metadata" {
                rest.push(name, map.next_value()?);
            } else if metadata.replace(map.next_value()?).is_some() {
                return Err(A::Error::duplicate_field("metadata"));
            }
        }
        Ok(Outline {
            metadata: metadata.unwrap_or_default(),
            rest,
        })
    }
}
