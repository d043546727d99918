//! The objects in a revision's watches, as far as its rules let it see them, and the primary
//! objects that they lead to.

use super::revision::{Revision, watch_access};
use crate::cluster::{Change, Object, Resource, Views, WatchError};
use crate::plugin::PluginState;
use oarlock_contract::describe::{Trigger, Watch};
use oarlock_contract::kube::group_of;
use oarlock_contract::reconcile::Key;
use oarlock_policy::{Policy, Subject};
use std::sync::Arc;

pub struct Watched {
    pub(super) revision: Arc<Revision>,
    /// One for each of the description's watches, in order.
    pub(super) views: Arc<Views>,
    pub(super) plugin: Arc<PluginState>,
}

impl Watched {
    pub fn revision_id(&self) -> &str {
        &self.revision.guest.id
    }

    /// The primary objects.
    pub fn objects(&self) -> Vec<Arc<Object>> {
        let is_visible = self.visibility(&self.revision.description.primary);
        let all = self.views.primary().objects();
        all.filter(|object| is_visible(object)).collect()
    }

    /// A primary object, as the cache has it.
    pub fn object(&self, key: &Key) -> Option<Arc<Object>> {
        let is_visible = self.visibility(&self.revision.description.primary);
        let cached = self.views.primary().peek(key, None).found();
        cached.filter(|object| is_visible(object))
    }

    /// The namespace that a primary object is in or, if it is a Namespace, that it is.
    pub fn namespace_of<'a>(&self, key: &'a Key) -> Option<&'a str> {
        if self.primary_resource().is_namespace() {
            Some(&key.name)
        } else {
            key.namespace.as_deref()
        }
    }

    /// Why a watch that once worked no longer hears of changes.
    pub fn broken_watch(&self) -> Option<WatchError> {
        self.views.refusal()
    }

    /// What a full pass covers: the primary objects and, if the plugin asks about deletions, those
    /// that others still point to. One of these may have been deleted while no host was watching.
    pub fn everything(&self) -> Vec<Arc<Key>> {
        self.everything_with(&self.objects())
    }

    pub(super) fn everything_with(&self, objects: &[Arc<Object>]) -> Vec<Arc<Key>> {
        let description = &self.revision.description;
        let mut keys = Vec::from_iter(objects.iter().map(|object| object.key.clone()));
        if !description.deletions {
            return keys;
        }
        for (watch, view) in description.all_watches().zip(&self.views.0) {
            if matches!(
                watch.trigger,
                Some(Trigger::Owner { .. } | Trigger::Label { .. })
            ) {
                let is_visible = self.visibility(watch);
                for object in view.objects().filter(|object| is_visible(object)) {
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
        move |object| policy.allows(access.on(&object.key), &object.meta)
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
        let mut found = self.views.primary().lookup(path, name);
        found.retain(|object| namespace.is_none() || object.key.namespace.as_deref() == namespace);
        if self.primary_resource().is_secret() {
            found.retain(|secret| {
                let policy = self.policy(Some(self.subject(&secret.key, Some(secret))));
                !secret.hides_match(&policy, path, name)
            });
        }
        found.iter().map(|object| object.key.clone()).collect()
    }

    pub(super) fn primary_resource(&self) -> &Resource {
        &self.views.primary().query.resource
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
