//! One plugin's recent writes, so that it never reads a state that is older than they are.
//!
//! Each write leaves a mark on its object's key, with the server's reply. Until a cache has reached
//! that reply's resource version, reads get the reply in place of the cache's entry, and do not get
//! an object that was deleted. A write in flight changes no read, since nobody has heard of it yet.
//! A write with no answer may or may not have happened, so reads of its key go to the API server
//! until one that began after it tells which.
//!
//! The marks also tell a plugin's own writes from those of others. A watch event can outrun the
//! reply that it echoes, so events that come while a write is in flight are held until it ends.
//!
//! The lock on the marks is taken before a store's, and no reaction runs under it.

mod claim;
mod mark;
#[cfg(test)]
mod tests;

use super::index::is_in;
use super::list::Query;
use super::object::Object;
use super::resource::Resource;
use super::store::Progress;
use super::update::Change;
use ahash::AHashMap;
pub use claim::{Claim, Proof};
pub use mark::LONGEST_LAG;
use mark::{Asker, Latest, Mark, Reply, Writer};
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// A mark is kept this long, for the sake of watches that join later and events that come late.
const SHORTEST_KEEP: Duration = Duration::from_secs(60);
/// A watch that has not brought a write by then is dead, and will list again.
const LONGEST_KEEP: Duration = Duration::from_secs(600);
/// Beyond this, the oldest replies are dropped, and reads of their keys go to the API server.
const MOST_REPLY_BYTES: usize = 16 << 20;

/// What the server said about an object.
#[derive(Clone, Debug)]
pub enum Seen {
    /// All of it, as a cache would hold it.
    Object(Arc<Object>),
    Version(u64),
    Gone {
        uid: Option<Box<str>>,
    },
    Unknown,
}

impl Seen {
    pub fn version_of(object: &Object) -> Self {
        object.version.parse().map_or(Self::Unknown, Self::Version)
    }

    pub fn version(&self) -> Option<u64> {
        match self {
            Self::Object(object) => object.version.parse().ok(),
            Self::Version(version) => Some(*version),
            Self::Gone { .. } | Self::Unknown => None,
        }
    }
}

/// What a plugin's writes have made of an object, where a cache has yet to see them.
#[derive(Debug)]
pub(super) enum Own {
    Present(Arc<Object>),
    Gone,
    Unknown,
}

/// The marks of one kind.
struct Kind {
    resource: Resource,
    marks: AHashMap<Arc<Key>, Mark>,
    /// The keys by [`Latest::rank`], so that a list looks only at those that its cache lacks.
    ranked: BTreeSet<(u64, Arc<Key>)>,
}

#[derive(Default)]
struct State {
    /// A plugin writes to few.
    kinds: Vec<Kind>,
    /// The oldest is first.
    replies: VecDeque<Arc<Reply>>,
    reply_bytes: usize,
}

impl State {
    fn kind(&mut self, resource: &Resource) -> Option<&mut Kind> {
        let mut kinds = self.kinds.iter_mut();
        kinds.find(|kind| kind.resource.is_same_kind(resource))
    }

    fn mark(&mut self, resource: &Resource, key: &Key) -> Option<&mut Mark> {
        self.kind(resource)?.marks.get_mut(key)
    }

    fn add_mark(&mut self, resource: &Resource, key: &Key) {
        if self.kind(resource).is_none() {
            self.kinds.push(Kind {
                resource: resource.clone(),
                marks: AHashMap::new(),
                ranked: BTreeSet::new(),
            });
        }
        if let Some(kind) = self.kind(resource)
            && !kind.marks.contains_key(key)
        {
            kind.marks.insert(Arc::new(key.clone()), Mark::new());
        }
    }

    fn set_latest(&mut self, resource: &Resource, key: &Key, seen: Seen) -> Option<()> {
        let latest = match (seen.version(), seen) {
            (Some(version), Seen::Object(object)) => {
                let reply = self.keep(resource, object);
                Latest::Present { version, reply }
            }
            (Some(version), _) => Latest::Present {
                version,
                reply: Weak::new(),
            },
            (None, Seen::Gone { uid }) => Latest::Gone { uid },
            (None, _) => Latest::Unknown,
        };
        let kind = self.kind(resource)?;
        let (key, _) = kind.marks.get_key_value(key)?;
        let key = key.clone();
        let mark = kind.marks.get_mut(&key)?;
        if let Some(rank) = mark.latest.rank() {
            kind.ranked.remove(&(rank, key.clone()));
        }
        kind.ranked.extend(latest.rank().map(|rank| (rank, key)));
        mark.latest = latest;
        Some(())
    }

    fn keep(&mut self, resource: &Resource, object: Arc<Object>) -> Weak<Reply> {
        self.reply_bytes += object.size();
        while self.reply_bytes > MOST_REPLY_BYTES
            && let Some(oldest) = self.replies.pop_front()
        {
            self.reply_bytes -= oldest.object.size();
        }
        let api_version = resource.api_version.clone();
        let reply = Arc::new(Reply {
            api_version,
            object,
        });
        let kept = Arc::downgrade(&reply);
        self.replies.push_back(reply);
        kept
    }
}

#[derive(Default)]
pub struct Writes {
    state: Arc<Mutex<State>>,
    writer: Writer,
}

/// A write in flight. If it is dropped without an end, its outcome is unknown.
pub struct Write<'a> {
    writes: &'a Writes,
    resource: &'a Resource,
    key: &'a Key,
    began: Instant,
    claim: Claim,
    /// Unset if nothing has changed under its key.
    outcome: Option<Seen>,
}

impl Writes {
    /// The same writes, for one controller or timer. Only those that it makes count as its own.
    pub fn for_writer(&self, writer: &str) -> Self {
        Self {
            state: self.state.clone(),
            writer: Some(writer.into()),
        }
    }

    /// Call it before the write is sent.
    pub fn begin<'a>(&'a self, resource: &'a Resource, key: &'a Key) -> Write<'a> {
        let mut state = self.state.lock();
        state.add_mark(resource, key);
        if let Some(mark) = state.mark(resource, key) {
            mark.in_flight += 1;
        }
        Write {
            writes: self,
            resource,
            key,
            began: Instant::now(),
            claim: Claim::Any,
            outcome: Some(Seen::Unknown),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.state.lock().kinds.is_empty()
    }

    /// The version in the latest reply about an object that was written a short while ago.
    pub fn latest_version(&self, resource: &Resource, key: &Key) -> Option<u64> {
        match self.state.lock().mark(resource, key)?.latest {
            Latest::Present { version, .. } => Some(version),
            Latest::Unwritten | Latest::Gone { .. } | Latest::Unknown => None,
        }
    }

    /// What takes the place of a cache's entry, if anything does.
    pub(super) fn over(
        &self,
        resource: &Resource,
        progress: Progress,
        key: &Key,
        cached: Option<&Object>,
    ) -> Option<Own> {
        let mut state = self.state.lock();
        let mark = state.mark(resource, key)?;
        mark.is_ahead_of(progress, cached)
            .then(|| mark.own(&resource.api_version, cached))
    }

    /// The same for a list in one namespace or in all, for which the cache has given `listed`.
    pub(super) fn over_list(
        &self,
        resource: &Resource,
        progress: Progress,
        namespace: Option<&str>,
        listed: &[Arc<Object>],
    ) -> BTreeMap<Arc<Key>, Own> {
        let mut overlay = BTreeMap::new();
        let mut state = self.state.lock();
        let Some(kind) = state.kind(resource) else {
            return overlay;
        };
        let first_unseen = progress
            .version
            .map_or(0, |version| version.saturating_add(1));
        let unseen = kind.ranked.range((first_unseen, Arc::default())..);
        let unseen = unseen
            .filter(|(_, key)| is_in(key, namespace))
            .map(|(_, key)| (key, None));
        let listed = listed.iter().map(|object| (&object.key, Some(&**object)));
        for (key, cached) in unseen.chain(listed) {
            if let Some(mark) = kind.marks.get(key)
                && mark.is_ahead_of(progress, cached)
            {
                overlay.insert(key.clone(), mark.own(&resource.api_version, cached));
            }
        }
        overlay
    }

    /// A live read that began after a write ended tells what has become of its object.
    pub fn observe(&self, resource: &Resource, key: &Key, seen: Seen, read_began: Instant) {
        let mut state = self.state.lock();
        let Some(mark) = state.mark(resource, key) else {
            return;
        };
        let tells_less = matches!(
            (&mark.latest, &seen),
            (Latest::Unwritten, _)
                | (Latest::Present { .. }, Seen::Version(_))
                | (Latest::Gone { .. }, Seen::Gone { .. })
        );
        if mark.ended_at <= read_began && !tells_less {
            state.set_latest(resource, key, seen);
        }
    }

    /// A cache that has reached a live list's version has whatever the writes before it have done,
    /// though their replies were lost.
    pub fn observe_list(&self, query: &Query, version: &str, read_began: Instant) {
        let seen = version.parse().map_or(Seen::Unknown, Seen::Version);
        let mut unknown = Vec::new();
        if let Some(kind) = self.state.lock().kind(&query.resource) {
            let ranked_last = kind.ranked.range((u64::MAX, Arc::default())..);
            unknown.extend(ranked_last.map(|(_, key)| key.clone()));
        }
        for key in unknown {
            self.observe(&query.resource, &key, seen.clone(), read_began);
        }
    }

    /// Runs `react` unless one of its own writes has made this change.
    pub fn unless_own(
        &self,
        resource: &Resource,
        change: &Change,
        proof: Proof,
        react: impl FnOnce() + Send + 'static,
    ) {
        let asker = Asker {
            writer: self.writer.clone(),
            proof,
        };
        let mut state = self.state.lock();
        let key = change.new.as_ref().map(|new| &new.key);
        match key.and_then(|key| state.mark(resource, key)) {
            Some(mark) if mark.is_own(change, &asker) => {}
            Some(mark) if mark.in_flight > 0 => {
                let overflow = mark.hold(change.clone(), asker, Box::new(react));
                drop(state);
                if let Some(react) = overflow {
                    react();
                }
            }
            _ => {
                drop(state);
                react();
            }
        }
    }

    /// Forgets what no cache lags behind. `caches` gives those of a key, each with its entry.
    pub(super) fn prune(
        &self,
        caches: impl Fn(&Resource, &Key) -> Vec<(Progress, Option<Arc<Object>>)>,
    ) {
        let state = &mut *self.state.lock();
        for Kind {
            resource,
            marks,
            ranked,
        } in &mut state.kinds
        {
            marks.retain(|key, mark| {
                let lags = |(progress, cached): &(Progress, Option<Arc<Object>>)| {
                    mark.is_ahead_of(*progress, cached.as_deref())
                };
                if mark.ended_at.elapsed() < LONGEST_KEEP && caches(resource, key).iter().any(lags)
                {
                    return true;
                }
                if let Latest::Present { reply, .. } = &mut mark.latest {
                    *reply = Weak::new();
                }
                mark.in_flight > 0 || mark.ended_at.elapsed() < SHORTEST_KEEP
            });
            ranked.retain(|(_, key)| marks.contains_key(key));
        }
        state.kinds.retain(|kind| !kind.marks.is_empty());
        state.replies.retain(|reply| Arc::weak_count(reply) > 0);
        state.replies.shrink_to_fit();
        state.reply_bytes = state.replies.iter().map(|reply| reply.object.size()).sum();
    }
}

impl Write<'_> {
    pub fn claiming(mut self, claim: Claim) -> Self {
        self.claim = claim;
        self
    }

    /// The server has said what became of the object.
    pub fn end(mut self, seen: Seen) {
        self.outcome = Some(seen);
    }

    /// Nothing has changed under its key, as when the server has refused it.
    pub fn end_unchanged(mut self) {
        self.outcome = None;
    }
}

impl Drop for Write<'_> {
    fn drop(&mut self) {
        let mut state = self.writes.state.lock();
        let Some(mark) = state.mark(self.resource, self.key) else {
            return;
        };
        mark.in_flight -= 1;
        let mut news = None;
        if let Some(seen) = self.outcome.take() {
            if let Some(version) = seen.version() {
                mark.note_own(version, &self.writes.writer, self.claim);
            }
            news = mark.after_write(seen, self.began);
            mark.ended_at = Instant::now();
        }
        let reactions = mark.release_events();
        if let Some(seen) = news {
            state.set_latest(self.resource, self.key, seen);
        }
        drop(state);

        for react in reactions {
            react();
        }
    }
}
