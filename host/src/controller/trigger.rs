//! From a change in a watch to the primary objects that it concerns.

use super::Active;
use super::queue::Priority;
use super::runner::{Inbox, Mapping};
use crate::cluster::{Change, Object, Subscription};
use oarlock_contract::describe::{Trigger, Watch};
use oarlock_contract::kube::group_of;
use oarlock_contract::reconcile::Key;
use std::sync::Arc;

/// Listens to every watch of a revision, until the result is dropped.
pub fn subscribe(active: &Arc<Active>, inbox: &Arc<Inbox>) -> Vec<Subscription> {
    let triggering = active
        .revision
        .description
        .all_watches()
        .enumerate()
        .filter(|(index, watch)| *index == 0 || watch.trigger.is_some());
    let subscribe = |(index, watch): (usize, &Watch)| {
        let source = Arc::new(Source { active: active.clone(), inbox: inbox.clone(), index, watch: watch.clone() });
        let listener: Subscription = Arc::new(move |change| source.hear(change));
        active.views.0[index].subscribe(&listener);
        listener
    };
    triggering.map(subscribe).collect()
}

struct Source {
    active: Arc<Active>,
    inbox: Arc<Inbox>,
    /// The watch's place in the description; 0 is the primary.
    index: usize,
    watch: Watch,
}

impl Source {
    fn hear(self: &Arc<Self>, change: &Change) {
        let sees = self.active.sight(&self.watch);
        let visible = |state: &Option<Arc<Object>>| state.clone().filter(|object| sees(object));
        let change = Change { old: visible(&change.old), new: visible(&change.new) };
        let resource = &self.active.views.0[self.index].query.resource;
        match (&change.old, &change.new) {
            (None, None) => {}
            (Some(old), Some(new)) if !differs(old, new, &self.watch.on_change_of, resource.is_secret()) => {}
            (_, Some(new)) if self.watch.ignore_own_writes => {
                let (source, change) = (self.clone(), change.clone());
                self.active.tenant.writes.unless_own(resource, new, move || source.react(change));
            }
            _ => self.react(change),
        }
    }

    fn react(&self, change: Change) {
        let own = change.states().filter(|_| self.index == 0).map(|object| object.key.clone());
        let keys: Vec<Arc<Key>> =
            own.chain(change.states().flat_map(|object| self.active.concerned(&self.watch, object))).collect();
        let (observer, changed) = (self.inbox.observer.clone(), keys.clone());
        let tell = move || observer.changed(&changed);
        // A revision's own write, such as a status that says it failed, must not excuse that failure.
        match &change.new {
            Some(new) => {
                self.active.tenant.writes.unless_own(&self.active.views.0[self.index].query.resource, new, tell)
            }
            None => tell(),
        }
        self.inbox.add(keys, Priority::Change);
        if let Some(Trigger::Map {}) = self.watch.trigger {
            self.inbox.add_mapping(Mapping { active: self.active.clone(), watch: self.index, change });
        }
    }
}

impl Active {
    /// What a full pass covers: the primary objects and, if the plugin asks about deletions, those that others still
    /// point to. One of these may have been deleted while no host was watching.
    pub fn everything(&self) -> Vec<Arc<Key>> {
        let description = &self.revision.description;
        let pointing = description.all_watches().zip(&self.views.0).filter(|(watch, _)| {
            description.deletions && matches!(watch.trigger, Some(Trigger::Owner { .. } | Trigger::Label { .. }))
        });
        let pointed_to = pointing.flat_map(|(watch, view)| {
            let sees = self.sight(watch);
            view.objects().filter(move |object| sees(object)).flat_map(|object| self.concerned(watch, &object))
        });
        self.keys().chain(pointed_to).collect()
    }

    fn concerned(&self, watch: &Watch, object: &Object) -> Vec<Arc<Key>> {
        let view = self.views.primary();
        let primary = &view.query.resource;
        let namespace = object.key.namespace.as_deref().filter(|_| primary.namespaced);
        match &watch.trigger {
            Some(Trigger::Owner { controller }) => (object.meta.owners.iter())
                .filter(|owner| *owner.kind == primary.kind && group_of(&owner.api_version) == primary.group())
                .filter(|owner| !controller || owner.controller == Some(true))
                .map(|owner| Key::new(namespace, &owner.name).into())
                .collect(),
            Some(Trigger::Label { key }) => {
                object.meta.label(key).map(|name| Key::new(namespace, name).into()).into_iter().collect()
            }
            Some(Trigger::Index { path }) => {
                let is_hidden_match = |found: &Object| {
                    found.hidden_annotations.is_some()
                        && found.hides_match(&self.policy_for(&found.key, Some(found)), path, &object.key.name)
                };
                (view.lookup(path, &object.key.name).iter())
                    .filter(|found| namespace.is_none() || found.key.namespace.as_deref() == namespace)
                    .filter(|found| !is_hidden_match(found))
                    .map(|found| found.key.clone())
                    .collect()
            }
            Some(Trigger::Map {}) | None => vec![],
        }
    }
}

fn differs(old: &Object, new: &Object, paths: &[String], is_secret: bool) -> bool {
    // The cache has no Secret values to compare.
    if paths.is_empty() || old.uid != new.uid || (is_secret && paths.iter().any(|path| path.starts_with("/data"))) {
        return true;
    }
    let (old, new) = (old.value(), new.value());
    new.is_null() || paths.iter().any(|path| old.pointer(path) != new.pointer(path))
}
