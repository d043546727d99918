//! The cache of one watch, its indexes, and those who listen to it.
//!
//! Only the watch's task writes. Listeners hear of each change after the lock is released, in
//! order.

use super::object::Object;
use oarlock_contract::kube::{IndexMatch, strings_at};
use oarlock_contract::reconcile::Key;
use parking_lot::RwLock;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use std::time::Instant;

/// An object entered a watch, changed, or left it.
#[derive(Clone, Debug)]
pub struct Change {
    pub old: Option<Arc<Object>>,
    pub new: Option<Arc<Object>>,
}

pub type Objects = BTreeMap<Arc<Key>, Arc<Object>>;

type Listener = dyn Fn(&Change) + Send + Sync;

/// A listener is called until this is dropped.
pub type Subscription = Arc<Listener>;

#[derive(Default)]
pub struct Store {
    state: RwLock<State>,
    listeners: RwLock<Vec<Weak<Listener>>>,
}

#[derive(Default)]
struct State {
    objects: Objects,
    /// By path.
    indexes: HashMap<String, Index>,
    progress: Option<Progress>,
}

/// The keys of the objects, by each string that they have at one path.
#[derive(Default)]
struct Index(HashMap<String, BTreeSet<Arc<Key>>>);

impl Index {
    fn add(&mut self, path: &str, key: &Arc<Key>, object: &Value) {
        for text in strings_at(object, path) {
            self.0.entry(text.into()).or_default().insert(key.clone());
        }
    }

    fn remove(&mut self, path: &str, key: &Key, object: &Value) {
        for text in strings_at(object, path) {
            let Some(keys) = self.0.get_mut(text) else {
                continue;
            };
            keys.remove(key);
            if keys.is_empty() {
                self.0.remove(text);
            }
        }
    }
}

/// How far a store has followed the server.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub version: Option<u64>,
    pub heard_at: Instant,
}

impl Change {
    pub fn states(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.old.iter().chain(&self.new)
    }
}

impl State {
    fn set(&mut self, key: &Arc<Key>, new: Option<Arc<Object>>) -> Option<Change> {
        fn identity(object: &Arc<Object>) -> (&str, &str) {
            (&object.uid, &object.version)
        }
        if self.objects.get(key).map(identity) == new.as_ref().map(identity) {
            return None;
        }
        let old = match &new {
            Some(new) => self.objects.insert(key.clone(), new.clone()),
            None => self.objects.remove(key),
        };
        if !self.indexes.is_empty() {
            let before = old.as_deref().map(Object::value).unwrap_or_default();
            let after = new.as_deref().map(Object::value).unwrap_or_default();
            for (path, index) in &mut self.indexes {
                index.remove(path, key, &before);
                index.add(path, key, &after);
            }
        }
        Some(Change { old, new })
    }

    fn advance(&mut self, version: &str) {
        self.progress = Some(Progress {
            version: version.parse().ok(),
            heard_at: Instant::now(),
        });
    }
}

impl Store {
    pub fn get(&self, key: &Key) -> Option<Arc<Object>> {
        self.state.read().objects.get(key).cloned()
    }

    /// The objects in one namespace, or all.
    pub fn objects(&self, namespace: Option<&str>) -> Vec<Arc<Object>> {
        let state = self.state.read();
        let from = state
            .objects
            .range::<Key, _>(Key::new(namespace, "")..)
            .map(|(_, object)| object);
        from.take_while(|object| {
            namespace.is_none() || object.key.namespace.as_deref() == namespace
        })
        .cloned()
        .collect()
    }

    /// The objects that hold `text` at `path`, if that path is indexed.
    pub fn lookup(&self, path: &str, text: &str) -> Option<Vec<Arc<Object>>> {
        let state = self.state.read();
        let keys = state.indexes.get(path)?.0.get(text);
        Some(
            keys.into_iter()
                .flatten()
                .filter_map(|key| state.objects.get(key).cloned())
                .collect(),
        )
    }

    /// The objects that match, by the index if there is one, and else by looking at each in the
    /// namespace.
    pub fn matching(&self, index: &IndexMatch, namespace: Option<&str>) -> Vec<Arc<Object>> {
        if let Some(indexed) = self.lookup(&index.path, &index.value) {
            return indexed;
        }
        let mut objects = self.objects(namespace);
        objects.retain(|object| object.holds(index));
        objects
    }

    pub fn len(&self) -> usize {
        self.state.read().objects.len()
    }

    pub fn progress(&self) -> Option<Progress> {
        self.state.read().progress
    }

    pub fn add_index(&self, path: &str) {
        let mut state = self.state.write();
        if state.indexes.contains_key(path) {
            return;
        }
        let mut index = Index::default();
        for (key, object) in &state.objects {
            index.add(path, key, &object.value());
        }
        state.indexes.insert(path.into(), index);
    }

    /// A listener runs on the watch's own task, so it must not block.
    pub fn subscribe(&self, listener: &Subscription) {
        let mut listeners = self.listeners.write();
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(listener));
    }

    /// Takes in a watch event.
    pub fn update(&self, object: Arc<Object>, is_present: bool) {
        let change = {
            let mut state = self.state.write();
            state.advance(&object.version);
            state.set(&object.key, is_present.then(|| object.clone()))
        };
        self.notify(change);
    }

    /// Takes in a bookmark.
    pub fn advance(&self, version: &str) {
        self.state.write().advance(version);
    }

    /// Takes in a whole list. What it lacks was deleted while nobody watched.
    pub fn replace(&self, objects: Objects, version: &str) {
        let mut state = self.state.write();
        state.advance(version);
        let gone: Vec<_> = state
            .objects
            .keys()
            .filter(|key| !objects.contains_key(*key))
            .cloned()
            .collect();
        let mut changes = Vec::new();
        for (key, object) in objects {
            changes.extend(state.set(&key, Some(object)));
        }
        for key in gone {
            changes.extend(state.set(&key, None));
        }
        drop(state);
        self.notify(changes);
    }

    fn notify(&self, changes: impl IntoIterator<Item = Change>) {
        let listeners: Vec<Subscription> = self
            .listeners
            .read()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for change in changes {
            for listener in &listeners {
                listener(&change);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::object::fixture;
    use parking_lot::Mutex;
    use serde_json::json;

    fn listed(objects: &[Arc<Object>]) -> Objects {
        objects
            .iter()
            .map(|object| (object.key.clone(), object.clone()))
            .collect()
    }

    #[test]
    fn a_relist_reports_only_what_changed() {
        let store = Store::default();
        store.replace(
            listed(&["same", "changed", "gone"].map(|name| fixture(name, 1, json!({})))),
            "1",
        );
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let listener: Subscription = Arc::new(move |change| {
            let name = &change.states().next().unwrap().key.name;
            log.lock().push(format!(
                "{name} {} {}",
                change.old.is_some(),
                change.new.is_some()
            ));
        });
        store.subscribe(&listener);
        let now = [("same", 1), ("changed", 2), ("new", 3)]
            .map(|(name, version)| fixture(name, version, json!({})));
        store.replace(listed(&now), "3");
        assert_eq!(
            *seen.lock(),
            ["changed true true", "new false true", "gone true false"]
        );
    }

    #[test]
    fn an_index_follows_changes() {
        let store = Store::default();
        store.update(fixture("a", 1, json!([{"node": "x"}, {"node": "y"}])), true);
        store.add_index("/spec/*/node");
        let found = |text| store.lookup("/spec/*/node", text).unwrap().len();
        assert_eq!((found("x"), found("y")), (1, 1));
        store.update(fixture("a", 2, json!([{"node": "y"}])), true);
        assert_eq!((found("x"), found("y")), (0, 1));
        store.update(fixture("a", 3, json!([])), false);
        assert_eq!(found("y"), 0);
    }
}
