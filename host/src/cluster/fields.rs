//! The top level of a JSON object from the API server, with each name and value left as the text
//! that it is.

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// The names that it is asked about are plain words, which the server never escapes.
pub struct Fields<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Fields<'a> {
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0
            .iter()
            .find(|(other, _)| *other == name)
            .map(|(_, value)| *value)
    }

    /// The object with no fields but these.
    pub fn only(mut self, names: &[&str]) -> String {
        self.0.retain(|(name, _)| names.contains(name));
        self.rewrite(&[], &[])
    }

    /// The object, with the fields of `set` first and without those of `removed`.
    pub fn rewrite(&self, set: &[(&str, &str)], removed: &[&str]) -> String {
        let is_kept = |(name, _): &&(&str, &str)| {
            !removed.contains(name) && set.iter().all(|(other, _)| other != name)
        };
        let fields = || set.iter().chain(self.0.iter().filter(is_kept));
        let mut json = String::with_capacity(
            fields()
                .map(|(name, value)| name.len() + value.len() + 4)
                .sum::<usize>()
                + 2,
        );
        json.push('{');
        for (index, (name, value)) in fields().enumerate() {
            json.extend([if index == 0 { "\"" } else { ",\"" }, name, "\":", value]);
        }
        json + "}"
    }
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let quoted = name.get();
            self.0.push((
                quoted.get(1..quoted.len() - 1).unwrap_or_default(),
                value.get(),
            ));
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_replaced_or_removed_stays_as_it_was_written() {
        let fields: Fields =
            serde_json::from_str(r#"{ "\"\u003c": [1.0, {"a": 2}], "": "", "a": 3, "b": 4 }"#)
                .unwrap();
        assert_eq!(fields.get("a"), Some("3"));
        assert_eq!(
            fields.rewrite(&[("b", "5")], &["a"]),
            r#"{"b":5,"\"\u003c":[1.0, {"a": 2}],"":""}"#
        );
        assert_eq!(
            serde_json::from_str::<Fields>("{}")
                .unwrap()
                .rewrite(&[], &[]),
            "{}"
        );
    }
}
