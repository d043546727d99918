//! Which object is reconciled next. The caller brings the time for every decision.
//!
//! The entry of a key is the truth, and the lanes only give the order. A key is *wanted* from when
//! it is added until it starts, so duplicates merge and the higher priority wins. A running key is
//! never handed out: if it is added meanwhile, it joins a lane when it finishes. So no change is
//! lost, and no object runs twice at once. A key may stand in a lane that it has outgrown, and is
//! skipped there. Each key has at most one timer, for a retry, a requeue or the throttle, and
//! starting it cancels that. Only a lasting requeue is set again afterwards, until its time has
//! come. A key that is neither wanted, running nor timed has no entry.

use super::throttle::Throttle;
use crate::plugin::QueueMeters;
use ahash::AHashMap;
use oarlock_contract::reconcile::Key;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
const LONGEST_DELAY: Duration = Duration::from_secs(365 * 24 * 3600);
/// While both wait, one resync or timer is served after this many changes.
const CHANGES_PER_RESYNC: u32 = 8;
/// The room that an idle queue keeps, in keys.
const KEPT_ROOM: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Resync,
    /// A retry or a requeue that is due.
    Timer,
    Change,
    /// So that a verdict takes no longer with many objects than with one.
    Experiment,
}

/// What follows a reconcile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    AwaitChange,
    After(Duration),
    /// The same, but no earlier reconcile cancels it. Of several, the earliest counts.
    Lasting(Duration),
    Retry,
    /// Another revision takes its turn soon. A failure leaves the backoff as it is.
    Experiment {
        has_failed: bool,
    },
}

#[derive(Default)]
struct Entry {
    is_running: bool,
    /// Set if it waits for its turn or, while running, if it must run again.
    wanted: Option<Priority>,
    wanted_at: Option<Instant>,
    due: Option<Instant>,
    /// That of a [`Next::Lasting`].
    lasting_due: Option<Instant>,
    failures: u32,
    is_in_experiment: bool,
    /// Nothing but passes over every object has wanted it, so a filter has yet to be asked.
    is_offered: bool,
    /// The same for the time since it started, while it runs.
    is_offered_again: bool,
    /// It came from `map`, and named no object.
    is_made_up: bool,
}

pub struct Queue {
    pub throttle: Throttle,
    meters: Arc<QueueMeters>,
    entries: AHashMap<Arc<Key>, Entry>,
    /// Since it last shrank. The map's capacity does not tell, since removals lower it by chance.
    most_entries: usize,
    made_up_keys: usize,
    /// By priority. A key that was promoted or served stays behind in its old lane, and is skipped
    /// there.
    lanes: [VecDeque<Arc<Key>>; 4],
    timers: BTreeSet<(Instant, Arc<Key>)>,
    changes_in_a_row: u32,
    /// Resyncs and timers take turns.
    is_resync_next: bool,
}

impl Queue {
    pub fn new(meters: Arc<QueueMeters>) -> Self {
        Self {
            throttle: Throttle::default(),
            meters,
            entries: AHashMap::new(),
            most_entries: 0,
            made_up_keys: 0,
            lanes: Default::default(),
            timers: BTreeSet::new(),
            changes_in_a_row: 0,
            is_resync_next: false,
        }
    }

    /// The keys that are running or waiting for their turn.
    #[cfg(test)]
    pub fn unsettled(&self) -> Vec<Arc<Key>> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.is_running || entry.wanted.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn keys(&self) -> Vec<Arc<Key>> {
        self.entries.keys().cloned().collect()
    }

    /// Forgets these keys, unless they are running.
    pub fn remove_all(&mut self, keys: &[Arc<Key>]) {
        for key in keys {
            let Some(entry) = self.entries.get(key).filter(|entry| !entry.is_running) else {
                continue;
            };
            if entry.wanted.is_some() {
                self.meters.depth.dec();
            }
            if let Some(due) = entry.due {
                self.timers.remove(&(due, key.clone()));
            }
            self.remove_entry(key);
        }
        for lane in &mut self.lanes {
            lane.retain(|key| self.entries.contains_key(key));
        }
    }

    fn remove_entry(&mut self, key: &Key) {
        if self
            .entries
            .remove(key)
            .is_some_and(|entry| entry.is_made_up)
        {
            self.made_up_keys -= 1;
        }
    }

    /// Adds a key that names no object, unless the most of those are here. Tells whether it did.
    pub fn add_made_up(
        &mut self,
        key: Arc<Key>,
        priority: Priority,
        most: usize,
        now: Instant,
    ) -> bool {
        let has_room = self.made_up_keys < most;
        if !has_room && !self.entries.contains_key(&key) {
            return false;
        }
        self.add(key.clone(), priority, now);
        if let Some(entry) = self.entries.get_mut(&key)
            && has_room
            && !entry.is_made_up
        {
            entry.is_made_up = true;
            self.made_up_keys += 1;
        }
        true
    }

    pub fn is_made_up(&self, key: &Key) -> bool {
        self.entries.get(key).is_some_and(|entry| entry.is_made_up)
    }

    /// Whether it has this many keys that name no object, and a pass has left it work to do.
    pub fn is_crowded(&self, made_up_keys: usize) -> bool {
        self.made_up_keys >= made_up_keys && !self.lanes[Priority::Resync as usize].is_empty()
    }

    pub fn add_all(&mut self, keys: Vec<Arc<Key>>, priority: Priority, now: Instant) {
        let more = keys.len().saturating_sub(self.entries.len());
        self.entries.reserve(more);
        for key in keys {
            self.add(key, priority, now);
        }
    }

    /// Adds the keys of a pass. See [`Self::is_offered`].
    pub fn offer_all(&mut self, keys: Vec<Arc<Key>>, now: Instant) {
        let more = keys.len().saturating_sub(self.entries.len());
        self.entries.reserve(more);
        for key in keys {
            self.offer(key, Priority::Resync, now);
        }
    }

    pub fn offer(&mut self, key: Arc<Key>, priority: Priority, now: Instant) {
        self.want(key, priority, true, now);
    }

    /// Whether the key is here only because it was offered.
    pub fn is_offered(&self, key: &Key) -> bool {
        self.entries.get(key).is_some_and(|entry| entry.is_offered)
    }

    pub fn add(&mut self, key: Arc<Key>, priority: Priority, now: Instant) {
        self.want(key, priority, false, now);
    }

    fn want(&mut self, key: Arc<Key>, mut priority: Priority, is_offer: bool, now: Instant) {
        let entry = self.entries.entry(key.clone()).or_insert(Entry {
            is_offered: true,
            ..Entry::default()
        });
        entry.is_offered &= is_offer;
        entry.is_offered_again &= is_offer;
        if entry.is_in_experiment {
            priority = Priority::Experiment;
        }
        if entry.wanted.is_none() {
            entry.wanted_at = Some(now);
            self.meters.adds.inc();
            self.meters.depth.inc();
        }
        if entry.wanted < Some(priority) {
            entry.wanted = Some(priority);
            if !entry.is_running {
                self.lanes[priority as usize].push_back(key);
            }
        }
    }

    /// The key to reconcile now. It is not handed out again until [`Self::finish`].
    pub fn start(&mut self, now: Instant) -> Option<Arc<Key>> {
        while self.next_due().is_some_and(|due| due <= now)
            && let Some((_, key)) = self.timers.pop_first()
        {
            // One that the throttle held is still wanted, but in no lane.
            match self.entries.get(&key).and_then(|entry| entry.wanted) {
                Some(priority) => self.lanes[priority as usize].push_back(key),
                // One that was put back is still an offer.
                None => self.want(key, Priority::Timer, true, now),
            }
        }
        let mut order = [
            Priority::Experiment,
            Priority::Change,
            Priority::Timer,
            Priority::Resync,
        ];
        if self.is_resync_next {
            order[2..].reverse();
        }
        if self.changes_in_a_row >= CHANGES_PER_RESYNC {
            order[1..].rotate_left(1);
        }
        order
            .into_iter()
            .find_map(|priority| self.take(priority, now))
    }

    fn take(&mut self, priority: Priority, now: Instant) -> Option<Arc<Key>> {
        while let Some(key) = self.lanes[priority as usize].pop_front() {
            let Some(entry) = self.entries.get_mut(&key) else {
                continue;
            };
            if entry.is_running || entry.wanted != Some(priority) {
                continue;
            }
            if let Some(due) = entry.due.take() {
                self.timers.remove(&(due, key.clone()));
            }
            if let Some(until) = self.throttle.hold(&key, now) {
                self.meters.throttles.inc();
                entry.due = Some(until);
                self.timers.insert((until, key));
                continue;
            }
            entry.lasting_due.take_if(|due| *due <= now);
            entry.is_running = true;
            entry.is_offered_again = true;
            entry.is_in_experiment = false;
            entry.wanted = None;
            self.meters.depth.dec();
            if let Some(since) = entry.wanted_at {
                self.meters.wait.observe((now - since).as_secs_f64());
            }
            match priority {
                Priority::Experiment => {}
                Priority::Change => self.changes_in_a_row = self.changes_in_a_row.saturating_add(1),
                Priority::Timer | Priority::Resync => {
                    self.changes_in_a_row = 0;
                    self.is_resync_next = priority == Priority::Timer;
                }
            }
            return Some(key);
        }
        None
    }

    /// Ends the reconcile of a key that [`Self::start`] gave.
    pub fn finish(&mut self, key: Arc<Key>, next: Next, now: Instant) {
        if let Some(entry) = self.entries.get_mut(&key) {
            let awaits_change = next == Next::AwaitChange && entry.lasting_due.is_none();
            entry.is_offered = awaits_change && entry.is_offered_again;
        }
        self.put_back(key, next, now);
    }

    /// Like [`Self::finish`], for a key that could not be reconciled yet.
    pub fn put_back(&mut self, key: Arc<Key>, next: Next, now: Instant) {
        let Some(entry) = self.entries.get_mut(&key) else {
            return;
        };
        entry.is_running = false;
        let delay = match next {
            Next::AwaitChange => None,
            Next::After(delay) | Next::Lasting(delay) => {
                Some(delay.clamp(FIRST_BACKOFF, LONGEST_DELAY))
            }
            Next::Retry => Some(backoff(entry.failures)),
            Next::Experiment { .. } => Some(FIRST_BACKOFF),
        };
        entry.failures = match next {
            Next::Retry => entry.failures.saturating_add(1),
            Next::Experiment { has_failed: true } => entry.failures,
            _ => 0,
        };
        entry.is_in_experiment = matches!(next, Next::Experiment { .. });
        if entry.is_in_experiment && entry.wanted.is_some() {
            entry.wanted = Some(Priority::Experiment);
        }
        let due = delay.map(|delay| now + delay);
        entry.due = due.into_iter().chain(entry.lasting_due).min();
        if let Next::Lasting(_) = next {
            entry.lasting_due = entry.due;
        }
        if let Some(due) = entry.due {
            self.timers.insert((due, key.clone()));
        }
        if let Some(priority) = entry.wanted {
            self.lanes[priority as usize].push_back(key);
        } else if entry.due.is_none() {
            self.remove_entry(&key);
        }
        self.give_back_room();
    }

    /// An idle plugin should not keep the room that a full pass took.
    fn give_back_room(&mut self) {
        self.most_entries = self.most_entries.max(self.entries.len());
        if self.entries.len() >= self.most_entries / 8 || self.most_entries <= KEPT_ROOM {
            return;
        }
        self.most_entries = self.entries.len();
        self.entries.shrink_to(KEPT_ROOM);
        for lane in &mut self.lanes {
            lane.shrink_to(KEPT_ROOM);
        }
    }

    /// When the first timer is up.
    pub fn next_due(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }
}

/// Its meters may outlive it.
impl Drop for Queue {
    fn drop(&mut self) {
        let wanted = self.entries.values().filter(|entry| entry.wanted.is_some());
        self.meters.depth.sub(wanted.count() as i64);
    }
}

/// The delay after a failure that follows this many others.
fn backoff(earlier_failures: u32) -> Duration {
    let doubled = FIRST_BACKOFF * (1 << earlier_failures.min(16));
    doubled.min(LONGEST_BACKOFF)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue() -> Queue {
        Queue::new(QueueMeters::new("test", &Default::default()).into())
    }

    fn key(name: impl ToString) -> Arc<Key> {
        Key::new(None, &name.to_string()).into()
    }

    #[test]
    fn duplicates_merge_and_a_key_never_runs_twice_at_once() {
        let mut queue = queue();
        let now = Instant::now();
        for priority in [Priority::Resync, Priority::Change, Priority::Change] {
            queue.add(key("a"), priority, now);
        }
        assert_eq!(queue.start(now), Some(key("a")));
        queue.add(key("a"), Priority::Resync, now);
        assert_eq!(queue.start(now), None);
        queue.finish(key("a"), Next::AwaitChange, now);
        assert_eq!(queue.start(now), Some(key("a")));
        queue.finish(key("a"), Next::AwaitChange, now);
        assert!(queue.start(now).is_none() && queue.entries.is_empty());
    }

    #[test]
    fn only_a_lasting_requeue_outlives_an_earlier_reconcile() {
        let hour = Duration::from_secs(3600);
        for (next, is_kept) in [(Next::After(hour), false), (Next::Lasting(hour), true)] {
            let mut queue = queue();
            let now = Instant::now();
            for next in [next, Next::Retry, Next::AwaitChange] {
                queue.add(key("a"), Priority::Change, now);
                assert_eq!(queue.start(now), Some(key("a")));
                queue.finish(key("a"), next, now);
            }
            assert_eq!(queue.next_due(), is_kept.then_some(now + hour));
            assert_eq!(queue.start(now + hour).is_some(), is_kept);
            assert!(!queue.is_offered(&key("a")));
            queue.finish(key("a"), Next::AwaitChange, now + hour);
            assert!(queue.entries.is_empty());
        }
    }

    #[test]
    fn changes_go_first_without_starving_resyncs() {
        let mut queue = queue();
        let now = Instant::now();
        queue.add(key("resync"), Priority::Resync, now);
        for name in 0..20 {
            queue.add(key(name), Priority::Change, now);
        }
        let position =
            std::iter::from_fn(|| queue.start(now)).position(|next| next == key("resync"));
        assert_eq!(position, Some(CHANGES_PER_RESYNC as usize));
    }

    #[test]
    fn retries_yield_to_changes_and_take_turns_with_resyncs() {
        let mut queue = queue();
        let now = Instant::now();
        queue.add_all((0..100).map(key).collect(), Priority::Change, now);
        while let Some(key) = queue.start(now) {
            queue.finish(key, Next::Retry, now);
        }
        let later = now + FIRST_BACKOFF;
        assert_eq!(queue.start(later), Some(key(0)));
        queue.add(key("resync"), Priority::Resync, later);
        queue.add(key("new"), Priority::Change, later);
        queue.add(key(99), Priority::Change, later);
        let order = [(); 4].map(|()| queue.start(later).unwrap());
        assert_eq!(order, [key("new"), key(99), key("resync"), key(1)]);
    }

    #[test]
    fn a_removed_key_leaves_nothing_behind_unless_it_runs() {
        let mut queue = queue();
        let now = Instant::now();
        let keys = ["running", "timed", "waiting"].map(key);
        queue.add_all(keys.to_vec(), Priority::Change, now);
        queue.start(now);
        let timed = queue.start(now).unwrap();
        queue.finish(timed, Next::Retry, now);
        queue.remove_all(&keys);
        assert_eq!(queue.keys(), [key("running")]);
        assert_eq!((queue.next_due(), queue.meters.depth.get()), (None, 0));
        assert!(queue.lanes.iter().all(VecDeque::is_empty));
    }

    #[test]
    fn backoff_doubles_up_to_a_cap_and_a_success_resets_it() {
        let mut queue = queue();
        let mut now = Instant::now();
        queue.add(key("a"), Priority::Change, now);
        let mut delay_after = |next| {
            assert_eq!(queue.start(now), Some(key("a")));
            queue.finish(key("a"), next, now);
            assert_eq!(queue.start(now), None);
            let before = std::mem::replace(&mut now, queue.next_due().unwrap());
            now - before
        };
        let delays = [(); 40].map(|()| delay_after(Next::Retry));
        assert_eq!(
            [delays[0], delays[2], delays[39]],
            [FIRST_BACKOFF, FIRST_BACKOFF * 4, LONGEST_BACKOFF]
        );
        assert_eq!(delay_after(Next::After(Duration::MAX)), LONGEST_DELAY);
        assert_eq!(delay_after(Next::Retry), FIRST_BACKOFF);
    }

    #[test]
    fn an_experiment_goes_before_a_backlog_and_keeps_the_backoff_of_a_shared_failure() {
        let mut queue = queue();
        let mut now = Instant::now();
        queue.add(key("a"), Priority::Change, now);
        let failed = Next::Experiment { has_failed: true };
        for next in [failed, Next::Retry, failed, Next::Retry] {
            now = queue.next_due().unwrap_or(now);
            assert_eq!(queue.start(now), Some(key("a")));
            queue.finish(key("a"), next, now);
        }
        assert_eq!(queue.next_due(), Some(now + FIRST_BACKOFF * 2));

        now += FIRST_BACKOFF * 2;
        assert_eq!(queue.start(now), Some(key("a")));
        queue.finish(key("a"), failed, now);
        queue.add_all((0..20).map(key).collect(), Priority::Change, now);
        assert_eq!(queue.start(now + FIRST_BACKOFF), Some(key("a")));
    }

    #[test]
    fn the_room_of_a_full_pass_is_given_back() {
        let mut queue = queue();
        let now = Instant::now();
        queue.add_all((0..10_000).map(key).collect(), Priority::Resync, now);
        while let Some(key) = queue.start(now) {
            queue.finish(key, Next::AwaitChange, now);
        }
        assert!(
            queue.entries.capacity() <= 2 * KEPT_ROOM
                && queue
                    .lanes
                    .iter()
                    .all(|lane| lane.capacity() <= 2 * KEPT_ROOM)
        );
    }

    #[test]
    fn a_key_is_an_offer_only_while_nothing_else_wants_it() {
        let mut queue = queue();
        let now = Instant::now();
        let keys = ["changed", "retried", "put back", "idle"].map(key);
        queue.offer_all(keys.to_vec(), now);
        while queue.start(now).is_some() {}
        queue.add(key("changed"), Priority::Change, now);
        queue.finish(key("retried"), Next::Retry, now);
        queue.put_back(key("put back"), Next::Retry, now);
        queue.start(now + FIRST_BACKOFF);
        queue.offer_all(keys.to_vec(), now);
        let offered = keys.map(|key| queue.is_offered(&key));
        assert_eq!(offered, [false, false, true, true]);
    }

    #[test]
    fn an_offer_that_comes_during_a_reconcile_stays_one() {
        let mut queue = queue();
        let now = Instant::now();
        let keys = ["offered", "changed"].map(key);
        queue.add_all(keys.to_vec(), Priority::Change, now);
        while queue.start(now).is_some() {}
        queue.add(key("changed"), Priority::Change, now);
        queue.offer_all(keys.to_vec(), now);
        for key in &keys {
            queue.finish(key.clone(), Next::AwaitChange, now);
        }
        assert_eq!(keys.map(|key| queue.is_offered(&key)), [true, false]);
    }

    #[test]
    fn keys_that_name_no_object_are_bounded_until_they_are_done() {
        let mut queue = queue();
        let now = Instant::now();
        let add = |queue: &mut Queue, name| queue.add_made_up(key(name), Priority::Resync, 2, now);
        let added = ["a", "b", "a", "c"].map(|name| add(&mut queue, name));
        assert_eq!(added, [true, true, true, false]);
        assert!(queue.is_crowded(2));

        while queue.start(now).is_some() {}
        queue.finish(key("a"), Next::Retry, now);
        assert!(!add(&mut queue, "c") && !queue.is_crowded(2));
        queue.finish(key("b"), Next::AwaitChange, now);
        assert!(add(&mut queue, "c"));
    }

    #[test]
    fn a_change_replaces_a_pending_timer() {
        let mut queue = queue();
        let now = Instant::now();
        for next in [Next::After(Duration::from_secs(9)), Next::AwaitChange] {
            queue.add(key("a"), Priority::Change, now);
            assert_eq!(queue.start(now), Some(key("a")));
            queue.finish(key("a"), next, now);
        }
        assert_eq!(queue.next_due(), None);
    }
}
