//! Finds a scalar as its document spells it. A parser would make `1.1` of the password `1.10`, and
//! `false` of `no`.

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny};
use serde::de::{MapAccess, SeqAccess, Visitor};
use std::fmt::{self, Formatter};
use std::marker::PhantomData;

/// Reads a `T` at the end of a path of names and indexes, and skips all else.
pub struct At<'a, T> {
    path: &'a [String],
    target: PhantomData<T>,
}

impl<'a, T> At<'a, T> {
    pub fn new(path: &'a [String]) -> Self {
        Self {
            path,
            target: PhantomData,
        }
    }

    /// What reads the child of this name, if the path leads there.
    fn child(&self, name: &str) -> Option<Self> {
        let (first, rest) = self.path.split_first()?;
        (first == name).then(|| Self::new(rest))
    }
}

impl<'de, T: Deserialize<'de>> DeserializeSeed<'de> for At<'_, T> {
    type Value = Option<T>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Option<T>, D::Error> {
        if self.path.is_empty() {
            T::deserialize(deserializer).map(Some)
        } else {
            deserializer.deserialize_any(self)
        }
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for At<'_, T> {
    type Value = Option<T>;

    fn expecting(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Option<T>, A::Error> {
        let mut found = None;
        while let Some(name) = fields.next_key::<String>()? {
            if let Some(child) = self.child(&name) {
                found = fields.next_value_seed(child)?;
            } else {
                fields.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Option<T>, A::Error> {
        let mut found = None;
        for index in 0_usize.. {
            let item = match self.child(&index.to_string()) {
                Some(child) => items.next_element_seed(child)?,
                None => items.next_element::<IgnoredAny>()?.map(|_| None),
            };
            let Some(item) = item else { break };
            found = found.or(item);
        }
        Ok(found)
    }
}
