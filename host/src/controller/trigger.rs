//! Listens to a controller's watches, and queues the primary objects that each change concerns.

use super::hooks::Hooks;
use super::inbox::{Inbox, Notice};
use super::judge::Touch;
use super::watch_set::PRIMARY;
use super::watched::Watched;
use crate::cluster::{Change, Object, Part, Proof, Resource, Subscription, Timing, Update};
use oarlock_contract::describe::{Trigger, Watch};
use std::sync::Arc;

/// Listens to every watch of a controller that triggers, until the result is dropped.
pub fn subscribe(hooks: &Arc<Hooks>, inbox: &Arc<Inbox>) -> Vec<Subscription> {
    let watched = &hooks.watched;
    let mut subscriptions = Vec::new();
    for (index, watch) in watched.controller().all_watches().enumerate() {
        if index != PRIMARY && watch.trigger.is_none() {
            continue;
        }
        let listener = Arc::new(Listener {
            hooks: hooks.clone(),
            watched: watched.clone(),
            inbox: inbox.clone(),
            index,
            watch: watch.clone(),
        });
        if let Some(view) = watched.finalizing_view(index) {
            let listener = listener.clone();
            let subscription: Subscription = Arc::new(move |update| listener.on_finalizing(update));
            view.subscribe(Timing::AfterChange, &subscription);
            subscriptions.push(subscription);
        }
        let subscription: Subscription = Arc::new(move |update| listener.on_update(update));
        (watched.view(index)).subscribe(Timing::AfterChange, &subscription);
        subscriptions.push(subscription);
    }
    subscriptions
}

struct Listener {
    hooks: Arc<Hooks>,
    watched: Arc<Watched>,
    inbox: Arc<Inbox>,
    /// The watch's place among the controller's.
    index: usize,
    watch: Watch,
}

impl Listener {
    /// Drops what the plugin may not see or does not care about. It runs on the watch's task, so it
    /// must not block.
    fn on_update(self: &Arc<Self>, update: &Update) {
        let watched = &self.watched;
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
            _ if is_awaited => self.begin_finalizing(change),
            (Some(_), Some(_)) if is_ignored => {}
            // Whoever made the new one, the old one was deleted.
            (Some(old), Some(new)) if old.uid != new.uid => self.filter(change),
            (_, Some(_)) if self.watch.ignore_own_writes && !update.is_listed => {
                let listener = self.clone();
                let deferred = change.clone();
                let writes = watched.client.writes();
                let react = move || listener.filter(deferred);
                writes.unless_own(self.resource(), &change, Proof::Certain, react);
            }
            _ => self.filter(change),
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

    /// Only a guard may hide this, since the object then never goes.
    fn begins_awaited_deletion(&self, change: &Change) -> bool {
        let Some(new) = &change.new else {
            return false;
        };
        let was_terminating = change.edit().is_some_and(|(old, _)| old.is_terminating);
        !was_terminating && !self.watched.awaited_finalizers(&self.watch, new).is_empty()
    }

    /// Whether the object waits for one of the controller's finalizers, in the watch or outside it.
    fn is_being_finalized(&self, change: &Change) -> bool {
        let watched = &self.watched;
        let is_awaited =
            |new: &Arc<Object>| !watched.awaited_finalizers(&self.watch, new).is_empty();
        let is_held_up = |state: &Arc<Object>| watched.held_up(self.index, &state.key).is_some();
        change.new.iter().any(is_awaited) || change.states().any(is_held_up)
    }

    /// Hears of the objects that are being deleted, in the watch or outside it.
    fn on_finalizing(&self, Update { change, .. }: &Update) {
        let watched = &self.watched;
        if let Some(new) = &change.new
            && watched.view(self.index).cached(&new.key).is_none()
            && watched.held_up(self.index, &new.key).is_some()
        {
            let change = watched.visible_part(&self.watch, change);
            if watched.is_guarded(self.index) && !watched.gives_own_keys(self.index) {
                return self.filter(change);
            }
            self.inbox.without_filter(self.notice(change));
        }
    }

    /// A guard gets the change, and then the object as new. So it has to refuse both to keep the
    /// object from going.
    fn begin_finalizing(&self, change: Change) {
        let watched = &self.watched;
        if !watched.is_guarded(self.index) {
            return self.enqueue(change);
        }
        if let Some(new) = &change.new
            && watched.gives_own_keys(self.index)
        {
            self.inbox.offer(vec![new.key.clone()]);
        }
        self.filter(change);
    }

    /// A revision's own write, such as a status that says it failed, must not excuse that failure.
    fn report_touch(&self, change: &Change, update: &Update) {
        let Some(new) = &change.new else {
            // If the plugin has deleted it, that has been counted.
            for old in change.states() {
                let item = self.watched.work_item(&old.key, Some(old.clone()));
                self.inbox.judge.touched(&item, Touch::Deletion);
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
        let item = self.watched.work_item(&new.key, Some(object));
        let report = move || judge.touched(&item, touch);
        let writes = self.watched.plugin.client.writes();
        writes.unless_own(self.resource(), change, Proof::Presumed, report);
    }

    /// Past any filter.
    fn enqueue(&self, change: Change) {
        self.inbox.trigger(self.notice(change));
    }

    fn filter(&self, change: Change) {
        if !self.watch.filter {
            return self.enqueue(change);
        }
        if self.has_no_owner(&change) {
            return;
        }
        if !self.watched.is_guarded(self.index) && self.is_being_finalized(&change) {
            return self.enqueue(change);
        }
        // A filter hears of one object at a time.
        if change.edit().is_none() && change.old.is_some() && change.new.is_some() {
            self.filter(Change {
                old: change.old,
                new: None,
            });
            return self.filter(Change {
                old: None,
                new: change.new,
            });
        }
        // The plugin would not be called for it anyway.
        let is_unheard = self.index == PRIMARY
            && self.watch.trigger.is_none()
            && change.new.is_none()
            && !self.watched.controller().deletions;
        if is_unheard {
            return self.enqueue(change);
        }
        self.inbox.filter(self.notice(change));
    }

    /// Whether only owners could make the change count, and it has none of the primary kind.
    fn has_no_owner(&self, change: &Change) -> bool {
        let is_by_owner = matches!(self.watch.trigger, Some(Trigger::Owner { .. }));
        let leads_nowhere =
            |state: &Arc<Object>| self.watched.triggered_by(&self.watch, state).is_empty();
        self.index != PRIMARY && is_by_owner && change.states().all(leads_nowhere)
    }

    fn notice(&self, change: Change) -> Notice {
        Notice {
            hooks: self.hooks.clone(),
            watch: self.index,
            change,
        }
    }

    fn resource(&self) -> &Resource {
        &self.watched.view(self.index).query.resource
    }
}
