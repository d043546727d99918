//! One plugin's recent writes, so that it never reads a cache that is older than they are.
//!
//! Each write leaves a mark on its object's key. The key is *dirty* in a cache, and reads that
//! cover it go to the API server, while a write to it is in flight, and then until that cache has
//! reached what the server last said: the resource version in the reply, or the object's absence.
//! A write with no answer may or may not have happened, so its key stays dirty until a read that
//! began after it tells which. So that no key is dirty for ever, a watch that still hears from the
//! server long after a write is taken to have seen it.
//!
//! The marks also tell a plugin's own writes from those of others. A watch event can outrun the
//! reply that it echoes, so events that come while a write is in flight are held until it ends.
//!
//! The lock on the marks is taken before a store's, and no reaction runs under it.

use super::object::Object;
use super::resource::Resource;
use super::store::Store;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

/// A watch that still hears from the server this long after a write is taken to have seen it.
const LONGEST_LAG: Duration = Duration::from_secs(300);
/// A mark is kept this long, for the sake of watches that join later and events that come late.
const SHORTEST_KEEP: Duration = Duration::from_secs(60);
const MOST_EARLIER_VERSIONS: usize = 32;

/// What the server said about an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Seen {
    Version(u64),
    Gone,
    Unknown,
}

impl From<&Object> for Seen {
    fn from(object: &Object) -> Self {
        object.version.parse().map_or(Self::Unknown, Self::Version)
    }
}

/// A watch event that came while a write was in flight, and so may be its echo.
struct HeldEvent {
    seen: Seen,
    react: Box<dyn FnOnce() + Send>,
}

struct Mark {
    in_flight: usize,
    /// The version that the latest write returned.
    written: Option<u64>,
    /// Those of the writes before it, whose events may be yet to come.
    written_before: VecDeque<u64>,
    /// What a cache has to reach.
    seen: Seen,
    ended_at: Instant,
    held_events: Vec<HeldEvent>,
}

impl Mark {
    fn new() -> Self {
        Self {
            in_flight: 0,
            written: None,
            written_before: VecDeque::new(),
            seen: Seen::Version(0),
            ended_at: Instant::now(),
            held_events: Vec::new(),
        }
    }

    fn note_written(&mut self, version: u64) {
        // Replies to concurrent writes can arrive in any order.
        let latest = version.max(self.written.unwrap_or(0));
        if let Some(other) = self.written.replace(latest)
            && other != version
        {
            self.written_before.truncate(MOST_EARLIER_VERSIONS - 1);
            self.written_before.push_front(other.min(version));
        }
        self.seen = Seen::Version(latest);
    }

    fn has_written(&self, seen: Seen) -> bool {
        let mut versions = self.written.iter().chain(&self.written_before);
        versions.any(|version| Seen::Version(*version) == seen)
    }

    fn is_ahead_of(&self, store: &Store, key: &Key) -> bool {
        if self.in_flight > 0 {
            return true;
        }
        let Some(progress) = store.progress() else {
            return true;
        };
        let has_reached = |version| progress.version >= Some(version);
        let has_caught_up = match self.seen {
            Seen::Version(version) => has_reached(version),
            Seen::Gone => self.written.is_none_or(has_reached) && store.get(key).is_none(),
            Seen::Unknown => false,
        };
        !has_caught_up && progress.heard_at < self.ended_at + LONGEST_LAG
    }
}

/// By kind, of which a plugin writes to few.
#[derive(Default)]
struct Marks(Vec<(Resource, BTreeMap<Key, Mark>)>);

impl Marks {
    fn position(&self, resource: &Resource) -> Option<usize> {
        self.0
            .iter()
            .position(|(known, _)| is_same_kind(known, resource))
    }

    fn of_kind(&mut self, resource: &Resource) -> Option<&mut BTreeMap<Key, Mark>> {
        let position = self.position(resource)?;
        let (_, marks) = &mut self.0[position];
        Some(marks)
    }

    fn get(&mut self, resource: &Resource, key: &Key) -> Option<&mut Mark> {
        self.of_kind(resource)?.get_mut(key)
    }

    fn get_or_add(&mut self, resource: &Resource, key: &Key) -> &mut Mark {
        let position = self.position(resource).unwrap_or(self.0.len());
        if position == self.0.len() {
            self.0.push((resource.clone(), BTreeMap::new()));
        }
        let (_, marks) = &mut self.0[position];
        marks.entry(key.clone()).or_insert_with(Mark::new)
    }
}

/// All versions of a kind show the same objects.
fn is_same_kind(one: &Resource, other: &Resource) -> bool {
    one.plural == other.plural && one.group() == other.group()
}

#[derive(Default)]
pub struct Writes(Mutex<Marks>);

/// A write in flight. If it is dropped without an end, its outcome is unknown.
pub struct Write<'a> {
    writes: &'a Writes,
    resource: &'a Resource,
    key: &'a Key,
    /// Unset if the server refused it.
    outcome: Option<Seen>,
}

impl Writes {
    /// Marks the key as dirty. Call it before the write is sent.
    pub fn begin<'a>(&'a self, resource: &'a Resource, key: &'a Key) -> Write<'a> {
        self.0.lock().get_or_add(resource, key).in_flight += 1;
        Write {
            writes: self,
            resource,
            key,
            outcome: Some(Seen::Unknown),
        }
    }

    pub(super) fn is_dirty(&self, resource: &Resource, store: &Store, key: &Key) -> bool {
        let mut marks = self.0.lock();
        marks
            .get(resource, key)
            .is_some_and(|mark| mark.is_ahead_of(store, key))
    }

    /// In one namespace, or in all.
    pub(super) fn is_any_dirty(
        &self,
        resource: &Resource,
        store: &Store,
        namespace: Option<&str>,
    ) -> bool {
        let mut all = self.0.lock();
        let Some(marks) = all.of_kind(resource) else {
            return false;
        };
        marks
            .range(Key::new(namespace, "")..)
            .take_while(|(key, _)| namespace.is_none() || key.namespace.as_deref() == namespace)
            .any(|(key, mark)| mark.is_ahead_of(store, key))
    }

    /// A live read that began after a write ended tells what the cache has to reach.
    pub fn observe(&self, resource: &Resource, key: &Key, seen: Seen, read_began: Instant) {
        if let Some(mark) = self.0.lock().get(resource, key)
            && mark.in_flight == 0
            && mark.ended_at <= read_began
            && !matches!(mark.seen, Seen::Version(_))
        {
            mark.seen = seen;
        }
    }

    /// Runs `react` unless this version of the object is what one of the plugin's writes returned.
    pub fn unless_own(
        &self,
        resource: &Resource,
        object: &Object,
        react: impl FnOnce() + Send + 'static,
    ) {
        let seen = Seen::from(object);
        let mut marks = self.0.lock();
        if let Some(mark) = marks.get(resource, &object.key) {
            if mark.has_written(seen) {
                return;
            }
            if mark.in_flight > 0 {
                mark.held_events.push(HeldEvent {
                    seen,
                    react: Box::new(react),
                });
                return;
            }
        }
        drop(marks);
        react();
    }

    /// Forgets the writes that none of these stores lags behind.
    pub(super) fn prune(&self, stores: &[(&Resource, &Store)]) {
        for (resource, marks) in &mut self.0.lock().0 {
            let stores: Vec<&Store> = stores
                .iter()
                .filter(|(of, _)| is_same_kind(of, resource))
                .map(|(_, store)| *store)
                .collect();
            marks.retain(|key, mark| {
                mark.in_flight > 0
                    || mark.ended_at.elapsed() < SHORTEST_KEEP
                    || stores.iter().any(|store| mark.is_ahead_of(store, key))
            });
        }
    }
}

impl Write<'_> {
    /// The server has said what became of the object.
    pub fn end(mut self, seen: Seen) {
        self.outcome = Some(seen);
    }

    /// The server has refused the write, so nothing has changed.
    pub fn refused(mut self) {
        self.outcome = None;
    }
}

impl Drop for Write<'_> {
    fn drop(&mut self) {
        let mut marks = self.writes.0.lock();
        let Some(mark) = marks.get(self.resource, self.key) else {
            return;
        };
        mark.in_flight -= 1;
        mark.ended_at = Instant::now();
        match self.outcome {
            Some(Seen::Version(version)) => mark.note_written(version),
            Some(seen) => mark.seen = seen,
            None => {}
        }
        let held_events = std::mem::take(&mut mark.held_events);
        drop(marks);

        for event in held_events {
            let is_echo =
                matches!(event.seen, Seen::Version(_)) && Some(event.seen) == self.outcome;
            if !is_echo {
                (event.react)();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::object::fixture;
    use std::sync::mpsc;

    fn setup() -> (Writes, Resource, Store, Key) {
        let store = Store::default();
        store.update(fixture("a", 5, 0.into()), true);
        let pods = Resource::namespaced("v1", "pods", "Pod");
        (Writes::default(), pods, store, Key::new(Some("team"), "a"))
    }

    #[test]
    fn a_key_is_dirty_until_the_cache_reaches_the_write() {
        let (writes, pods, store, key) = setup();
        let write = writes.begin(&pods, &key);
        assert!(writes.is_dirty(&pods, &store, &key));
        write.end(Seen::Version(7));
        assert!(
            writes.is_any_dirty(&pods, &store, None)
                && writes.is_any_dirty(&pods, &store, Some("team"))
        );
        assert!(!writes.is_any_dirty(&pods, &store, Some("other")));
        store.advance("7");
        assert!(!writes.is_dirty(&pods, &store, &key));
    }

    #[test]
    fn a_deleted_key_is_dirty_while_the_cache_has_it() {
        let (writes, pods, store, key) = setup();
        writes.begin(&pods, &key).end(Seen::Gone);
        assert!(writes.is_dirty(&pods, &store, &key));
        store.update(fixture("a", 6, 0.into()), false);
        assert!(!writes.is_dirty(&pods, &store, &key));
    }

    #[test]
    fn only_a_later_read_settles_an_unknown_outcome() {
        let (writes, pods, store, key) = setup();
        let before = Instant::now() - Duration::from_millis(1);
        drop(writes.begin(&pods, &key));
        writes.observe(&pods, &key, Seen::Version(5), before);
        assert!(writes.is_dirty(&pods, &store, &key));
        writes.observe(&pods, &key, Seen::Version(5), Instant::now());
        assert!(!writes.is_dirty(&pods, &store, &key));
    }

    #[test]
    fn an_echo_is_dropped_even_if_it_outruns_the_reply() {
        let (writes, pods, _, key) = setup();
        let (sender, reactions) = mpsc::channel();
        let event = |version| {
            let sender = sender.clone();
            writes.unless_own(&pods, &fixture("a", version, 0.into()), move || {
                sender.send(version).unwrap()
            });
        };
        let write = writes.begin(&pods, &key);
        event(6);
        event(7);
        write.end(Seen::Version(7));
        event(7);
        event(8);
        assert_eq!(Vec::from_iter(reactions.try_iter()), [6, 8]);

        // The watch may lag behind several writes.
        for version in [9, 11] {
            writes.begin(&pods, &key).end(Seen::Version(version));
        }
        (9..12).for_each(event);
        assert_eq!(Vec::from_iter(reactions.try_iter()), [10]);
    }
}
