//! Takes a value apart. Each part has the sources of the whole.

use super::scalar::At;
use crate::capability::error::Error;
use crate::capability::handles::Held;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::secrets::FieldOptions;
use oarlock_text::json;
use serde::de::DeserializeSeed;
use serde_json::Value;
use serde_json::value::RawValue;

const LARGEST_YAML: usize = 1 << 20;
const MOST_YAML_VALUES: usize = 25_000;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// The field at a JSON pointer.
pub fn field(source: &Held, pointer: &str, options: &FieldOptions) -> Result<Held, Error> {
    let document = parse(source, options)?;
    let text = match options.locate(&document, pointer) {
        Some((_, Value::String(text))) => text.clone(),
        Some((path, other)) if options.any_type => {
            as_written(source, &path, other, options).unwrap_or_else(|| other.to_string())
        }
        Some(_) => {
            return Err(Error::NotFound(format!(
                "the value has no string at {pointer}: for other types, ask for `anyType`"
            )));
        }
        None => {
            return Err(Error::NotFound(format!(
                "the value has no field at {pointer}"
            )));
        }
    };
    Ok(Held {
        bytes: text.into(),
        sources: source.sources.clone(),
    })
}

/// The keys of the object at a JSON pointer, or the indexes of the array.
pub fn keys(source: &Held, pointer: &str, options: &FieldOptions) -> Result<Vec<String>, Error> {
    let keys = options.keys(&parse(source, options)?, pointer);
    keys.ok_or_else(|| Error::NotFound(format!("the value has no object or array at {pointer:?}")))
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

fn text_of(source: &Held) -> &[u8] {
    let bytes = &source.bytes[..];
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

fn parse(source: &Held, options: &FieldOptions) -> Result<Value, Error> {
    if options.yaml {
        parse_yaml(text_of(source))
    } else {
        parse_json(text_of(source))
    }
}

/// The document's own text for a field that it is known to have, where that can pass for JSON or is
/// a number or a boolean.
fn as_written(
    source: &Held,
    path: &[String],
    field: &Value,
    options: &FieldOptions,
) -> Option<String> {
    let text = text_of(source);
    if !options.yaml {
        let mut parser = serde_json::Deserializer::from_slice(text);
        let raw = At::<&RawValue>::new(path).deserialize(&mut parser).ok()??;
        return Some(raw.get().to_owned());
    }
    if !field.is_number() && !field.is_boolean() {
        return None;
    }
    let found =
        serde_saphyr::with_deserializer_from_slice_with_options(text, yaml_options(), |parser| {
            At::<String>::new(path).deserialize(parser)
        });
    found.ok()?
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
    serde_saphyr::from_slice_with_options(bytes, yaml_options()).map_err(|_| {
        Error::invalid(format!(
            "the value is not one YAML document of up to {MOST_YAML_VALUES} values"
        ))
    })
}

fn yaml_options() -> serde_saphyr::Options {
    // The budget counts what aliases expand to.
    serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_nodes: MOST_YAML_VALUES, max_total_scalar_bytes: LARGEST_YAML },
        duplicate_keys: serde_saphyr::DuplicateKeyPolicy::LastWins,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_of_any_type_is_as_it_is_written() {
        let json = "\u{feff}{\"a/b\": [0, 1.10, 123456789012345678901234], \"On\": true, \"o\": {\"n\": null}}";
        let yaml = "\u{feff}base: &b {pin: 0123}\r\nv: [1, 1.10, no, 0x1F]\r\nm: {<<: *b}\r\no: {n: [1, a]}\r\n";
        for (document, pointer, expected) in [
            (json, "/a~1b/1", "1.10"),
            (json, "/a~1b/2", "123456789012345678901234"),
            (json, "/on", "true"),
            (json, "/o", r#"{"n": null}"#),
            (json, "/o/n", "null"),
            (yaml, "/v/1", "1.10"),
            (yaml, "/v/2", "no"),
            (yaml, "/v/3", "0x1F"),
            (yaml, "/m/pin", "0123"),
            (yaml, "/o", r#"{"n":[1,"a"]}"#),
        ] {
            let source = Held {
                bytes: document.into(),
                sources: Default::default(),
            };
            let options = FieldOptions {
                yaml: document == yaml,
                ignore_case: true,
                any_type: true,
            };
            let found = field(&source, pointer, &options).unwrap();
            assert_eq!(found.bytes, expected, "{pointer}");
        }
    }
}
