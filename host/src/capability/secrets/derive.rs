//! Makes one value from another. It has the origin of its source.

use crate::capability::error::Error;
use crate::capability::handles::Held;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::secrets::FieldOptions;
use oarlock_text::json;
use serde_json::Value;

const LARGEST_YAML: usize = 1 << 20;
const MOST_YAML_VALUES: usize = 25_000;

/// The string at a JSON pointer.
pub fn field(source: &Held, pointer: &str, options: &FieldOptions) -> Result<Held, Error> {
    let document = if options.yaml {
        parse_yaml(&source.bytes)?
    } else {
        parse_json(&source.bytes)?
    };
    let Some(text) = options.find(&document, pointer) else {
        return Err(Error::NotFound(format!(
            "the value has no string at {pointer}"
        )));
    };
    Ok(Held {
        bytes: text.to_owned().into(),
        sources: source.sources.clone(),
    })
}

pub fn base64_decoded(source: &Held) -> Result<Held, Error> {
    let text: Vec<u8> = source
        .bytes
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace())
        .collect();
    let bytes = BASE64_STANDARD
        .decode(text)
        .map_err(|_| Error::invalid("the value is not base64"))?;
    Ok(Held {
        bytes: bytes.into(),
        sources: source.sources.clone(),
    })
}

fn parse_json(bytes: &[u8]) -> Result<Value, Error> {
    json::check_size(bytes)?;
    json::parse(bytes).map_err(|_| Error::invalid("the value is not JSON"))
}

fn parse_yaml(bytes: &[u8]) -> Result<Value, Error> {
    if bytes.len() > LARGEST_YAML {
        return Err(Error::too_large(format!(
            "YAML may have {} MiB",
            LARGEST_YAML >> 20
        )));
    }
    // The budget counts what aliases expand to.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: MOST_YAML_VALUES, max_total_scalar_bytes: LARGEST_YAML },
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    };
    serde_saphyr::from_slice_with_options(bytes, options).map_err(|_| {
        Error::invalid(format!(
            "the value is not one YAML document of up to {MOST_YAML_VALUES} values"
        ))
    })
}
