//! What the cache knows of a Secret beside its JSON.

use oarlock_policy::secret::Annotations;
use serde_json::{Map, Value};
use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

/// Its key is random and stays in this process, so a digest confirms no guess.
static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);

#[derive(Clone, Debug, PartialEq)]
pub struct Hidden {
    /// Each plugin gets those that its rules reveal.
    pub annotations: Option<Annotations>,
    pub digests: Digests,
}

/// Of the values of the data, by key. They tell only whether a value has changed.
#[derive(Clone, PartialEq, Hash)]
pub struct Digests(Vec<(Box<str>, u64)>);

impl Digests {
    pub fn of(secret: &Map<String, Value>) -> Self {
        let data = secret.get("data").and_then(Value::as_object);
        let digest = |(key, value): (&String, &Value)| {
            (key.as_str().into(), HASHER.hash_one(value.as_str()))
        };
        Self(data.into_iter().flatten().map(digest).collect())
    }

    fn get(&self, key: &str) -> Option<u64> {
        let (_, digest) = self.0.iter().find(|(other, _)| **other == *key)?;
        Some(*digest)
    }
}

impl std::fmt::Debug for Digests {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set()
            .entries(self.0.iter().map(|(key, _)| key))
            .finish()
    }
}

impl Hidden {
    /// Gives no answer for a path outside the data. A key has no character that a pointer escapes.
    pub fn data_differs(&self, other: &Self, path: &str) -> Option<bool> {
        if matches!(path, "/data" | "/data/*") {
            return Some(self.digests != other.digests);
        }
        let key = path.strip_prefix("/data/")?;
        Some(self.digests.get(key) != other.digests.get(key))
    }
}
