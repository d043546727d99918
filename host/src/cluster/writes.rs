//! One plugin's recent writes, so that it never reads a cache that is older than they are.

use super::store::Store;
use super::{Object, Resource};
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A watch that still hears from the server this long after a write is taken to have seen it.
const LONGEST_LAG: Duration = Duration::from_secs(300);
/// A mark is kept this long, for the sake of watches that join later and events that come late.
const SHORTEST_KEEP: Duration = Duration::from_secs(60);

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

type Deferred = (Seen, Box<dyn FnOnce() + Send>);

struct Mark {
    in_flight: usize,
    /// The version that the latest write returned.
    written: Option<u64>,
    seen: Seen,
    ended_at: Instant,
    /// Events that came while a write was in flight, which may be its echo.
    deferred: Vec<Deferred>,
}

impl Mark {
    fn is_ahead_of(&self, store: &Store, key: &Key) -> bool {
        let Some(progress) = store.progress().filter(|_| self.in_flight == 0) else {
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
    fn of(&mut self, resource: &Resource) -> Option<&mut BTreeMap<Key, Mark>> {
        self.0
            .iter_mut()
            .find(|(known, _)| is_same_kind(known, resource))
            .map(|(_, marks)| marks)
    }

    fn get(&mut self, resource: &Resource, key: &Key) -> Option<&mut Mark> {
        self.of(resource)?.get_mut(key)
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
    outcome: Option<Seen>,
}

impl Writes {
    pub fn begin<'a>(&'a self, resource: &'a Resource, key: &'a Key) -> Write<'a> {
        let fresh = || Mark {
            in_flight: 0,
            written: None,
            seen: Seen::Version(0),
            ended_at: Instant::now(),
            deferred: vec![],
        };
        let mut marks = self.0.lock();
        match marks.of(resource) {
            Some(marks) => marks.entry(key.clone()).or_insert_with(fresh).in_flight += 1,
            None => marks.0.push((
                resource.clone(),
                [(
                    key.clone(),
                    Mark {
                        in_flight: 1,
                        ..fresh()
                    },
                )]
                .into(),
            )),
        }
        Write {
            writes: self,
            resource,
            key,
            outcome: Some(Seen::Unknown),
        }
    }

    pub(super) fn is_dirty(&self, resource: &Resource, store: &Store, key: &Key) -> bool {
        self.0
            .lock()
            .get(resource, key)
            .is_some_and(|mark| mark.is_ahead_of(store, key))
    }

    pub(super) fn is_any_dirty(
        &self,
        resource: &Resource,
        store: &Store,
        namespace: Option<&str>,
    ) -> bool {
        let mut marks = self.0.lock();
        let from = marks
            .of(resource)
            .into_iter()
            .flat_map(|marks| marks.range(Key::new(namespace, "")..));
        from.take_while(|(key, _)| namespace.is_none() || key.namespace.as_deref() == namespace)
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
        let mut marks = self.0.lock();
        match marks.get(resource, &object.key) {
            Some(mark) if mark.written.map(Seen::Version) == Some(object.into()) => {}
            Some(mark) if mark.in_flight > 0 => {
                mark.deferred.push((object.into(), Box::new(react)))
            }
            _ => {
                drop(marks);
                react();
            }
        }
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
    /// `None` means that the server refused the write.
    pub fn end(mut self, outcome: Option<Seen>) {
        self.outcome = outcome;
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
        mark.seen = match self.outcome {
            // Replies to concurrent writes can arrive in any order.
            Some(Seen::Version(version)) => {
                Seen::Version(*mark.written.insert(version.max(mark.written.unwrap_or(0))))
            }
            outcome => outcome.unwrap_or(mark.seen),
        };
        let deferred = std::mem::take(&mut mark.deferred);
        drop(marks);
        let is_echo = |seen: &Seen| matches!(seen, Seen::Version(_)) && Some(*seen) == self.outcome;
        deferred
            .into_iter()
            .filter(|(seen, _)| !is_echo(seen))
            .for_each(|(_, react)| react());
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
        write.end(Some(Seen::Version(7)));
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
        writes.begin(&pods, &key).end(Some(Seen::Gone));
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
        [6, 7].into_iter().for_each(event);
        write.end(Some(Seen::Version(7)));
        [7, 8].into_iter().for_each(event);
        assert_eq!(Vec::from_iter(reactions.try_iter()), [6, 8]);
    }
}
