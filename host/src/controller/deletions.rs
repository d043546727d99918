//! The deletions of primary objects that a controller has yet to hear of.
//!
//! The queue holds only names, so it cannot tell that an object was deleted if another has taken its
//! name since. These are noted while the plugin is suspended, too.
//!
//! A deletion is noted under the store's lock. So a reconcile that finds its key's oldest deletion
//! unchanged after it has read the object knows of every deletion that came before that object.

use super::watch_set::PRIMARY;
use super::watched::Watched;
use crate::cluster::{Resource, Subscription, Timing, Update};
use ahash::AHashMap;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

/// Of less than 1 KiB each. A module's controllers have equal parts of it.
const MOST_DELETIONS: usize = 50_000;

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
        }
        if of_key.is_empty() {
            state.by_key.remove(key);
        }
    }

    /// The controller's filter does not want to hear of it.
    pub fn dismiss(&self, key: &Key, uid: &str) {
        let state = &mut *self.0.lock();
        let Some(of_key) = state.by_key.get_mut(key) else {
            return;
        };
        let before = of_key.len();
        of_key.retain(|deletion| *deletion.uid != *uid);
        state.count -= before - of_key.len();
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
