//! JSON from a plugin or an object, read as what it says.

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use std::fmt;

/// Under such a key, serde_json's own `Value` parses a string as JSON again, past the limits on a
/// text's values.
const RESERVED: &str = "$serde_json::private::";

/// Of duplicate keys, the last counts.
pub fn parse(json: &[u8]) -> serde_json::Result<Value> {
    serde_json::from_slice(json).map(|Plain(value)| value)
}

struct Plain(Value);

impl<'de> Deserialize<'de> for Plain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Builder).map(Self)
    }
}

struct Builder;

macro_rules! scalars {
    ($($visit:ident($type:ty)),*) => {$(
        fn $visit<E>(self, value: $type) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .map(|item| item.map(|Plain(value)| value))
            .collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, Plain(value))) = fields.next_entry::<String, _>()? {
            if key.starts_with(RESERVED) {
                return Err(A::Error::custom(format!(
                    "a key may not start with {RESERVED}"
                )));
            }
            object.insert(key, value);
        }
        Ok(object.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn ordinary_json_reads_as_usual() {
        let value = json!({"a": [1, -2, 0.5, true, null, "é"], "$schema": {}});
        assert_eq!(parse(value.to_string().as_bytes()).unwrap(), value);
    }

    #[test]
    fn depth_is_limited_and_json_cannot_hide_in_a_string() {
        assert!(
            parse("[".repeat(100_000).as_bytes())
                .unwrap_err()
                .to_string()
                .contains("recursion limit")
        );
        let hiding = br#"[{"\u0024serde_json::private::RawValue": "[[]]"}]"#;
        assert_eq!(
            serde_json::from_slice::<Value>(hiding).unwrap(),
            json!([[[]]])
        );
        assert!(parse(hiding).unwrap_err().to_string().contains(RESERVED));
    }
}
