//! The part of a pass that asks `map` about every object, for a controller with `anyKey`.
//!
//! A walk holds only names, and looks up one object at a time. So it takes no room in the backlog
//! of changes, and `map` gets each object as it is by then.

use super::watch_set::PRIMARY;
use super::watched::Watched;
use crate::cluster::{Change, Object};
use oarlock_contract::describe::Trigger;
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

pub struct Walk {
    /// Primary objects whose deletion `map` has yet to hear of. They come first.
    deleted: Vec<Arc<Object>>,
    /// The places of the watches that are left. It is in the last.
    places: Vec<usize>,
    /// What is left of that watch. Unset until the walk reaches it.
    keys: Option<Vec<Arc<Key>>>,
    pub has_begun: bool,
}

impl Walk {
    /// Gives none if a pass asks `map` nothing.
    pub fn of(watched: &Watched, deleted: Vec<Arc<Object>>) -> Option<Self> {
        let controller = watched.controller();
        let watches = controller.all_watches().enumerate();
        let mapping = watches.filter(|(_, watch)| watch.trigger == Some(Trigger::Map {}));
        let mut places = Vec::from_iter(mapping.map(|(place, _)| place));
        places.reverse();
        (controller.any_key && !places.is_empty()).then_some(Self {
            deleted,
            places,
            keys: None,
            has_begun: false,
        })
    }

    /// The next change to ask about, with the place of its watch.
    pub fn next(&mut self, watched: &Watched) -> Option<(usize, Change)> {
        self.has_begun = true;
        if let Some(object) = self.deleted.pop() {
            let change = Change {
                old: Some(object),
                new: None,
            };
            return Some((PRIMARY, change));
        }
        loop {
            let place = *self.places.last()?;
            if let Some(object) = self.next_object(watched, place) {
                let change = Change {
                    old: None,
                    new: Some(object),
                };
                return Some((place, change));
            }
            self.places.pop();
            self.keys = None;
        }
    }

    fn next_object(&mut self, watched: &Watched, place: usize) -> Option<Arc<Object>> {
        let view = watched.view(place);
        let all_keys = || view.objects().map(|object| object.key.clone()).collect();
        let keys = self.keys.get_or_insert_with(all_keys);
        let is_visible = watched.visibility(watched.watch(place));
        std::iter::from_fn(|| keys.pop())
            .filter_map(|key| view.cached(&key))
            .find(|object| is_visible(object))
    }
}

/// A key that is queued behind all that a walk has found, so that a trial waits for those. It is
/// never reconciled. No object has an empty namespace, nor does any key from `map`.
pub fn end_marker() -> Arc<Key> {
    Key::new(Some(""), "").into()
}

pub fn is_end_marker(key: &Key) -> bool {
    key.namespace.as_deref() == Some("")
}
