//! The objects in a revision's watches, as far as its rules let it see them, and the primary
//! objects that they lead to.

use super::active::NotReady;
use super::revision::{Revision, watch_access};
use super::watch_set::{PRIMARY, WatchSet};
use crate::cluster::{Change, Client, LONGEST_NAME, Object, Resource, Views};
use crate::plugin::PluginState;
use oarlock_contract::describe::{Trigger, Watch};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{IndexMatch, group_of};
use oarlock_contract::reconcile::Key;
use oarlock_policy::{Access, Policy, Subject};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

/// How a revision's watches are doing.
pub struct Health {
    /// Why it no longer hears of all changes to some kind.
    pub problem: Option<NotReady>,
    /// Why some namespaces are not served while others are, by name.
    pub unserved: BTreeMap<String, String>,
}

pub struct Watched {
    pub(super) revision: Arc<Revision>,
    pub(super) watches: WatchSet,
    pub(super) plugin: Arc<PluginState>,
    /// The plugin's, in this revision's name.
    pub(super) client: Arc<Client>,
}

impl Watched {
    pub fn revision_id(&self) -> &str {
        &self.revision.guest.id
    }

    pub fn plugin(&self) -> &PluginState {
        &self.plugin
    }

    pub(super) fn views(&self) -> &Arc<Views> {
        &self.watches.views
    }

    /// The primary objects.
    pub fn objects(&self) -> Vec<Arc<Object>> {
        let is_visible = self.visibility(&self.revision.description.primary);
        let all = self.views().primary().objects();
        all.filter(|object| is_visible(object)).collect()
    }

    /// When the primary objects may last have changed.
    pub fn heard_at(&self) -> Option<Instant> {
        self.views().primary().heard_at()
    }

    /// A primary object, as the cache has it.
    pub fn object(&self, key: &Key) -> Option<Arc<Object>> {
        let is_visible = self.visibility(&self.revision.description.primary);
        let cached = self.views().primary().cached(key);
        cached
            .filter(|object| is_visible(object))
            .or_else(|| self.held_up(PRIMARY, key))
    }

    /// An object whose deletion waits for the plugin, though it may be outside the watch at this
    /// place.
    pub(super) fn held_up(&self, place: usize, key: &Key) -> Option<Arc<Object>> {
        let object = self.watches.finalizing[place].as_ref()?.cached(key)?;
        let watch = self.revision.description.all_watches().nth(place)?;
        let is_awaited = !self.awaited_finalizers(watch, &object).is_empty();
        (is_awaited && self.visibility(watch)(&object)).then_some(object)
    }

    /// The plugin's finalizers on an object that is being deleted.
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
            policy.permit(access).is_ok()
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

    /// Brings the watches in step with the namespaces that are served now, and looks at them.
    pub fn review(&self) -> Health {
        let rescoped = self.watches.rescope(&self.revision, &self.policy(None));
        let blindness = self.watches.blindness();
        let namespaces = self.plugin.namespaces();
        let broken = namespaces.failure().or(blindness.broken);

        let failing = blindness.namespaces.into_iter();
        let mut unserved =
            BTreeMap::from_iter(failing.map(|(name, error)| (name, error.to_string())));
        for name in namespaces.missing() {
            unserved.insert(name.clone(), "the namespace does not exist".into());
        }
        Health {
            problem: rescoped.err().or(broken.map(NotReady::Watch)),
            unserved,
        }
    }

    /// What a full pass covers: the primary objects and, if the plugin asks about deletions, those
    /// that others still point to. One of these may have been deleted while no host was watching.
    pub fn everything(&self) -> Vec<Arc<Key>> {
        self.everything_with(&self.objects())
    }

    pub(super) fn everything_with(&self, objects: &[Arc<Object>]) -> Vec<Arc<Key>> {
        let description = &self.revision.description;
        let mut keys = Vec::from_iter(objects.iter().map(|object| object.key.clone()));
        let finalizing = self.watches.finalizing[PRIMARY]
            .iter()
            .flat_map(|view| view.objects());
        let held_up = finalizing.filter(|object| self.held_up(PRIMARY, &object.key).is_some());
        keys.extend(held_up.map(|object| object.key.clone()));
        if !description.deletions {
            return keys;
        }
        for (watch, view) in description.all_watches().zip(&self.views().0) {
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
        let mut found = self.views().primary().matching(&wanted, namespace);
        if self.primary_resource().is_secret() {
            found.retain(|secret| {
                let policy = self.policy(Some(self.subject(&secret.key, Some(secret))));
                !secret.hides_match(&policy, path, name)
            });
        }
        found.iter().map(|object| object.key.clone()).collect()
    }

    pub(super) fn primary_resource(&self) -> &Resource {
        &self.views().primary().query.resource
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
