//! A test's own access to the objects of a cluster.

use super::store::{Store, Target, view};
use super::values::text;
use crate::testing::state::with_state;
use crate::{Key, Kind, Resource};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

/// One cluster of a [`FakeHost`](crate::testing::FakeHost). These functions pass no check, and see
/// every value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FakeCluster {
    /// Unset for the host's own cluster.
    pub(crate) kubeconfig: Option<Vec<u8>>,
    pub(crate) context: Option<String>,
}

impl FakeCluster {
    /// Stores an object with its status, as another client would, and returns it with its UID and
    /// resource version. One with no UID is a new object.
    pub fn insert<T: Resource>(&self, object: impl Serialize) -> Value {
        let mut object = serde_json::to_value(object).expect("the object serializes");
        object["kind"] = T::KIND.into();
        self.insert_of(&Kind::of::<T>(), object)
    }

    /// Like [`FakeCluster::insert`], for a kind that is known only at run time.
    pub fn insert_of(&self, kind: &Kind, object: Value) -> Value {
        let metadata = &object["metadata"];
        let name = text(&metadata["name"]);
        assert!(!name.is_empty(), "the object to insert has no name");
        let target = self.target(kind, &Key::new(metadata["namespace"].as_str(), name));
        self.with_store(|store, now| store.put(&target, &object, now))
    }

    /// Removes an object at once, whatever its finalizers.
    pub fn remove(&self, kind: &Kind, key: &Key) {
        let target = self.target(kind, key);
        self.with_store(|store, _| store.remove(&target));
    }

    /// A stored object.
    pub fn object(&self, kind: &Kind, key: &Key) -> Option<Value> {
        let target = self.target(kind, key);
        self.with_store(|store, _| store.find(&target))
    }

    /// Every stored object of a kind.
    pub fn objects(&self, kind: &Kind) -> Vec<Value> {
        let kind = self.target(kind, &Key::default()).kind;
        self.with_store(|store, _| {
            let stored = store.all(&kind.resource);
            stored.map(|object| view(&kind, object)).collect()
        })
    }

    fn target(&self, kind: &Kind, key: &Key) -> Target {
        let kind = self.with_store(|store, _| {
            let served = store.resolve(&kind.api_version, &kind.plural);
            served.unwrap_or_else(|_| store.facts(&kind.api_version, &kind.plural))
        });
        let key = key.clone();
        Target { kind, key }
    }

    pub(super) fn with_store<T>(&self, access: impl FnOnce(&mut Store, Timestamp) -> T) -> T {
        with_state(|state| {
            let store = state.kube.stores.entry(self.clone()).or_default();
            access(store, state.now)
        })
    }
}
