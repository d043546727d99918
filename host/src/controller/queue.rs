//! Which object is reconciled next. The caller brings the time for every decision.

use super::throttle::Throttle;
use crate::plugin::Meters;
use ahash::AHashMap;
use oarlock_contract::reconcile::Key;
use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);
const LONGEST_DELAY: Duration = Duration::from_secs(365 * 24 * 3600);
/// While both wait, one resync is served after this many changes.
const CHANGES_PER_RESYNC: u32 = 8;
const SMALL: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Resync,
    Change,
}

/// What follows a reconcile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    AwaitChange,
    After(Duration),
    Retry,
}

#[derive(Default)]
struct Entry {
    is_running: bool,
    /// Set if it waits for its turn or, while running, if it must run again.
    wanted: Option<Priority>,
    wanted_at: Option<Instant>,
    due: Option<Instant>,
    failures: u32,
}

pub struct Queue {
    pub throttle: Throttle,
    meters: Arc<Meters>,
    entries: AHashMap<Arc<Key>, Entry>,
    /// Since it last shrank. The map's capacity does not tell, since removals lower it by chance.
    most_entries: usize,
    /// By priority. A key that was promoted or served stays behind in its old lane, and is skipped there.
    lanes: [VecDeque<Arc<Key>>; 2],
    timers: BTreeSet<(Instant, Arc<Key>)>,
    changes_in_a_row: u32,
}

impl Queue {
    pub fn new(meters: Arc<Meters>) -> Self {
        Self {
            throttle: Throttle::default(),
            meters,
            entries: AHashMap::new(),
            most_entries: 0,
            lanes: Default::default(),
            timers: BTreeSet::new(),
            changes_in_a_row: 0,
        }
    }

    /// The keys that are running or waiting for their turn.
    pub fn unsettled(&self) -> Vec<Arc<Key>> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.is_running || entry.wanted.is_some())
            .map(|(key, _)| key.clone())
            .collect()
    }

    pub fn add_all(&mut self, keys: Vec<Arc<Key>>, priority: Priority, now: Instant) {
        let more = keys.len().saturating_sub(self.entries.len());
        self.entries.reserve(more);
        keys.into_iter()
            .for_each(|key| self.add(key, priority, now));
    }

    pub fn add(&mut self, key: Arc<Key>, priority: Priority, now: Instant) {
        let entry = self.entries.entry(key.clone()).or_default();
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
                None => self.add(key, Priority::Change, now),
            }
        }
        let mut order = [Priority::Change, Priority::Resync];
        if self.changes_in_a_row >= CHANGES_PER_RESYNC {
            order.reverse();
        }
        order
            .into_iter()
            .find_map(|priority| self.take(priority, now))
    }

    fn take(&mut self, priority: Priority, now: Instant) -> Option<Arc<Key>> {
        while let Some(key) = self.lanes[priority as usize].pop_front() {
            let Some(entry) = self
                .entries
                .get_mut(&key)
                .filter(|entry| entry.wanted == Some(priority) && !entry.is_running)
            else {
                continue;
            };
            if let Some(due) = entry.due.take() {
                self.timers.remove(&(due, key.clone()));
            }
            if let Some(until) = self.throttle.hold(&key, now) {
                self.meters.throttles.inc();
                entry.due = Some(until);
                self.timers.insert((until, key));
                continue;
            }
            (entry.is_running, entry.wanted) = (true, None);
            self.meters.depth.dec();
            entry
                .wanted_at
                .inspect(|since| self.meters.wait.observe((now - *since).as_secs_f64()));
            self.changes_in_a_row = if priority == Priority::Change {
                self.changes_in_a_row.saturating_add(1)
            } else {
                0
            };
            return Some(key);
        }
        None
    }

    pub fn finish(&mut self, key: Arc<Key>, next: Next, now: Instant) {
        let Some(entry) = self.entries.get_mut(&key) else {
            return;
        };
        entry.is_running = false;
        let delay = match next {
            Next::AwaitChange => None,
            Next::After(delay) => Some(delay.clamp(FIRST_BACKOFF, LONGEST_DELAY)),
            Next::Retry => {
                Some((FIRST_BACKOFF * (1 << entry.failures.min(16))).min(LONGEST_BACKOFF))
            }
        };
        entry.failures = if next == Next::Retry {
            entry.failures.saturating_add(1)
        } else {
            0
        };
        entry.due = delay.map(|delay| now + delay);
        self.timers.extend(entry.due.map(|due| (due, key.clone())));
        match entry.wanted {
            Some(priority) => self.lanes[priority as usize].push_back(key),
            None if delay.is_none() => _ = self.entries.remove(&key),
            None => {}
        }
        // An idle plugin should not keep the room that a full pass took.
        self.most_entries = self.most_entries.max(self.entries.len());
        if self.entries.len() < self.most_entries / 8 && self.most_entries > SMALL / 2 {
            self.most_entries = self.entries.len();
            self.entries.shrink_to(SMALL / 2);
            self.lanes
                .iter_mut()
                .for_each(|lane| lane.shrink_to(SMALL / 2));
        }
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue() -> Queue {
        Queue::new(Meters::new("test").into())
    }

    fn key(name: impl ToString) -> Arc<Key> {
        Key::new(None, &name.to_string()).into()
    }

    #[test]
    fn duplicates_merge_and_a_key_never_runs_twice_at_once() {
        let (mut queue, now) = (queue(), Instant::now());
        [Priority::Resync, Priority::Change, Priority::Change]
            .into_iter()
            .for_each(|priority| queue.add(key("a"), priority, now));
        assert_eq!(queue.start(now), Some(key("a")));
        queue.add(key("a"), Priority::Resync, now);
        assert_eq!(queue.start(now), None);
        queue.finish(key("a"), Next::AwaitChange, now);
        assert_eq!(queue.start(now), Some(key("a")));
        queue.finish(key("a"), Next::AwaitChange, now);
        assert!(queue.start(now).is_none() && queue.entries.is_empty());
    }

    #[test]
    fn changes_go_first_without_starving_resyncs() {
        let (mut queue, now) = (queue(), Instant::now());
        queue.add(key("resync"), Priority::Resync, now);
        (0..20).for_each(|name| queue.add(key(name), Priority::Change, now));
        let position =
            std::iter::from_fn(|| queue.start(now)).position(|next| next == key("resync"));
        assert_eq!(position, Some(CHANGES_PER_RESYNC as usize));
    }

    #[test]
    fn backoff_doubles_up_to_a_cap_and_a_success_resets_it() {
        let (mut queue, mut now) = (queue(), Instant::now());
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
    fn the_room_of_a_full_pass_is_given_back() {
        let (mut queue, now) = (queue(), Instant::now());
        queue.add_all((0..10_000).map(key).collect(), Priority::Resync, now);
        while let Some(key) = queue.start(now) {
            queue.finish(key, Next::AwaitChange, now);
        }
        assert!(
            queue.entries.capacity() <= SMALL
                && queue.lanes.iter().all(|lane| lane.capacity() <= SMALL)
        );
    }

    #[test]
    fn a_change_replaces_a_pending_timer() {
        let (mut queue, now) = (queue(), Instant::now());
        for next in [Next::After(Duration::from_secs(9)), Next::AwaitChange] {
            queue.add(key("a"), Priority::Change, now);
            assert_eq!(queue.start(now), Some(key("a")));
            queue.finish(key("a"), next, now);
        }
        assert_eq!(queue.next_due(), None);
    }
}
