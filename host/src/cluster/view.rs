//! One watch of a plugin's description: a shared watch for each namespace, or one for all.

use super::clearance::{Clearances, Question, Seat, Verdict};
use super::client::Client;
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

/// What a plugin asks of a watch that those who share it need not.
#[derive(Default)]
pub struct ViewOptions {
    pub index_paths: Vec<String>,
    pub ignores_own_writes: bool,
}

pub struct View {
    /// With no namespace.
    pub query: Query,
    pub(super) options: ViewOptions,
    watches: Arc<Watches>,
    account: Arc<Account>,
    clearances: Arc<Clearances>,
    /// The namespaces of its scope, each with whether the plugin's account may watch there.
    places: Mutex<BTreeMap<String, Verdict>>,
    /// By namespace. It has none where the account may not.
    members: RwLock<BTreeMap<String, Arc<Member>>>,
    /// Kept for the namespaces that are added later. Its lock is taken before those of `places`
    /// and then `members`.
    listeners: Mutex<Vec<(Timing, Weak<Listener>)>>,
}

/// One of the shared watches, with the indexes that the view needs of it.
pub(super) struct Member {
    pub watch: Membership,
    indexes: Mutex<Vec<Arc<Index>>>,
    seat: Seat,
}

impl Member {
    /// The verdict is that of its namespace, if that is still in scope.
    fn stays(&self, verdict: Option<&Verdict>) -> bool {
        let heard_at = self
            .watch
            .store
            .progress()
            .map(|progress| progress.heard_at);
        verdict.is_some_and(|verdict| self.seat.is_kept(verdict, heard_at))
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
        client: &Client,
        account: Arc<Account>,
        query: Query,
        options: ViewOptions,
    ) -> Self {
        Self {
            query,
            options,
            watches: client.watches.clone(),
            account,
            clearances: client.clearances.clone(),
            places: Mutex::default(),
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

    /// The shared watches that a scope takes.
    pub fn watches_for(&self, scope: &Scope) -> Vec<Query> {
        let places = self.places(scope).into_iter();
        places.map(|place| self.query_in(place)).collect()
    }

    /// Joins and leaves shared watches, as far as it is known yet where the account may watch.
    pub fn set_scope(&self, scope: &Scope) {
        let unasked = |place: &str| (place.to_owned(), Verdict::Pending);
        *self.places.lock() = self.places(scope).into_iter().map(unasked).collect();
        self.follow_verdicts();
    }

    pub(super) fn questions(&self) -> Vec<Question> {
        let places = self.places.lock();
        places.keys().map(|place| self.question(place)).collect()
    }

    fn question(&self, place: &str) -> Question {
        Question::about(&self.query, (place != ALL).then_some(place))
    }

    /// Listeners hear of the objects that this brings in, and no more of those that it hides.
    pub(super) fn follow_verdicts(&self) {
        let subscribed = self.listeners.lock();
        let listeners = alive(&subscribed);
        let mut places = self.places.lock();
        for (place, verdict) in &mut *places {
            *verdict = self.clearances.verdict(&self.question(place));
        }

        let mut members = self.members.write();
        let has_to_go = |place: &String, member: &mut Arc<Member>| !member.stays(places.get(place));
        let left = Vec::from_iter(members.extract_if(.., has_to_go));
        let mut joined = Vec::new();
        for (place, verdict) in &*places {
            if *verdict == Verdict::Allowed && !members.contains_key(place) {
                let member = Arc::new(self.join(place));
                members.insert(place.clone(), member.clone());
                joined.push(member);
            }
        }
        drop(members);
        drop(places);

        for (timing, listener) in &listeners {
            for (_, member) in &left {
                member.watch.store.unsubscribe(*timing, listener);
            }
            for member in &joined {
                let store = &member.watch.store;
                store.subscribe_at(*timing, listener);
                for object in store.objects(None) {
                    listener(&arrival(object));
                }
            }
        }
    }

    fn query_in(&self, place: &str) -> Query {
        Query {
            namespace: (place != ALL).then(|| place.to_owned()),
            ..self.query.clone()
        }
    }

    fn join(&self, place: &str) -> Member {
        let watch = self.watches.join_on(&self.account, self.query_in(place));
        Member {
            indexes: Mutex::new(self.indexes_of(&watch)),
            seat: Seat::default(),
            watch,
        }
    }

    /// Where it has no watch because of the account, and why.
    fn refusals(&self) -> Vec<(String, WatchError)> {
        let places = self.places.lock();
        let members = self.members.read();
        let mut refusals = Vec::new();
        for (place, verdict) in &*places {
            if let Verdict::Refused(cause) | Verdict::Unknown { error: cause, .. } = verdict
                && !members.contains_key(place)
            {
                let error = WatchError {
                    query: self.query_in(place).to_string(),
                    cause: cause.clone(),
                };
                refusals.push((place.clone(), error));
            }
        }
        refusals
    }

    /// Why it has no watch for a namespace, if the account is the cause.
    pub(super) fn refusal_in(&self, namespace: Option<&str>) -> Option<Error> {
        let mut refusals = self.refusals().into_iter();
        let refusal = refusals.find(|(place, _)| place == ALL || Some(&**place) == namespace);
        refusal.map(|(_, error)| error.cause)
    }

    fn indexes_of(&self, watch: &Watch) -> Vec<Arc<Index>> {
        let paths = self.options.index_paths.iter();
        paths.map(|path| watch.store.index(path)).collect()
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
        let is_pending = |verdict: &Verdict| *verdict == Verdict::Pending;
        let is_decided = || !self.places.lock().values().any(is_pending);
        self.clearances.wait_until(is_decided).await;
        let members = self.members();
        let mut errors = Vec::from_iter(self.refusals().into_iter().map(|(_, error)| error));
        let place_count = members.len() + errors.len();
        for Member { watch, indexes, .. } in members.iter().map(Arc::as_ref) {
            if let Err(cause) = watch.synced().await {
                errors.push(WatchError::new(watch, cause));
            }
            let indexes = indexes.lock().clone();
            for index in indexes {
                index.wait_until_built().await;
            }
        }
        let is_broken = errors.len() == place_count;
        match errors.into_iter().next() {
            Some(error) if is_broken => Err(error),
            _ => Ok(()),
        }
    }

    /// About how much memory these views' indexes take. One that they share counts once.
    pub fn index_bytes(views: &[Arc<Self>]) -> usize {
        let members = views.iter().flat_map(|view| view.members());
        let indexes = members.flat_map(|member| member.indexes.lock().clone());
        let sizes = indexes.map(|index| (Arc::as_ptr(&index), index.bytes()));
        BTreeMap::from_iter(sizes).into_values().sum()
    }

    /// Frees those that nobody else uses. Lookups then look at each object.
    pub fn drop_indexes(&self) {
        for member in self.members() {
            member.indexes.lock().clear();
        }
    }

    pub fn restore_indexes(&self) {
        for member in self.members() {
            *member.indexes.lock() = self.indexes_of(&member.watch);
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
        let mut failures = self.refusals();
        let members = self.members.read();
        let place_count = members.len() + failures.len();
        for (place, member) in &*members {
            if let Some(cause) = member.watch.failure() {
                failures.push((place.clone(), WatchError::new(&member.watch, cause)));
            }
        }
        let is_broken = failures.len() == place_count;
        for (place, error) in failures {
            if is_broken {
                found.broken.get_or_insert(error);
            } else {
                found.namespaces.entry(place).or_insert(error);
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
