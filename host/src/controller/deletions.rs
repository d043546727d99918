//! The deletions of primary objects that a plugin has yet to hear of.
//!
//! The queue holds only names, so it cannot tell that an object was deleted if another has taken its
//! name since. These are noted while the plugin is suspended, too.

use super::watched::Watched;
use crate::cluster::{Resource, Subscription, Update};
use ahash::AHashMap;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;

/// Of less than 1 KiB each.
const MOST_DELETIONS: usize = 50_000;

/// An object has gone from the primary watch. It may only have left that watch's selectors.
#[derive(Clone, PartialEq)]
pub struct Deletion {
    pub resource: Arc<Resource>,
    pub uid: Box<str>,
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
        if !watched.revision.description.deletions {
            return None;
        }
        let deletions = self.clone();
        let kept = watched.clone();
        let subscription: Subscription = Arc::new(move |update| deletions.on_update(&kept, update));
        watched.views().primary().subscribe(&subscription);
        Some(subscription)
    }

    fn on_update(&self, watched: &Watched, Update { change, .. }: &Update) {
        let Some(old) = change.old.as_ref().filter(|_| change.edit().is_none()) else {
            return;
        };
        if !watched.visibility(&watched.revision.description.primary)(old) {
            return;
        }
        let deletion = Deletion {
            resource: watched.views().primary().query.resource.clone(),
            uid: old.uid.clone(),
        };
        if !self.add(old.key.clone(), deletion) {
            watched.plugin.meters.forgotten_deletions.inc();
        }
    }

    /// Tells whether there was room.
    fn add(&self, key: Arc<Key>, deletion: Deletion) -> bool {
        let state = &mut *self.0.lock();
        if state.count >= MOST_DELETIONS {
            return false;
        }
        let of_key = state.by_key.entry(key).or_default();
        // Two revisions hear of it during a trial.
        if !of_key.contains(&deletion) {
            of_key.push_back(deletion);
            state.count += 1;
        }
        true
    }

    pub fn oldest(&self, key: &Key) -> Option<Deletion> {
        self.0.lock().by_key.get(key)?.front().cloned()
    }

    pub fn remove_oldest(&self, key: &Key) {
        let state = &mut *self.0.lock();
        let Some(of_key) = state.by_key.get_mut(key) else {
            return;
        };
        of_key.pop_front();
        state.count -= 1;
        if of_key.is_empty() {
            state.by_key.remove(key);
        }
    }

    pub fn keys(&self) -> Vec<Arc<Key>> {
        self.0.lock().by_key.keys().cloned().collect()
    }
}
