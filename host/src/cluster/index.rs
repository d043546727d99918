//! The keys of a cache's objects, by each string that they have at one path.
//!
//! An index is built from a snapshot, on a thread of its own and under no lock. The edits that
//! come meanwhile are kept, and applied to the result.

use super::object::Object;
use super::update::Update;
use oarlock_contract::kube::strings_at;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Weak};
use tokio::sync::SetOnce;

/// What a string costs beside its text, and what each of its keys costs, about.
const STRING_OVERHEAD: usize = 160;
const KEY_OVERHEAD: usize = 16;

/// Its store keeps it current for as long as someone else holds it.
pub struct Index {
    pub(super) path: String,
    state: Mutex<State>,
    built: SetOnce<()>,
}

enum State {
    Building(Vec<Edit>),
    Built(Entries),
}

#[derive(Default)]
struct Entries {
    keys: HashMap<String, BTreeSet<Arc<Key>>>,
    bytes: usize,
}

/// What one change does to one index.
pub(super) struct Edit {
    key: Arc<Key>,
    removed: Vec<String>,
    added: Vec<String>,
}

impl Entries {
    fn apply(&mut self, edit: Edit) {
        for text in edit.removed {
            let Some(keys) = self.keys.get_mut(&text) else {
                continue;
            };
            if keys.remove(&edit.key) {
                self.bytes -= KEY_OVERHEAD;
            }
            if keys.is_empty() {
                self.keys.remove(&text);
                self.bytes -= text.len() + STRING_OVERHEAD;
            }
        }
        for text in edit.added {
            let keys = self.keys.entry(text).or_insert_with_key(|text| {
                self.bytes += text.len() + STRING_OVERHEAD;
                BTreeSet::new()
            });
            if keys.insert(edit.key.clone()) {
                self.bytes += KEY_OVERHEAD;
            }
        }
    }
}

impl Index {
    pub(super) fn of(snapshot: Vec<Arc<Object>>, path: &str) -> Arc<Self> {
        let index = Arc::new(Self {
            path: path.to_owned(),
            state: Mutex::new(State::Building(Vec::new())),
            built: SetOnce::new(),
        });
        if snapshot.is_empty() {
            index.clear();
        } else {
            let unbuilt = Arc::downgrade(&index);
            tokio::task::spawn_blocking(move || Self::build(&unbuilt, snapshot));
        }
        index
    }

    /// Stops early if nobody wants the index any more.
    fn build(index: &Weak<Self>, snapshot: Vec<Arc<Object>>) -> Option<()> {
        let mut entries = Entries::default();
        for object in snapshot {
            entries.apply(Edit {
                key: object.key.clone(),
                removed: Vec::new(),
                added: index.upgrade()?.strings_of(&object.value()),
            });
        }
        let index = index.upgrade()?;
        let mut state = index.state.lock();
        if let State::Building(backlog) = &mut *state {
            for edit in backlog.drain(..) {
                entries.apply(edit);
            }
            *state = State::Built(entries);
        }
        index.built.set(()).ok()
    }

    pub async fn wait_until_built(&self) {
        self.built.wait().await;
    }

    /// About how much memory it takes, once it is built.
    pub(super) fn bytes(&self) -> usize {
        match &*self.state.lock() {
            State::Building(_) => 0,
            State::Built(entries) => entries.bytes,
        }
    }

    fn strings_of(&self, object: &Value) -> Vec<String> {
        let strings = strings_at(object, &self.path);
        strings.into_iter().map(str::to_owned).collect()
    }

    /// Gives none if the change leaves the index as it is.
    pub(super) fn edit_for(&self, update: &Update) -> Option<Edit> {
        let [removed, added] = update
            .values()
            .each_ref()
            .map(|state| self.strings_of(state));
        let key = update.change.states().next()?.key.clone();
        (removed != added).then_some(Edit {
            key,
            removed,
            added,
        })
    }

    pub(super) fn apply(&self, edits: Vec<Edit>) {
        match &mut *self.state.lock() {
            State::Building(backlog) => backlog.extend(edits),
            State::Built(entries) => edits.into_iter().for_each(|edit| entries.apply(edit)),
        }
    }

    /// For a cache that is empty now.
    pub(super) fn clear(&self) {
        *self.state.lock() = State::Built(Entries::default());
        let _was_built_before = self.built.set(());
    }

    /// In one namespace, or in all. Gives no answer while it is being built.
    pub(super) fn keys(&self, text: &str, namespace: Option<&str>) -> Option<Vec<Arc<Key>>> {
        let State::Built(entries) = &*self.state.lock() else {
            return None;
        };
        let Some(keys) = entries.keys.get(text) else {
            return Some(Vec::new());
        };
        let from = keys.range::<Key, _>(Key::new(namespace, "")..);
        Some(
            from.take_while(|key| is_in(key, namespace))
                .cloned()
                .collect(),
        )
    }
}

/// No namespace stands for all.
pub(super) fn is_in(key: &Key, namespace: Option<&str>) -> bool {
    namespace.is_none() || key.namespace.as_deref() == namespace
}
