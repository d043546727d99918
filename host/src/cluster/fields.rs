//! The top level of a JSON object from the API server, with each name and value left as the text
//! that it is.

use serde::de::value::MapDeserializer;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::fmt;

/// The names that it is asked about are plain words, which the server never escapes.
#[derive(Default)]
pub struct Fields<'a>(Vec<(&'a str, &'a RawValue)>);

impl<'a> Fields<'a> {
    /// With room for the fields of most objects.
    pub(super) fn new() -> Self {
        Self(Vec::with_capacity(12))
    }

    pub(super) fn push(&mut self, name: &'a str, value: &'a RawValue) {
        self.0.push((name, value));
    }

    pub fn get(&self, name: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().find(|(other, _)| *other == name)?;
        Some(value.get())
    }

    /// Parses these fields as a struct, and does not look at the others.
    pub(super) fn parse<T: Deserialize<'a>>(&self, names: &[&str]) -> serde_json::Result<T> {
        let wanted = self.0.iter().filter(|(name, _)| names.contains(name));
        T::deserialize(MapDeserializer::new(wanted.copied()))
    }

    /// The object with no fields but these.
    pub fn only(mut self, names: &[&str]) -> String {
        self.0.retain(|(name, _)| names.contains(name));
        self.rewrite(&[], &[])
    }

    /// The object, with the fields of `set` first and without those of `removed`.
    pub fn rewrite(&self, set: &[(&str, &str)], removed: &[&str]) -> String {
        let is_kept = |(name, _): &(&str, &str)| {
            !removed.contains(name) && set.iter().all(|(other, _)| other != name)
        };
        let own = self.0.iter().map(|(name, value)| (*name, value.get()));
        let fields = set.iter().copied().chain(own.filter(is_kept));
        let length_of = |(name, value): (&str, &str)| name.len() + value.len() + r#","":"#.len();
        let length: usize = fields.clone().map(length_of).sum();

        let mut json = String::with_capacity(length + "{}".len());
        json.push('{');
        for (index, (name, value)) in fields.enumerate() {
            json.push_str(if index == 0 { "\"" } else { ",\"" });
            json.push_str(name);
            json.push_str("\":");
            json.push_str(value);
        }
        json.push('}');
        json
    }
}

/// The next field's name, as it is written between its quotes.
pub(super) fn next_name<'de, A: MapAccess<'de>>(map: &mut A) -> Result<Option<&'de str>, A::Error> {
    let quoted = map.next_key::<&RawValue>()?.map(RawValue::get);
    Ok(quoted.map(|quoted| quoted.get(1..quoted.len() - 1).unwrap_or_default()))
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::new())
    }
}

impl<'de> Visitor<'de> for Fields<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(name) = next_name(&mut map)? {
            self.push(name, map.next_value()?);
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
