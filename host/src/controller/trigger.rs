//! Listens to a revision's watches, and queues the primary objects that each change concerns.

use super::active::Active;
use super::inbox::{Inbox, Mapping};
use super::judge::Touch;
use super::queue::Priority;
use super::watch_set::PRIMARY;
use crate::cluster::{Change, Part, Resource, Subscription, Timing, Update};
use oarlock_contract::describe::{Trigger, Watch};
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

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
        if let Some(view) = &active.watched.watches.finalizing[index] {
            let listener = listener.clone();
            let subscription: Subscription = Arc::new(move |update| listener.on_finalizing(update));
            view.subscribe(Timing::AfterChange, &subscription);
            subscriptions.push(subscription);
        }
        let subscription: Subscription = Arc::new(move |update| listener.on_update(update));
        active.watched.views().0[index].subscribe(Timing::AfterChange, &subscription);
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
    fn on_update(self: &Arc<Self>, update: &Update) {
        let watched = &self.active.watched;
        let is_judged = self.index == PRIMARY && self.inbox.judge.is_trial_open();
        let is_awaited = self.begins_awaited_deletion(&update.change);
        let is_ignored = !is_awaited && self.ignores(update);
        // Rules go by metadata, so it has neither come into the plugin's sight nor left it.
        if is_ignored && !is_judged && update.keeps_meta() {
            return;
        }

        let change = watched.visible_part(&self.watch, &update.change);
        if is_judged {
            self.report_touch(&change, update);
        }
        match (&change.old, &change.new) {
            (None, None) => {}
            (Some(_), Some(_)) if is_ignored => {}
            // Whoever made the new one, the old one was deleted.
            (Some(old), Some(new)) if old.uid != new.uid => self.enqueue(change),
            (_, Some(new)) if self.watch.ignore_own_writes && !is_awaited => {
                let listener = self.clone();
                let deferred = change.clone();
                let writes = watched.plugin.client.writes();
                writes.unless_own(self.resource(), new, move || listener.enqueue(deferred));
            }
            _ => self.enqueue(change),
        }
    }

    /// Whether the watch has `onChangeOf`, and none of its paths has changed.
    fn ignores(&self, update: &Update) -> bool {
        let paths = &self.watch.on_change_of;
        // Such a watch has nothing of a Secret's data to compare.
        let is_blind = self.watch.metadata_only && self.resource().is_secret();
        let differs =
            |path: &String| (is_blind && path.starts_with("/data")) || update.differs_at(path);
        !paths.is_empty() && !paths.iter().any(differs)
    }

    /// No filter may hide this, or the object would never go.
    fn begins_awaited_deletion(&self, change: &Change) -> bool {
        let Some(new) = &change.new else {
            return false;
        };
        let was_terminating = change.edit().is_some_and(|(old, _)| old.is_terminating);
        !was_terminating
            && !self
                .active
                .watched
                .awaited_finalizers(&self.watch, new)
                .is_empty()
    }

    /// Hears of the objects that are being deleted, in the watch or outside it.
    fn on_finalizing(&self, Update { change, .. }: &Update) {
        let watched = &self.active.watched;
        if let Some(new) = &change.new
            && watched.views().0[self.index].cached(&new.key).is_none()
            && watched.held_up(self.index, &new.key).is_some()
        {
            self.enqueue(watched.visible_part(&self.watch, change));
        }
    }

    /// A revision's own write, such as a status that says it failed, must not excuse that failure.
    fn report_touch(&self, change: &Change, update: &Update) {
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
        let difference = old.and_then(|_| update.sole_difference());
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
        &self.active.watched.views().0[self.index].query.resource
    }
}
