//! Parses JSON, with errors that name the field at fault and quote no value.

use crate::{Error, Result};
use oarlock_contract::errors::in_plain_words;
use serde::de::DeserializeOwned;

pub(crate) fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    if let Ok(value) = serde_json::from_str(json) {
        return Ok(value);
    }
    // Tracking the path is slow, so only a failed parse is repeated with it.
    let mut deserializer = serde_json::Deserializer::from_str(json);
    let parsed = serde_path_to_error::deserialize(&mut deserializer);
    parsed.map_err(|error| Error::new(in_plain_words(error)))
}
