//! One plugin's watches, and which reads they can answer.

use super::store::Store;
use super::watch::Watch;
use super::{Object, Query, Subscription, Watches, Writes};
use crate::cluster::error::Error;
use oarlock_contract::kube::{IndexMatch, strings_at};
use oarlock_contract::reconcile::Key;
use oarlock_policy::Scope;
use std::sync::Arc;

/// One watch of a description: a shared watch per namespace, or one for all.
pub struct View {
    /// With no namespace.
    pub query: Query,
    watches: Vec<Arc<Watch>>,
}

impl View {
    pub fn open(watches: &Watches, query: Query, scope: &Scope) -> Self {
        let join = |namespace| {
            watches.join(Query {
                namespace,
                ..query.clone()
            })
        };
        let watches = match scope {
            Scope::Only(namespaces) if query.resource.namespaced => {
                namespaces.iter().cloned().map(Some).map(join).collect()
            }
            Scope::Only(namespaces) if namespaces.is_empty() => vec![],
            _ => vec![join(None)],
        };
        Self { query, watches }
    }

    pub async fn synced(&self) -> Result<(), WatchError> {
        for watch in &self.watches {
            watch
                .synced()
                .await
                .map_err(|error| WatchError::new(watch, error))?;
        }
        Ok(())
    }

    pub fn add_index(&self, path: &str) {
        self.stores().for_each(|store| store.add_index(path));
    }

    pub fn subscribe(&self, listener: &Subscription) {
        self.stores().for_each(|store| store.subscribe(listener));
    }

    pub fn objects(&self) -> impl Iterator<Item = Arc<Object>> {
        self.stores().flat_map(|store| store.objects(None))
    }

    pub fn lookup(&self, path: &str, text: &str) -> Vec<Arc<Object>> {
        self.stores()
            .flat_map(|store| store.lookup(path, text).unwrap_or_default())
            .collect()
    }

    /// What the cache has, or `None` if it does not cover the namespace or lags behind one of `writes`.
    pub fn peek(&self, key: &Key, writes: Option<&Writes>) -> Option<Option<Arc<Object>>> {
        let store = self.store_for(key.namespace.as_deref())?;
        let is_dirty =
            writes.is_some_and(|writes| writes.is_dirty(&self.query.resource, store, key));
        (!is_dirty).then(|| store.get(key))
    }

    fn stores(&self) -> impl Iterator<Item = &Store> {
        self.watches.iter().map(|watch| &*watch.store)
    }

    fn store_for(&self, namespace: Option<&str>) -> Option<&Store> {
        let covers = |watch: &&Arc<Watch>| {
            watch.query.namespace.is_none() || watch.query.namespace.as_deref() == namespace
        };
        self.watches.iter().find(covers).map(|watch| &*watch.store)
    }

    fn has(&self, api_version: &str, plural: &str, metadata_only: bool) -> bool {
        let resource = &self.query.resource;
        resource.plural == plural
            && resource.api_version == api_version
            && (metadata_only || !self.query.metadata_only)
    }

    /// Whether an object of this name would be in the cache, if it existed.
    fn would_hold(&self, name: &str) -> bool {
        let Query { labels, fields, .. } = &self.query;
        labels.selects_all()
            && (fields.is_empty() || fields.strip_prefix("metadata.name=") == Some(name))
    }
}

/// A watch that is down.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("cannot watch {query}: {cause}")]
pub struct WatchError {
    query: String,
    pub cause: Error,
}

impl WatchError {
    fn new(watch: &Watch, cause: Error) -> Self {
        Self {
            query: watch.query.to_string(),
            cause,
        }
    }
}

/// All watches of a revision, the primary first.
pub struct Views(pub Vec<View>);

impl Views {
    pub fn primary(&self) -> &View {
        &self.0[0]
    }

    /// `None` means that the API server must be asked. An object that a filtered watch lacks may still exist.
    pub fn get(
        &self,
        resource: &super::Resource,
        key: &Key,
        metadata_only: bool,
        writes: Option<&Writes>,
    ) -> Option<Option<Arc<Object>>> {
        let mut views = self
            .0
            .iter()
            .filter(|view| view.has(&resource.api_version, &resource.plural, metadata_only));
        views.find_map(|view| {
            view.peek(key, writes)
                .filter(|found| found.is_some() || view.would_hold(&key.name))
        })
    }

    /// `None` means that the API server must be asked.
    pub fn list(
        &self,
        query: &Query,
        index: Option<&IndexMatch>,
        writes: Option<&Writes>,
    ) -> Option<Vec<Arc<Object>>> {
        let namespace = query.namespace.as_deref();
        let covers = |view: &&View| {
            view.has(
                &query.resource.api_version,
                &query.resource.plural,
                query.metadata_only,
            ) && query.labels.implies(&view.query.labels)
                && query.fields == view.query.fields
        };
        let is_current = |store: &&Store| {
            !writes.is_some_and(|writes| writes.is_any_dirty(&query.resource, store, namespace))
        };
        let store = self
            .0
            .iter()
            .filter(covers)
            .filter_map(|view| view.store_for(namespace))
            .find(is_current)?;
        let mut objects = index
            .and_then(|index| store.lookup(&index.path, &index.value))
            .unwrap_or_else(|| {
                store
                    .objects(namespace)
                    .into_iter()
                    .filter(|object| index.is_none_or(|index| object.holds(index)))
                    .collect()
            });
        objects.retain(|object| {
            (namespace.is_none() || object.key.namespace.as_deref() == namespace)
                && object.meta.matches(&query.labels)
        });
        Some(objects)
    }

    /// Why a watch that once worked no longer does.
    pub fn refusal(&self) -> Option<WatchError> {
        self.0
            .iter()
            .flat_map(|view| &view.watches)
            .find_map(|watch| Some(WatchError::new(watch, watch.refusal()?)))
    }

    /// Forgets the writes that every cache has caught up with.
    pub fn prune(&self, writes: &Writes) {
        let stores = self
            .0
            .iter()
            .flat_map(|view| view.stores().map(|store| (&*view.query.resource, store)));
        writes.prune(&stores.collect::<Vec<_>>());
    }
}

impl Object {
    pub fn holds(&self, index: &IndexMatch) -> bool {
        strings_at(&self.value(), &index.path).contains(&index.value.as_str())
    }
}
