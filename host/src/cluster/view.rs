//! One watch of a plugin's description: a shared watch for each namespace, or one for all.

use super::error::Error;
use super::index::Index;
use super::list::Query;
use super::object::Object;
use super::store::{Listener, Subscription, Timing};
use super::update::{Change, Update};
use super::watch::{Account, Membership, Watch, Watches};
use oarlock_contract::kube::IndexMatch;
use oarlock_contract::reconcile::Key;
use oarlock_policy::Scope;
use parking_lot::{Mutex, RwLock};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Weak};
use std::time::Instant;

/// In the place of a namespace.
const ALL: &str = "";

pub struct View {
    /// With no namespace.
    pub query: Query,
    index_paths: Vec<String>,
    watches: Arc<Watches>,
    account: Arc<Account>,
    /// By namespace.
    members: RwLock<BTreeMap<String, Arc<Member>>>,
    /// Kept for the namespaces that are added later. Its lock is taken before that of `members`.
    listeners: Mutex<Vec<(Timing, Weak<Listener>)>>,
}

/// One of the shared watches, with the indexes that the view needs of it.
pub(super) struct Member {
    pub watch: Membership,
    indexes: Mutex<Vec<Arc<Index>>>,
}

/// A watch that is down.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("cannot watch {query}: {cause}")]
pub struct WatchError {
    query: String,
    pub cause: Error,
}

impl WatchError {
    pub fn new(watch: &Watch, cause: Error) -> Self {
        Self {
            query: watch.query.to_string(),
            cause,
        }
    }
}

/// What some views do not hear of.
#[derive(Debug, Default)]
pub struct Blindness {
    /// A view is down in all of its namespaces.
    pub broken: Option<WatchError>,
    /// The namespaces in which a view is down that works in others.
    pub namespaces: BTreeMap<String, WatchError>,
}

impl View {
    /// It watches nothing until it has a scope.
    pub(super) fn new(
        watches: Arc<Watches>,
        account: Arc<Account>,
        query: Query,
        index_paths: Vec<String>,
    ) -> Self {
        Self {
            query,
            index_paths,
            watches,
            account,
            members: RwLock::default(),
            listeners: Mutex::default(),
        }
    }

    fn places<'a>(&self, scope: &'a Scope) -> BTreeSet<&'a str> {
        match scope {
            Scope::Only(namespaces) if self.query.resource.namespaced || namespaces.is_empty() => {
                namespaces.iter().map(String::as_str).collect()
            }
            _ => [ALL].into(),
        }
    }

    /// How many shared watches a scope takes.
    pub fn watches_for(&self, scope: &Scope) -> usize {
        self.places(scope).len()
    }

    /// Joins and leaves shared watches. Listeners hear of the objects that this brings in.
    pub fn set_scope(&self, scope: &Scope) {
        let places = self.places(scope);
        let listeners = self.listeners.lock();
        let mut members = self.members.write();
        members.retain(|place, _| places.contains(place.as_str()));
        let mut joined = Vec::new();
        for place in places {
            if !members.contains_key(place) {
                let member = Arc::new(self.join(place));
                members.insert(place.to_owned(), member.clone());
                joined.push(member);
            }
        }
        drop(members);

        let listeners = alive(&listeners);
        for member in joined {
            let store = &member.watch.store;
            for (timing, listener) in &listeners {
                store.subscribe_at(*timing, listener);
                store
                    .objects(None)
                    .into_iter()
                    .for_each(|object| listener(&arrival(object)));
            }
        }
    }

    fn join(&self, place: &str) -> Member {
        let query = Query {
            namespace: (place != ALL).then(|| place.to_owned()),
            ..self.query.clone()
        };
        let watch = self.watches.join_on(&self.account, query);
        let indexes = self.index_paths.iter().map(|path| watch.store.index(path));
        Member {
            indexes: Mutex::new(indexes.collect()),
            watch,
        }
    }

    /// Tells the listeners of a cached object as if it were new, for when they may see it only now.
    pub fn announce(&self, key: &Key) {
        let Some(object) = self.cached(key) else {
            return;
        };
        let update = arrival(object);
        let listeners = alive(&self.listeners.lock());
        for (_, listener) in listeners {
            listener(&update);
        }
    }

    pub fn subscribe(&self, timing: Timing, listener: &Subscription) {
        let mut listeners = self.listeners.lock();
        listeners.retain(|(_, listener)| listener.strong_count() > 0);
        listeners.push((timing, Arc::downgrade(listener)));
        for member in self.members() {
            member.watch.store.subscribe_at(timing, listener);
        }
    }

    /// Waits until its caches are filled and indexed. It fails only if it does in every namespace.
    pub async fn synced(&self) -> Result<(), WatchError> {
        let members = self.members();
        let mut errors = Vec::new();
        for Member { watch, indexes } in members.iter().map(Arc::as_ref) {
            if let Err(cause) = watch.synced().await {
                errors.push(WatchError::new(watch, cause));
            }
            let indexes = indexes.lock().clone();
            for index in indexes {
                index.wait_until_built().await;
            }
        }
        let is_broken = errors.len() == members.len();
        match errors.into_iter().next() {
            Some(error) if is_broken => Err(error),
            _ => Ok(()),
        }
    }

    /// About how much memory its indexes take.
    pub fn index_bytes(&self) -> usize {
        let members = self.members().into_iter();
        let indexes = members.flat_map(|member| member.indexes.lock().clone());
        indexes.map(|index| index.bytes()).sum()
    }

    /// Frees those that nobody else uses. Lookups then look at each object.
    pub fn drop_indexes(&self) {
        for member in self.members() {
            member.indexes.lock().clear();
        }
    }

    /// Fails unless its account has room for this much beside the caches.
    pub fn check_room(&self, bytes: usize) -> Result<(), WatchError> {
        self.account.check_room(bytes).map_err(|cause| WatchError {
            query: self.query.to_string(),
            cause,
        })
    }

    pub fn find_blindness(&self, found: &mut Blindness) {
        let members = self.members.read();
        let mut failures = Vec::new();
        for (place, member) in &*members {
            if let Some(cause) = member.watch.failure() {
                failures.push((place, WatchError::new(&member.watch, cause)));
            }
        }
        let is_broken = failures.len() == members.len();
        for (place, error) in failures {
            if is_broken {
                found.broken.get_or_insert(error);
            } else {
                found.namespaces.entry(place.clone()).or_insert(error);
            }
        }
    }

    /// When any of its caches last took something in.
    pub fn heard_at(&self) -> Option<Instant> {
        let members = self.members.read();
        let progress = members
            .values()
            .filter_map(|member| member.watch.store.progress());
        progress.map(|progress| progress.heard_at).max()
    }

    /// All that the caches have, however old.
    pub fn objects(&self) -> impl Iterator<Item = Arc<Object>> {
        let members = self.members().into_iter();
        members.flat_map(|member| member.watch.store.objects(None))
    }

    /// What the cache has for a key, however old.
    pub fn cached(&self, key: &Key) -> Option<Arc<Object>> {
        self.member_for(key.namespace.as_deref())?
            .watch
            .store
            .get(key)
    }

    /// The cached objects that match, in one namespace or in all.
    pub fn matching(&self, wanted: &IndexMatch, namespace: Option<&str>) -> Vec<Arc<Object>> {
        let members = match namespace {
            Some(_) => Vec::from_iter(self.member_for(namespace)),
            None => self.members(),
        };
        let matches = |member: &Arc<Member>| member.watch.store.matching(wanted, namespace);
        members.iter().flat_map(matches).collect()
    }

    /// Whether the key's namespace is watched.
    pub fn covers(&self, key: &Key) -> bool {
        self.member_for(key.namespace.as_deref()).is_some()
    }

    fn members(&self) -> Vec<Arc<Member>> {
        self.members.read().values().cloned().collect()
    }

    pub(super) fn member_for(&self, namespace: Option<&str>) -> Option<Arc<Member>> {
        let members = self.members.read();
        let member = members.get(ALL).or_else(|| members.get(namespace?));
        member.cloned()
    }
}

fn alive(listeners: &[(Timing, Weak<Listener>)]) -> Vec<(Timing, Subscription)> {
    let upgrade =
        |(timing, listener): &(Timing, Weak<Listener>)| Some((*timing, listener.upgrade()?));
    listeners.iter().filter_map(upgrade).collect()
}

fn arrival(object: Arc<Object>) -> Update {
    Update::from(Change {
        old: None,
        new: Some(object),
    })
}
