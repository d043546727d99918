//! The objects in a controller's watches, as far as the rules let it see them, and the primary
//! objects that they lead to.

use super::judge::WorkItem;
use super::revision::{Declared, Revision, watch_access};
use super::watch_set::{PRIMARY, WatchSet};
use crate::cluster::{Change, Client, LONGEST_NAME, Object, Resource, View};
use crate::plugin::{PluginState, QueueId};
use oarlock_contract::describe::{Controller, Trigger, Watch};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{IndexMatch, group_of};
use oarlock_contract::reconcile::Key;
use oarlock_policy::{Access, Policy, Subject, pattern};
use std::sync::Arc;
use std::time::Instant;

pub struct Watched {
    pub(super) revision: Arc<Revision>,
    pub(super) declared: Arc<Declared>,
    /// Those of all the revision's controllers.
    pub(super) watches: Arc<WatchSet>,
    pub(super) plugin: Arc<PluginState>,
    /// The plugin's, in this controller's name.
    pub(super) client: Arc<Client>,
}

impl Watched {
    pub fn revision_id(&self) -> &str {
        &self.revision.guest.id
    }

    pub fn queue(&self) -> &QueueId {
        &self.declared.queue
    }

    pub(super) fn controller(&self) -> &Controller {
        &self.declared.controller
    }

    /// Whether a primary object's own key counts for nothing, since `map` gives all keys.
    pub(super) fn has_only_mapped_keys(&self) -> bool {
        let controller = self.controller();
        controller.any_key && controller.primary.trigger == Some(Trigger::Map {})
    }

    /// Whether a change in the watch at this place leads to the changed object's own key.
    pub(super) fn gives_own_keys(&self, place: usize) -> bool {
        place == PRIMARY && !self.has_only_mapped_keys()
    }

    /// Whether nothing may pass the watch at this place without the word of its filter.
    pub(super) fn is_guarded(&self, place: usize) -> bool {
        self.controller().strict_filter && self.watch(place).filter
    }

    /// This controller's part of a bound on the whole plugin.
    pub(super) fn part_of(&self, bound: usize) -> usize {
        bound / self.revision.controllers.len()
    }

    /// A place is one among the controller's own watches.
    pub(super) fn view(&self, place: usize) -> &View {
        &self.watches.views.0[self.declared.first_watch + place]
    }

    pub(super) fn finalizing_view(&self, place: usize) -> Option<&View> {
        self.watches.finalizing[self.declared.first_watch + place].as_deref()
    }

    pub(super) fn watch(&self, place: usize) -> &Watch {
        match place {
            PRIMARY => &self.controller().primary,
            other => &self.controller().watches[other - 1],
        }
    }

    pub fn work_item(&self, key: &Arc<Key>, object: Option<Arc<Object>>) -> WorkItem {
        WorkItem {
            key: self.queue().key(key.clone()),
            object,
            is_namespace: self.primary_resource().is_namespace(),
        }
    }

    /// The primary objects.
    pub fn objects(&self) -> Vec<Arc<Object>> {
        let is_visible = self.visibility(self.watch(PRIMARY));
        let all = self.view(PRIMARY).objects();
        all.filter(|object| is_visible(object)).collect()
    }

    pub(super) fn has_objects(&self) -> bool {
        let is_visible = self.visibility(self.watch(PRIMARY));
        let mut all = self.view(PRIMARY).objects();
        all.any(|object| is_visible(&object))
    }

    /// When the primary objects may last have changed.
    pub fn heard_at(&self) -> Option<Instant> {
        self.view(PRIMARY).heard_at()
    }

    /// A primary object, as the cache has it.
    pub fn object(&self, key: &Key) -> Option<Arc<Object>> {
        let is_visible = self.visibility(self.watch(PRIMARY));
        let cached = self.view(PRIMARY).cached(key);
        cached
            .filter(|object| is_visible(object))
            .or_else(|| self.held_up(PRIMARY, key))
    }

    /// Whether a primary object could have this key.
    pub(super) fn could_exist(&self, key: &Key) -> bool {
        self.primary_resource().check_key(key).is_ok()
    }

    /// Whether a primary object of this name is out of the plugin's sight, or would be.
    pub(super) fn hides(&self, key: &Key) -> bool {
        if !self.could_exist(key) {
            return false;
        }
        let watch = self.watch(PRIMARY);
        let view = self.view(PRIMARY);
        match view.cached(key) {
            Some(object) => !self.visibility(watch)(&object),
            None => !view.covers(key) || !self.may_see_name(key),
        }
    }

    /// Whether it may see a primary object of this name, given the right labels.
    pub(super) fn may_see_name(&self, key: &Key) -> bool {
        let watch = self.watch(PRIMARY);
        let access = watch_access(watch).on(key);
        has_name(watch, key) && self.policy(None).permit(access).is_ok()
    }

    /// An object whose deletion waits for the controller, though it may be outside the watch at this
    /// place.
    pub(super) fn held_up(&self, place: usize, key: &Key) -> Option<Arc<Object>> {
        let object = self.finalizing_view(place)?.cached(key)?;
        let watch = self.watch(place);
        let is_left_to_it =
            |finalizer: &&str| place != PRIMARY || !self.another_has(&object, finalizer);
        let awaited = self.awaited_finalizers(watch, &object);
        let is_awaited = awaited.iter().any(is_left_to_it);
        (is_awaited && self.visibility(watch)(&object)).then_some(object)
    }

    /// Whether it is a primary object of another controller of the module, which will look after
    /// the finalizer. So those that divide a kind by selectors never clean up for each other.
    fn another_has(&self, object: &Object, finalizer: &str) -> bool {
        self.revision.controllers.iter().any(|other| {
            let view = &self.watches.views.0[other.first_watch];
            let query = &view.query;
            // Its cache may lag, so that is asked only about fields, which metadata does not have.
            let is_selected = || {
                object.meta.matches(&query.labels)
                    && view.covers(&object.key)
                    && (query.fields.is_empty() || view.cached(&object.key).is_some())
            };
            other.queue != *self.queue()
                && query.resource.is_same_kind(self.primary_resource())
                && self.revision.looks_after(other, finalizer)
                && is_selected()
                && self.visibility(&other.controller.primary)(object)
        })
    }

    /// The controller's finalizers on an object that is being deleted.
    pub(super) fn awaited_finalizers<'a>(&self, watch: &Watch, object: &'a Object) -> Vec<&'a str> {
        if !object.is_terminating {
            return Vec::new();
        }
        let policy = self.policy(None);
        let access = Access::new(group_of(&watch.api_version), &watch.plural, Verb::Finalize);
        let is_own = |finalizer: &&str| {
            let access = Access {
                finalizer: Some(finalizer),
                ..access.on(&object.key)
            };
            self.revision.looks_after(&self.declared, finalizer) && policy.owns_finalizer(access)
        };
        object
            .meta
            .finalizers
            .iter()
            .map(String::as_str)
            .filter(is_own)
            .collect()
    }

    /// The namespace that a primary object is in or, if it is a Namespace, that it is.
    pub fn namespace_of<'a>(&self, key: &'a Key) -> Option<&'a str> {
        if self.primary_resource().is_namespace() {
            Some(&key.name)
        } else {
            key.namespace.as_deref()
        }
    }

    /// What a full pass covers: the primary objects and, if the plugin asks about deletions, those
    /// that others still point to. One of these may have been deleted while no host was watching.
    pub fn everything(&self) -> Vec<Arc<Key>> {
        self.everything_with(&self.objects_in_pass())
    }

    /// The primary objects whose own keys a pass covers.
    pub(super) fn objects_in_pass(&self) -> Vec<Arc<Object>> {
        match self.has_only_mapped_keys() {
            true => Vec::new(),
            false => self.objects(),
        }
    }

    pub(super) fn everything_with(&self, objects: &[Arc<Object>]) -> Vec<Arc<Key>> {
        let controller = self.controller();
        let mut keys = Vec::from_iter(objects.iter().map(|object| object.key.clone()));
        let finalizing = self
            .finalizing_view(PRIMARY)
            .filter(|_| self.gives_own_keys(PRIMARY))
            .into_iter()
            .flat_map(|view| view.objects());
        let held_up = finalizing.filter(|object| self.held_up(PRIMARY, &object.key).is_some());
        keys.extend(held_up.map(|object| object.key.clone()));
        if !controller.deletions {
            return keys;
        }
        for (place, watch) in controller.all_watches().enumerate() {
            if matches!(
                watch.trigger,
                Some(Trigger::Owner { .. } | Trigger::Label { .. })
            ) {
                let is_visible = self.visibility(watch);
                for object in self
                    .view(place)
                    .objects()
                    .filter(|object| is_visible(object))
                {
                    keys.extend(self.triggered_by(watch, &object));
                }
            }
        }
        keys
    }

    /// Whether the rules let this plugin see an object of a watch, which other plugins may share.
    pub(super) fn visibility(&self, watch: &Watch) -> impl Fn(&Object) -> bool {
        let policy = self.policy(None);
        let access = watch_access(watch);
        move |object| {
            has_name(watch, &object.key) && policy.allows(access.on(&object.key), &object.meta)
        }
    }

    /// A change without the states that the plugin may not see.
    pub(super) fn visible_part(&self, watch: &Watch, change: &Change) -> Change {
        let is_visible = self.visibility(watch);
        let visible =
            |state: &Option<Arc<Object>>| state.clone().filter(|object| is_visible(object));
        Change {
            old: visible(&change.old),
            new: visible(&change.new),
        }
    }

    /// The primary objects that a watch's trigger finds for one of its objects. `map` is asked
    /// elsewhere.
    pub(super) fn triggered_by(&self, watch: &Watch, object: &Object) -> Vec<Arc<Key>> {
        let primary = self.primary_resource();
        let namespace = object
            .key
            .namespace
            .as_deref()
            .filter(|_| primary.namespaced);
        let key_of = |name: &str| Arc::new(Key::new(namespace, name));
        match &watch.trigger {
            Some(Trigger::Owner { controller }) => (object.meta.owners.iter())
                .filter(|owner| {
                    *owner.kind == primary.kind && group_of(&owner.api_version) == primary.group()
                })
                .filter(|owner| !controller || owner.controller == Some(true))
                .filter(|owner| owner.name.len() <= LONGEST_NAME)
                .map(|owner| key_of(&owner.name))
                .collect(),
            Some(Trigger::Label { key }) => {
                object.meta.label(key).map(key_of).into_iter().collect()
            }
            Some(Trigger::Index { path }) => self.naming(path, &object.key.name, namespace),
            Some(Trigger::Map {}) | None => Vec::new(),
        }
    }

    /// The primary objects that hold this name at an indexed path.
    fn naming(&self, path: &str, name: &str, namespace: Option<&str>) -> Vec<Arc<Key>> {
        let wanted = IndexMatch {
            path: path.to_owned(),
            value: name.to_owned(),
        };
        let mut found = self.view(PRIMARY).matching(&wanted, namespace);
        if self.primary_resource().is_secret() {
            found.retain(|secret| {
                let policy = self.policy(Some(self.subject(&secret.key, Some(secret))));
                !secret.hides_match(&policy, path, name)
            });
        }
        found.iter().map(|object| object.key.clone()).collect()
    }

    pub(super) fn primary_resource(&self) -> &Resource {
        &self.view(PRIMARY).query.resource
    }

    /// What the placeholders in rules stand for while this object is reconciled.
    pub(super) fn subject(&self, key: &Key, object: Option<&Object>) -> Arc<Subject> {
        Arc::new(Subject {
            namespace: self.namespace_of(key).map(str::to_owned),
            name: key.name.clone(),
            uid: object.map(|object| object.uid.to_string()),
        })
    }

    pub(super) fn policy(&self, subject: Option<Arc<Subject>>) -> Policy {
        self.plugin.policy(&self.revision.needs, subject)
    }
}

/// Whether the watch's `names` allow it.
fn has_name(watch: &Watch, key: &Key) -> bool {
    pattern::any_or_empty(&watch.names, &key.name, None)
}
