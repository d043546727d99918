//! What a YAML scalar means to kubectl, whose parser is go-yaml 2.

use super::error::Problem;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use serde_saphyr::granit_parser::{ScalarStyle, Tag};

/// A scalar whose type is known.
pub enum Scalar {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl Scalar {
    /// Works out the type from the tag, the quotes and the text.
    pub fn resolve(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Self, Problem> {
        let as_text = || Self::Text(text.to_owned());
        let Some(tag) = tag else {
            return match style {
                ScalarStyle::Plain => Ok(Self::plain(text)),
                _ => Ok(as_text()),
            };
        };
        let standard_type = tag.suffix_in_namespace("tag:yaml.org,2002:");
        match (standard_type.as_deref(), Self::plain(text)) {
            (Some("null"), value @ Self::Null)
            | (Some("bool"), value @ Self::Boolean(_))
            | (Some("int" | "float"), value @ Self::Integer(_))
            | (Some("float"), value @ Self::Float(_)) => Ok(value),
            (Some("null" | "bool" | "int" | "float"), _) => Err(Problem::WrongTag),
            (Some("binary"), _) => {
                let base64: String = text.split_whitespace().collect();
                let bytes = BASE64_STANDARD
                    .decode(base64)
                    .map_err(|_| Problem::WrongTag)?;
                Ok(Self::Text(String::from_utf8_lossy(&bytes).into_owned()))
            }
            _ => Ok(as_text()),
        }
    }

    /// A scalar with no quotes and no tag.
    fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
                Self::Boolean(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off"
            | "OFF" => Self::Boolean(false),
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ => Self::number(text).unwrap_or_else(|| Self::Text(text.to_owned())),
        }
    }

    fn number(text: &str) -> Option<Self> {
        if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) {
            return None;
        }
        let digits = text.replace('_', "");
        if let Some(integer) = integer(&digits) {
            return match i64::try_from(integer) {
                Ok(integer) => Some(Self::Integer(integer)),
                Err(_) => Some(Self::Float(integer as f64)),
            };
        }
        match digits.parse::<f64>() {
            // Rust also reads `+inf`, `-nan` and `1e999`, which are text to kubectl.
            Ok(float) if float.is_finite() => Some(Self::Float(float)),
            _ => None,
        }
    }

    /// The value as the API server would return it.
    pub fn into_value(self) -> Result<Value, Problem> {
        match self {
            Self::Null => Ok(Value::Null),
            Self::Boolean(boolean) => Ok(boolean.into()),
            Self::Integer(integer) => Ok(integer.into()),
            Self::Float(float) if float.is_finite() => Ok(stored_float(float)),
            Self::Float(_) => Err(Problem::NotFinite),
            Self::Text(text) => Ok(text.into()),
        }
    }
}

/// An integer of 64 bits as Go writes it: a leading zero makes it octal.
fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    Some(sign * magnitude)
}

/// JSON has only text for keys, so `on:` becomes `"true"` and `0x10:` becomes `"16"`.
pub fn key(value: Value) -> Result<String, Problem> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(boolean) => Ok(boolean.to_string()),
        Value::Number(number) if number.is_i64() => Ok(number.to_string()),
        Value::Number(number) => {
            // kubectl rounds such a key to 32 bits, and outside this range gives it an exponent.
            let rounded = number.as_f64().unwrap_or_default() as f32;
            if (1e-4..1e6).contains(&rounded.abs()) {
                Ok(rounded.to_string())
            } else {
                Err(Problem::UnusableKey)
            }
        }
        Value::Null | Value::Array(_) | Value::Object(_) => Err(Problem::UnusableKey),
    }
}

/// Go writes a whole float with no fraction, so `1.0` and `1e3` come back as integers.
fn stored_float(float: f64) -> Value {
    let text = float.to_string();
    if let Ok(integer) = text.parse::<i64>() {
        return integer.into();
    }
    text.parse::<u64>().map_or(float.into(), Value::from)
}
