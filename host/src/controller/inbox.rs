//! The work that waits for one controller or timer. Watches add to it from their threads, and the
//! plugin's loop takes from it.

use super::deletions::Deletions;
use super::hooks::{Hook, Hooks};
use super::judge::Judge;
use super::mapped::Mapped;
use super::queue::{Priority, Queue};
use super::walk::Walk;
use super::watched::Watched;
use crate::cluster::Change;
use crate::plugin::{QueueId, QueueMeters};
use oarlock_contract::describe::Trigger;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::Instant;
use tokio::sync::Notify;

/// For the changes that wait for `filter`, and again for those that wait for `map`. A
/// module's controllers have equal parts of it.
const MOST_WAITING_BYTES: usize = 16 << 20;
/// Of the keys from `map` that name no object, each of less than 1 KiB. It is divided likewise.
const MOST_MADE_UP_KEYS: usize = 50_000;

/// A change, for the controller whose watch saw it.
pub struct Notice {
    pub hooks: Arc<Hooks>,
    /// The watch's place among the controller's.
    pub watch: usize,
    pub change: Change,
}

impl Notice {
    fn size(&self) -> usize {
        self.change.states().map(|object| object.size()).sum()
    }

    fn changed_keys(&self) -> Vec<Arc<Key>> {
        let states = self.change.states();
        states.map(|object| object.key.clone()).collect()
    }
}

#[derive(Default)]
struct Backlog {
    waiting: VecDeque<Notice>,
    bytes: usize,
}

impl Backlog {
    /// Gives it back if there is no room.
    fn push(&mut self, notice: Notice) -> Option<Notice> {
        let bytes = self.bytes + notice.size();
        if bytes > notice.hooks.watched.part_of(MOST_WAITING_BYTES) {
            return Some(notice);
        }
        self.bytes = bytes;
        self.waiting.push_back(notice);
        None
    }

    fn pop(&mut self) -> Option<Notice> {
        let notice = self.waiting.pop_front()?;
        self.bytes -= notice.size();
        Some(notice)
    }
}

/// A walk is over once this has been dropped, by the walk and by all of its steps.
pub type WalkGuard = Arc<()>;

struct QueuedWalk {
    hooks: Arc<Hooks>,
    walk: Walk,
    guard: WalkGuard,
}

pub struct Inbox {
    pub id: QueueId,
    pub judge: Arc<dyn Judge>,
    pub meters: Arc<QueueMeters>,
    pub queue: Mutex<Queue>,
    pub deletions: Arc<Deletions>,
    /// The invocations in flight.
    pub running: AtomicUsize,
    /// Two revisions fill it, so the filter of one cannot speak for an object.
    pub is_divided: AtomicBool,
    /// The filter of a revision that fills it is a guard of the primary objects.
    pub is_guarded: AtomicBool,
    for_filter: Mutex<Backlog>,
    for_map: Mutex<Backlog>,
    walks: Mutex<VecDeque<QueuedWalk>>,
    /// The loop queues every object, since that takes too long for the threads of the watches.
    has_lost_changes: AtomicBool,
    wake: Arc<Notify>,
}

impl Inbox {
    /// `wake` is notified when there may be new work.
    pub fn new(
        id: QueueId,
        meters: Arc<QueueMeters>,
        judge: Arc<dyn Judge>,
        wake: Arc<Notify>,
    ) -> Self {
        Self {
            id,
            judge,
            queue: Mutex::new(Queue::new(meters.clone())),
            meters,
            deletions: Arc::default(),
            running: AtomicUsize::new(0),
            is_divided: AtomicBool::new(false),
            is_guarded: AtomicBool::new(false),
            walks: Mutex::default(),
            for_filter: Mutex::default(),
            for_map: Mutex::default(),
            has_lost_changes: AtomicBool::new(false),
            wake,
        }
    }

    pub fn add(&self, keys: Vec<Arc<Key>>, priority: Priority) {
        // One lock for all, or a key that comes twice could start in between and so run twice.
        self.queue.lock().add_all(keys, priority, Instant::now());
        self.wake.notify_one();
    }

    /// Has the primary filter asked about these as in a pass, but without a pass's delay.
    pub fn offer(&self, keys: Vec<Arc<Key>>) {
        let mut queue = self.queue.lock();
        let now = Instant::now();
        for key in keys {
            queue.offer(key, Priority::Change, now);
        }
        self.wake.notify_one();
    }

    /// For keys that the host wants for reasons of its own, which are none to a guard.
    pub fn add_or_offer(&self, keys: Vec<Arc<Key>>) {
        match self.is_guarded.load(SeqCst) {
            true => self.offer(keys),
            false => self.add(keys, Priority::Change),
        }
    }

    pub fn add_mapped(&self, mapped: Mapped, priority: Priority, watched: &Watched) {
        let most = watched.part_of(MOST_MADE_UP_KEYS);
        let now = Instant::now();
        let mut queue = self.queue.lock();
        queue.add_all(mapped.present, priority, now);
        let mut dropped = 0;
        for key in mapped.absent {
            if !queue.add_made_up(key, priority, most, now) {
                dropped += 1;
            }
        }
        drop(queue);
        self.wake.notify_one();
        if dropped > 0 {
            tracing::warn!(
                count = dropped,
                "{most} keys that name no object are waiting, so further ones are dropped"
            );
        }
    }

    /// Has the filter asked about a change, unless too many wait for that.
    pub fn filter(&self, notice: Notice) {
        let refused = self.for_filter.lock().push(notice);
        match refused {
            Some(notice) => self.without_filter(notice),
            None => self.wake.notify_one(),
        }
    }

    /// For a change on which the filter has not spoken. It counts, unless the filter is a guard.
    /// Then what it may concern is put to the filter as new, as it would be after a restart.
    pub fn without_filter(&self, notice: Notice) {
        let watched = &notice.hooks.watched;
        if !watched.is_guarded(notice.watch) {
            return self.trigger(notice);
        }
        if watched.gives_own_keys(notice.watch) {
            self.offer(notice.changed_keys());
        }
        if watched.watch(notice.watch).trigger.is_some() {
            self.note_lost_changes();
        }
    }

    /// Queues the primary objects that a change concerns.
    pub fn trigger(&self, notice: Notice) {
        let watched = &notice.hooks.watched;
        let watch = watched.watch(notice.watch);
        let mut keys: Vec<Arc<Key>> = Vec::new();
        if watched.gives_own_keys(notice.watch) {
            keys = notice.changed_keys();
            if keys
                .iter()
                .any(|key| self.is_guarded_by_other(key, watched))
            {
                self.offer(std::mem::take(&mut keys));
            }
        }
        for object in notice.change.states() {
            keys.extend(watched.triggered_by(watch, object));
        }
        self.add(keys, Priority::Change);
        if watch.trigger == Some(Trigger::Map {}) {
            self.map(notice);
        }
    }

    /// Whether another revision may get the object, and have a guard that this one cannot speak for.
    fn is_guarded_by_other(&self, key: &Arc<Key>, watched: &Watched) -> bool {
        if !self.is_divided.load(SeqCst) || !self.is_guarded.load(SeqCst) {
            return false;
        }
        let assignment = self.judge.clone().assign(&self.id.key(key.clone()));
        assignment.is_none_or(|assigned| assigned.active.revision_id() != watched.revision_id())
    }

    fn map(&self, notice: Notice) {
        let mut backlog = self.for_map.lock();
        if backlog.push(notice).is_some() {
            *backlog = Backlog::default();
            self.note_lost_changes();
        }
        self.wake.notify_one();
    }

    pub fn take(&self, hook: Hook) -> Option<Notice> {
        match hook {
            Hook::Filter => self.for_filter.lock().pop(),
            Hook::Map => self.for_map.lock().pop(),
        }
    }

    /// Has `map` asked about every object, if a pass of this controller does that. The result is
    /// alive until that is done.
    pub fn begin_walk(&self, hooks: &Arc<Hooks>) -> Option<Weak<()>> {
        let mut walks = self.walks.lock();
        let will_do =
            |queued: &&QueuedWalk| Arc::ptr_eq(&queued.hooks, hooks) && !queued.walk.has_begun;
        if let Some(queued) = walks.iter().find(will_do) {
            return Some(Arc::downgrade(&queued.guard));
        }
        let watched = &hooks.watched;
        let deleted = match watched.has_only_mapped_keys() {
            true => self.deletions.last_states(watched),
            false => Vec::new(),
        };
        let queued = QueuedWalk {
            hooks: hooks.clone(),
            walk: Walk::of(watched, deleted)?,
            guard: WalkGuard::default(),
        };
        let alive = Arc::downgrade(&queued.guard);
        walks.push_back(queued);
        Some(alive)
    }

    /// A walk rests while the queue fills with its keys, so that none has to be dropped.
    pub fn take_step(&self) -> Option<(Notice, WalkGuard)> {
        let mut walks = self.walks.lock();
        loop {
            let QueuedWalk { hooks, walk, guard } = walks.front_mut()?;
            let half = hooks.watched.part_of(MOST_MADE_UP_KEYS) / 2;
            if self.queue.lock().is_crowded(half) {
                return None;
            }
            if let Some((watch, change)) = walk.next(&hooks.watched) {
                let notice = Notice {
                    hooks: hooks.clone(),
                    watch,
                    change,
                };
                return Some((notice, guard.clone()));
            }
            walks.pop_front();
        }
    }

    pub fn stop_walking(&self) {
        self.walks.lock().clear();
    }

    /// Settles the changes that wait for a revision, since that may never run again.
    pub fn stop_asking(&self) {
        let for_filter = std::mem::take(&mut *self.for_filter.lock());
        for notice in for_filter.waiting {
            self.without_filter(notice);
        }
        let for_map = std::mem::take(&mut *self.for_map.lock());
        if !for_map.waiting.is_empty() {
            self.note_lost_changes();
        }
    }

    /// Has every object reconciled again, at low priority. Only a guard is asked about them.
    pub fn note_lost_changes(&self) {
        self.has_lost_changes.store(true, SeqCst);
        self.wake.notify_one();
    }

    /// Whether changes have been lost since this was last called.
    pub fn take_lost_changes(&self) -> bool {
        self.has_lost_changes.swap(false, SeqCst)
    }
}
