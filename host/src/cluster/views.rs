//! Answers a plugin's reads from its own watches, with its own writes laid over them.

use super::error::Error;
use super::list::Query;
use super::object::Object;
use super::resource::Resource;
use super::store::{Progress, Store};
use super::view::View;
use super::writes::{Own, Writes};
use oarlock_contract::discovery::accepts_version;
use oarlock_contract::kube::IndexMatch;
use oarlock_contract::reconcile::Key;
use oarlock_policy::Meta;
use std::sync::Arc;
use std::time::Instant;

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

/// An object, and when its cache last heard from the server.
pub struct Cached {
    pub object: Arc<Object>,
    pub heard_at: Instant,
}

/// The state that a write counts on.
pub enum Expected {
    Version(u64),
    Absent,
}

/// What a cache says to a list.
pub enum Listing {
    Found(Vec<Arc<Object>>),
    /// It could answer if it were known what the plugin's writes have made of these.
    Lacks(Vec<Arc<Key>>),
    Unknown,
}

impl View {
    /// The cache of a namespace, unless it is unfilled or known to be dead. Its progress is read
    /// before its objects, which are thus at least that new.
    fn live_store(&self, namespace: Option<&str>) -> Option<(Arc<Store>, Progress)> {
        let watch = &self.member_for(namespace)?.watch;
        let progress = watch.store.progress()?;
        watch
            .failure()
            .is_none()
            .then(|| (watch.store.clone(), progress))
    }

    /// What the watch has for a key, or will have once it has seen `writes`.
    pub fn get(&self, key: &Key, writes: Option<&Writes>) -> Lookup {
        let Some((store, progress)) = self.live_store(key.namespace.as_deref()) else {
            return Lookup::Unknown;
        };
        let cached = store.get(key);
        let resource = &self.query.resource;
        match writes.and_then(|writes| writes.over(resource, progress, key, cached.as_deref())) {
            Some(own) => self.would_have(own),
            None => cached.map_or(Lookup::Absent, Lookup::Found),
        }
    }

    fn would_have(&self, own: Own) -> Lookup {
        let object = match own {
            Own::Present(object) => object,
            Own::Gone => return Lookup::Absent,
            Own::Unknown => return Lookup::Unknown,
        };
        match self.query.selects(&object) {
            Some(true) if self.query.metadata_only => Lookup::Found(object.only_metadata().into()),
            Some(true) => Lookup::Found(object),
            Some(false) => Lookup::Absent,
            None => Lookup::Unknown,
        }
    }

    fn list(
        &self,
        query: &Query,
        index: Option<&IndexMatch>,
        writes: Option<&Writes>,
    ) -> Option<Listing> {
        let namespace = query.namespace.as_deref();
        let (store, progress) = self.live_store(namespace)?;
        let mut objects = match index {
            Some(index) => store.matching(index, namespace),
            None => store.objects(namespace),
        };
        let resource = &self.query.resource;
        let overlay =
            writes.map(|writes| writes.over_list(resource, progress, namespace, &objects));
        let overlay = overlay.unwrap_or_default();
        objects.retain(|object| !overlay.contains_key(&object.key));

        let mut lacking = Vec::new();
        for (key, own) in overlay {
            let is_known = !matches!(own, Own::Unknown);
            match self.would_have(own) {
                Lookup::Found(object) if index.is_none_or(|index| object.holds(index)) => {
                    objects.push(object);
                }
                Lookup::Found(_) | Lookup::Absent => {}
                // Only the server can apply this field selector.
                Lookup::Unknown if is_known => return Some(Listing::Unknown),
                Lookup::Unknown => lacking.push(key),
            }
        }
        if !lacking.is_empty() {
            return Some(Listing::Lacks(lacking));
        }
        objects.retain(|object| object.meta.matches(&query.labels));
        Some(Listing::Found(objects))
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
        self.query.labels.selects_all() && self.selects_name(name)
    }

    /// Whether its field selector takes any object of this name.
    fn selects_name(&self, name: &str) -> bool {
        let fields = &self.query.fields;
        fields.is_empty() || fields.strip_prefix("metadata.name=") == Some(name)
    }
}

/// All watches of a revision, in the order of its description.
pub struct Views(pub Vec<Arc<View>>);

impl Views {
    fn of_kind(&self, resource: &Resource, metadata_only: bool) -> impl Iterator<Item = &View> {
        self.0
            .iter()
            .map(Arc::as_ref)
            .filter(move |view| view.has(resource, metadata_only))
    }

    pub fn watch(&self, resource: &Resource) -> bool {
        self.of_kind(resource, true).next().is_some()
    }

    /// Whether one of them holds more of this kind than its metadata.
    pub fn watch_whole(&self, resource: &Resource) -> bool {
        self.of_kind(resource, false).next().is_some()
    }

    /// The state that an object is taken to be in, if a watch that would hear of it ignores the
    /// plugin's own writes. `created` gives the metadata that it would be made with, if any.
    pub fn expect_if_ignored(
        &self,
        resource: &Resource,
        key: &Key,
        writes: &Writes,
        created: impl FnOnce() -> Option<Meta>,
    ) -> Option<Expected> {
        let ignores = |view: &&Arc<View>| {
            view.options.ignores_own_writes
                && view.query.resource.is_same_kind(resource)
                && view.covers(key)
        };
        let mut views = self.0.iter().filter(ignores).peekable();
        views.peek()?;
        let cached = views.clone().find_map(|view| view.cached(key));
        let cached_version = cached.and_then(|cached| cached.version.parse().ok());
        if let Some(version) = cached_version.max(writes.latest_version(resource, key)) {
            return Some(Expected::Version(version));
        }
        let created = created()?;
        let would_select =
            |view: &Arc<View>| created.matches(&view.query.labels) && view.selects_name(&key.name);
        views.any(would_select).then_some(Expected::Absent)
    }

    /// The version in which a kind is watched, if that is among a choice of versions.
    pub fn chosen(&self, choice: &str, plural: &str) -> Option<Arc<Resource>> {
        let mut watched = self.0.iter().map(|view| &view.query.resource);
        let found =
            watched.find(|one| one.plural == plural && accepts_version(choice, &one.api_version));
        found.cloned()
    }

    /// The answer of the first watch that has one.
    pub fn get(
        &self,
        resource: &Resource,
        key: &Key,
        metadata_only: bool,
        writes: Option<&Writes>,
    ) -> Lookup {
        for view in self.of_kind(resource, metadata_only) {
            match view.get(key, writes) {
                Lookup::Found(object) => return Lookup::Found(object),
                Lookup::Absent if view.would_hold(&key.name) => return Lookup::Absent,
                // An object that a filtered watch lacks may still exist.
                Lookup::Absent | Lookup::Unknown => {}
            }
        }
        Lookup::Unknown
    }

    /// The whole object, from the first watch that has it.
    pub fn cached(&self, resource: &Resource, key: &Key, writes: &Writes) -> Option<Cached> {
        self.of_kind(resource, false).find_map(|view| {
            let (_, progress) = view.live_store(key.namespace.as_deref())?;
            Some(Cached {
                heard_at: progress.heard_at,
                object: view.get(key, Some(writes)).found()?,
            })
        })
    }

    /// The answer of the first watch that covers the query.
    pub fn list(
        &self,
        query: &Query,
        index: Option<&IndexMatch>,
        writes: Option<&Writes>,
    ) -> Listing {
        self.of_kind(&query.resource, query.metadata_only)
            .filter(|view| {
                query.labels.implies(&view.query.labels) && query.fields == view.query.fields
            })
            .find_map(|view| view.list(query, index, writes))
            .unwrap_or(Listing::Unknown)
    }

    /// Why a watch of this kind and namespace cannot answer reads, if there is one that cannot.
    pub fn outage(&self, resource: &Resource, namespace: Option<&str>) -> Option<Error> {
        let is_out = |view: &View| {
            view.member_for(namespace).is_some() && view.live_store(namespace).is_none()
        };
        let has_outage = self.of_kind(resource, true).any(is_out);
        if has_outage {
            return Some(Error::WatchDown(resource.plural.clone()));
        }
        let mut views = self.of_kind(resource, true);
        views.find_map(|view| view.refusal_in(namespace))
    }

    /// Forgets the writes that every cache has caught up with.
    pub fn prune(&self, writes: &Writes) {
        writes.prune(|resource, key| {
            let views = self
                .0
                .iter()
                .filter(|view| view.query.resource.is_same_kind(resource));
            // One that is down may go on from where it was.
            let members = views.filter_map(|view| view.member_for(key.namespace.as_deref()));
            let entry = |store: &Store| Some((store.progress()?, store.get(key)));
            members
                .filter_map(|member| entry(&member.watch.store))
                .collect()
        });
    }
}
