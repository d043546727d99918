//! Parses JSON, with errors that name the field at fault and quote no value.

use crate::{Error, Result};
use oarlock_contract::errors::without_value;
use serde::de::DeserializeOwned;

pub(crate) fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    if let Ok(value) = serde_json::from_str(json) {
        return Ok(value);
    }
    // Tracking the path is slow, so only a failed parse is repeated with it.
    let mut deserializer = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        let message = without_value(error);
        match message.rsplit_once(" at line ") {
            Some((cause, _position)) => Error::new(cause),
            None => Error::new(message),
        }
    })
}
