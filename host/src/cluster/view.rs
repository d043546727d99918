//! One plugin's watches, and which reads they can answer.

use super::error::Error;
use super::list::Query;
use super::object::Object;
use super::resource::Resource;
use super::store::Store;
use super::store::Subscription;
use super::watch::Watch;
use super::watch::Watches;
use super::writes::Writes;
use oarlock_contract::kube::IndexMatch;
use oarlock_contract::reconcile::Key;
use oarlock_policy::Scope;
use std::sync::Arc;

/// What a cache says about one key.
pub enum Lookup {
    Found(Arc<Object>),
    /// It would be in the cache if it existed.
    Absent,
    /// Only the API server can tell.
    Unknown,
}

impl Lookup {
    pub fn found(self) -> Option<Arc<Object>> {
        match self {
            Self::Found(object) => Some(object),
            Self::Absent | Self::Unknown => None,
        }
    }
}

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
        for store in self.stores() {
            store.add_index(path);
        }
    }

    pub fn subscribe(&self, listener: &Subscription) {
        for store in self.stores() {
            store.subscribe(listener);
        }
    }

    pub fn objects(&self) -> impl Iterator<Item = Arc<Object>> {
        self.stores().flat_map(|store| store.objects(None))
    }

    pub fn lookup(&self, path: &str, text: &str) -> Vec<Arc<Object>> {
        self.stores()
            .flat_map(|store| store.lookup(path, text).unwrap_or_default())
            .collect()
    }

    /// Whether the key's namespace is watched.
    pub fn covers(&self, key: &Key) -> bool {
        self.store_for(key.namespace.as_deref()).is_some()
    }

    /// What the cache has. That is unknown if it does not cover the namespace, or lags behind one
    /// of `writes`.
    pub fn peek(&self, key: &Key, writes: Option<&Writes>) -> Lookup {
        let Some(store) = self.store_for(key.namespace.as_deref()) else {
            return Lookup::Unknown;
        };
        if writes.is_some_and(|writes| writes.is_dirty(&self.query.resource, store, key)) {
            return Lookup::Unknown;
        }
        store.get(key).map_or(Lookup::Absent, Lookup::Found)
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

    /// Whether it watches this kind, with as much of each object as is asked for.
    fn has(&self, wanted: &Resource, metadata_only: bool) -> bool {
        let watched = &self.query.resource;
        watched.plural == wanted.plural
            && watched.api_version == wanted.api_version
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

    /// The answer of the first watch that has one.
    pub fn get(
        &self,
        resource: &Resource,
        key: &Key,
        metadata_only: bool,
        writes: Option<&Writes>,
    ) -> Lookup {
        for view in self
            .0
            .iter()
            .filter(|view| view.has(resource, metadata_only))
        {
            match view.peek(key, writes) {
                Lookup::Found(object) => return Lookup::Found(object),
                Lookup::Absent if view.would_hold(&key.name) => return Lookup::Absent,
                // An object that a filtered watch lacks may still exist.
                Lookup::Absent | Lookup::Unknown => {}
            }
        }
        Lookup::Unknown
    }

    /// `None` means that the API server must be asked.
    pub fn list(
        &self,
        query: &Query,
        index: Option<&IndexMatch>,
        writes: Option<&Writes>,
    ) -> Option<Vec<Arc<Object>>> {
        let namespace = query.namespace.as_deref();
        let covers_query = |view: &&View| {
            view.has(&query.resource, query.metadata_only)
                && query.labels.implies(&view.query.labels)
                && query.fields == view.query.fields
        };
        let is_current = |store: &&Store| {
            writes.is_none_or(|writes| !writes.is_any_dirty(&query.resource, store, namespace))
        };
        let mut stores = self
            .0
            .iter()
            .filter(covers_query)
            .filter_map(|view| view.store_for(namespace));
        let store = stores.find(is_current)?;

        let mut objects = match index {
            Some(index) => store.matching(index, namespace),
            None => store.objects(namespace),
        };
        objects.retain(|object| {
            let is_in_namespace =
                namespace.is_none() || object.key.namespace.as_deref() == namespace;
            is_in_namespace && object.meta.matches(&query.labels)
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
