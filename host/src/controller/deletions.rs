//! The deletions of primary objects that a controller has yet to hear of.
//!
//! The queue holds only names, so it cannot tell that an object was deleted if another has taken its
//! name since. These are noted while the plugin is suspended, too.
//!
//! A deletion is noted under the store's lock. So a reconcile that finds its key's oldest deletion
//! unchanged after it has read the object knows of every deletion that came before that object.

use super::watch_set::PRIMARY;
use super::watched::Watched;
use crate::cluster::{Object, Resource, Subscription, Timing, Update};
use ahash::AHashMap;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

/// Of less than 1 KiB each. A module's controllers have equal parts of it.
const MOST_DELETIONS: usize = 50_000;
/// Of the last states that are kept. It is divided likewise.
const MOST_KEPT_BYTES: usize = 16 << 20;

/// An object has gone from the primary watch. It may only have left that watch's selectors.
#[derive(Clone, PartialEq)]
pub struct Deletion {
    pub resource: Arc<Resource>,
    pub uid: Box<str>,
    /// An object that leaves the watch, returns and is then deleted is noted twice.
    repeats: u32,
}

/// The oldest deletion of a key as its reconcile began, if it had any.
pub struct Noted<'a> {
    pub deletion: Option<Deletion>,
    pub all: &'a Deletions,
}

#[derive(Default)]
pub struct Deletions(Mutex<State>);

#[derive(Default)]
struct State {
    /// The oldest of each name is first.
    by_key: AHashMap<Arc<Key>, VecDeque<Deletion>>,
    count: usize,
    last_states: LastStates,
}

/// Deleted objects, for a controller that hears of a deletion only through its filter or `map`.
#[derive(Default)]
struct LastStates {
    by_uid: AHashMap<Box<str>, Arc<Object>>,
    bytes: usize,
}

impl LastStates {
    fn keep(&mut self, object: &Arc<Object>, most_bytes: usize) {
        self.forget(&object.uid);
        if self.bytes + object.size() <= most_bytes {
            self.bytes += object.size();
            self.by_uid.insert(object.uid.clone(), object.clone());
        }
    }

    fn forget(&mut self, uid: &str) {
        if let Some(object) = self.by_uid.remove(uid) {
            self.bytes -= object.size();
        }
    }
}

impl Deletions {
    /// Notes a revision's deletions, if it asks about them. The result keeps its watches running.
    pub fn follow(self: &Arc<Self>, watched: &Arc<Watched>) -> Option<Subscription> {
        if !watched.controller().deletions {
            return None;
        }
        let deletions = self.clone();
        let kept = watched.clone();
        let subscription: Subscription = Arc::new(move |update| deletions.on_update(&kept, update));
        watched
            .view(PRIMARY)
            .subscribe(Timing::WithChange, &subscription);
        Some(subscription)
    }

    fn on_update(&self, watched: &Watched, Update { change, .. }: &Update) {
        let Some(old) = change.old.as_ref().filter(|_| change.edit().is_none()) else {
            return;
        };
        if !watched.visibility(watched.watch(PRIMARY))(old) {
            return;
        }
        let deletion = Deletion {
            resource: watched.view(PRIMARY).query.resource.clone(),
            uid: old.uid.clone(),
            repeats: 0,
        };
        if !self.add(old.key.clone(), deletion, watched.part_of(MOST_DELETIONS)) {
            watched.plugin.meters.forgotten_deletions.inc();
        }
        if watched.is_guarded(PRIMARY) || watched.has_only_mapped_keys() {
            self.keep_last_state(old, watched.part_of(MOST_KEPT_BYTES));
        }
    }

    fn keep_last_state(&self, object: &Arc<Object>, most_bytes: usize) {
        let state = &mut *self.0.lock();
        let mut of_key = state.by_key.get(&object.key).into_iter().flatten();
        if of_key.any(|deletion| deletion.uid == object.uid) {
            state.last_states.keep(object, most_bytes);
        }
    }

    /// The deleted object, if it was kept and this controller may be asked about it.
    pub fn last_state(&self, deletion: &Deletion, watched: &Watched) -> Option<Arc<Object>> {
        let object = self.0.lock().last_states.by_uid.get(&deletion.uid)?.clone();
        let is_visible = watched.visibility(watched.watch(PRIMARY));
        let is_of_watch = *deletion.resource == *watched.primary_resource();
        (is_of_watch && is_visible(&object)).then_some(object)
    }

    /// All the objects that [`Self::last_state`] gives. The other deletions are forgotten.
    pub fn last_states(&self, watched: &Watched) -> Vec<Arc<Object>> {
        let by_key = self.0.lock().by_key.clone();
        let mut objects = Vec::new();
        for (key, deletions) in by_key {
            for deletion in deletions {
                match self.last_state(&deletion, watched) {
                    Some(object) => objects.push(object),
                    None => {
                        self.dismiss(&key, &deletion.uid);
                        watched.plugin.meters.forgotten_deletions.inc();
                    }
                }
            }
        }
        objects
    }

    /// Tells whether there was room.
    fn add(&self, key: Arc<Key>, deletion: Deletion, most: usize) -> bool {
        let state = &mut *self.0.lock();
        if state.count >= most {
            return false;
        }
        let of_key = state.by_key.entry(key).or_default();
        // Two revisions hear of it during a trial.
        match of_key.iter_mut().find(|known| known.uid == deletion.uid) {
            Some(known) => known.repeats += 1,
            None => {
                of_key.push_back(deletion);
                state.count += 1;
            }
        }
        true
    }

    pub fn oldest(&self, key: &Key) -> Option<Deletion> {
        self.0.lock().by_key.get(key)?.front().cloned()
    }

    /// Does nothing if it has been noted again meanwhile.
    pub fn remove(&self, key: &Key, deletion: &Deletion) {
        let state = &mut *self.0.lock();
        let Some(of_key) = state.by_key.get_mut(key) else {
            return;
        };
        if of_key.pop_front_if(|oldest| oldest == deletion).is_some() {
            state.count -= 1;
            state.last_states.forget(&deletion.uid);
        }
        if of_key.is_empty() {
            state.by_key.remove(key);
        }
    }

    /// The controller's filter or `map` does not want to hear of it.
    pub fn dismiss(&self, key: &Key, uid: &str) {
        let state = &mut *self.0.lock();
        let Some(of_key) = state.by_key.get_mut(key) else {
            return;
        };
        let before = of_key.len();
        of_key.retain(|deletion| *deletion.uid != *uid);
        state.count -= before - of_key.len();
        state.last_states.forget(uid);
        if of_key.is_empty() {
            state.by_key.remove(key);
        }
    }

    pub fn keys(&self) -> Vec<Arc<Key>> {
        self.0.lock().by_key.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deletion_that_is_noted_again_during_its_reconcile_stays_and_there_is_a_bound() {
        let deletions = Deletions::default();
        let key = Arc::new(Key::new(None, "a"));
        let of = |uid: &str| Deletion {
            resource: Resource::namespaced("v1", "pods", "Pod").into(),
            uid: uid.into(),
            repeats: 0,
        };
        deletions.add(key.clone(), of("first"), MOST_DELETIONS);
        let left_the_watch = deletions.oldest(&key).unwrap();
        deletions.add(key.clone(), of("first"), MOST_DELETIONS);
        deletions.remove(&key, &left_the_watch);
        deletions.remove(&key, &deletions.oldest(&key).unwrap());
        assert!(deletions.keys().is_empty());

        let add = |number: usize| {
            deletions.add(
                Key::new(None, &number.to_string()).into(),
                of(""),
                MOST_DELETIONS,
            )
        };
        assert!((0..MOST_DELETIONS).all(add) && !add(MOST_DELETIONS));
    }
}
