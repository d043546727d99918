//! Sizes and durations, as Kubernetes users write them.

use jiff::SignedDuration;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

const SUFFIXES: [(&str, u64); 7] = [
    ("Gi", 1 << 30),
    ("Mi", 1 << 20),
    ("Ki", 1 << 10),
    ("G", 1_000_000_000),
    ("M", 1_000_000),
    ("k", 1000),
    ("", 1),
];
const LONGEST_SPAN: Duration = Duration::from_secs(365 * 24 * 3600);

/// A number of bytes, such as `64Mi`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "String")]
pub struct ByteSize(pub u64);

/// A duration, such as `1m30s`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value", into = "String")]
pub struct Span(pub Duration);

impl FromStr for ByteSize {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        for (suffix, unit) in SUFFIXES {
            if let Some(digits) = text.strip_suffix(suffix)
                && let Ok(count) = digits.parse::<u64>()
                && let Some(bytes) = count.checked_mul(unit)
            {
                return Ok(Self(bytes));
            }
        }
        Err(format!(
            "{text:?} is not a size: write a whole number with Ki, Mi or Gi, such as 64Mi"
        ))
    }
}

impl fmt::Display for ByteSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (suffix, unit) = SUFFIXES
            .iter()
            .find(|(_, unit)| self.0.is_multiple_of(*unit))
            .unwrap_or(&("", 1));
        write!(f, "{}{suffix}", self.0 / unit)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(signed) = text.parse::<SignedDuration>()
            && let Ok(duration) = Duration::try_from(signed)
            && duration <= LONGEST_SPAN
        {
            return Ok(Self(duration));
        }
        Err(format!(
            "{text:?} is not a duration of up to a year: write it as 500ms, 2s or 1h30m"
        ))
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.subsec_nanos() {
            0 => write!(f, "{}s", self.0.as_secs()),
            nanos if nanos.is_multiple_of(1_000_000) => write!(f, "{}ms", self.0.as_millis()),
            nanos => write!(f, "{}.{nanos:09}s", self.0.as_secs()),
        }
    }
}

/// Serializes a type through its `Display` and `FromStr`, and gives it this schema.
macro_rules! as_text {
    ($type:ident, $schema:tt) => {
        impl TryFrom<serde_json::Value> for $type {
            type Error = String;

            fn try_from(value: serde_json::Value) -> Result<Self, String> {
                match value {
                    serde_json::Value::String(text) => text.parse(),
                    other => other.to_string().parse(),
                }
            }
        }

        impl From<$type> for String {
            fn from(value: $type) -> Self {
                value.to_string()
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

as_text!(ByteSize, {
    "x-kubernetes-int-or-string": true,
    "pattern": "^[0-9]+([KMG]i|[kMG])?$",
});
as_text!(Span, {
    "type": "string",
    "pattern": "^([0-9]+h)?([0-9]+m)?([0-9]+(\\.[0-9]+)?s)?([0-9]+ms)?$",
    "minLength": 2,
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_in_kubernetes() {
        for (text, bytes) in [
            ("64Mi", 64 << 20),
            ("1Gi", 1 << 30),
            ("5M", 5_000_000),
            ("123", 123),
        ] {
            assert_eq!(text.parse(), Ok(ByteSize(bytes)));
            assert_eq!(ByteSize(bytes).to_string(), text);
        }
        for text in ["", "64MB", "64m", "-1", "99999999999999Gi"] {
            assert!(text.parse::<ByteSize>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_duration_is_printed_exactly() {
        for text in ["90s", "1500ms", "0.000005000s"] {
            assert_eq!(text.parse::<Span>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_duration_needs_a_unit() {
        assert_eq!("1m30s".parse(), Ok(Span(Duration::from_secs(90))));
        for text in ["60", "-2s", "", "99999999h"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }
}
