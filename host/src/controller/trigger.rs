//! Listens to a revision's watches, and queues the primary objects that each change concerns.

use super::active::Active;
use super::inbox::{Inbox, Mapping};
use super::judge::Touch;
use super::queue::Priority;
use crate::cluster::{Change, Object, Part, Resource, Subscription};
use oarlock_contract::describe::{Trigger, Watch};
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

/// The primary watch's place in a description.
const PRIMARY: usize = 0;

/// Listens to every watch of a revision that triggers, until the result is dropped.
pub fn subscribe(active: &Arc<Active>, inbox: &Arc<Inbox>) -> Vec<Subscription> {
    let mut subscriptions = Vec::new();
    for (index, watch) in active
        .watched
        .revision
        .description
        .all_watches()
        .enumerate()
    {
        if index != PRIMARY && watch.trigger.is_none() {
            continue;
        }
        let listener = Arc::new(Listener {
            active: active.clone(),
            inbox: inbox.clone(),
            index,
            watch: watch.clone(),
        });
        let subscription: Subscription = Arc::new(move |change| listener.on_change(change));
        active.watched.views.0[index].subscribe(&subscription);
        subscriptions.push(subscription);
    }
    subscriptions
}

struct Listener {
    active: Arc<Active>,
    inbox: Arc<Inbox>,
    /// The watch's place in the description.
    index: usize,
    watch: Watch,
}

impl Listener {
    /// Drops what the plugin may not see or does not care about. It runs on the watch's task, so it
    /// must not block.
    fn on_change(self: &Arc<Self>, change: &Change) {
        let change = self.active.watched.visible_part(&self.watch, change);
        if self.index == PRIMARY && self.inbox.judge.is_trial_open() {
            self.report_touch(&change);
        }
        let resource = self.resource();
        match (&change.old, &change.new) {
            (None, None) => {}
            (Some(old), Some(new))
                if !differs(old, new, &self.watch.on_change_of, resource.is_secret()) => {}
            (_, Some(new)) if self.watch.ignore_own_writes => {
                let listener = self.clone();
                let deferred = change.clone();
                let writes = self.active.watched.plugin.client.writes();
                writes.unless_own(resource, new, move || listener.enqueue(deferred));
            }
            _ => self.enqueue(change),
        }
    }

    /// A revision's own write, such as a status that says it failed, must not excuse that failure.
    fn report_touch(&self, change: &Change) {
        let Some(new) = &change.new else {
            // If the plugin has deleted it, that has been counted.
            for old in change.states() {
                self.inbox
                    .judge
                    .touched(&self.active.watched, old, Touch::Deletion);
            }
            return;
        };
        let old = change.old.as_ref();
        let difference = old.and_then(|old| new.sole_difference(old));
        let (object, touch) = match (old, difference) {
            (_, Some(Part::Status)) => (new.clone(), Touch::Status),
            // The old labels say whose object it was, so one that makes it a canary excuses nothing.
            (Some(old), Some(Part::Labels)) => (old.clone(), Touch::Edit),
            _ => (new.clone(), Touch::Edit),
        };
        let judge = self.inbox.judge.clone();
        let watched = self.active.watched.clone();
        let report = move || judge.touched(&watched, &object, touch);
        let writes = self.active.watched.plugin.client.writes();
        writes.unless_own(self.resource(), new, report);
    }

    fn enqueue(&self, change: Change) {
        let watched = &self.active.watched;
        let mut keys: Vec<Arc<Key>> = Vec::new();
        if self.index == PRIMARY {
            keys.extend(change.states().map(|object| object.key.clone()));
        }
        for object in change.states() {
            keys.extend(watched.triggered_by(&self.watch, object));
        }
        self.inbox.add(keys, Priority::Change);
        if let Some(Trigger::Map {}) = self.watch.trigger {
            self.inbox.add_mapping(Mapping {
                mapper: self.active.mapper.clone(),
                watch: self.index,
                change,
            });
        }
    }

    fn resource(&self) -> &Resource {
        &self.active.watched.views.0[self.index].query.resource
    }
}

/// Whether any of the paths in `onChangeOf` has changed.
fn differs(old: &Object, new: &Object, paths: &[String], is_secret: bool) -> bool {
    // The cache has no Secret values to compare.
    if paths.is_empty()
        || old.uid != new.uid
        || (is_secret && paths.iter().any(|path| path.starts_with("/data")))
    {
        return true;
    }
    let old = old.value();
    let new = new.value();
    new.is_null()
        || paths
            .iter()
            .any(|path| old.pointer(path) != new.pointer(path))
}
