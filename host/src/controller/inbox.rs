//! The work that waits for one controller or timer. Watches add to it from their threads, and the
//! plugin's loop takes from it.

use super::deletions::Deletions;
use super::hooks::{Hook, Hooks};
use super::judge::Judge;
use super::queue::{Priority, Queue};
use super::watch_set::PRIMARY;
use crate::cluster::Change;
use crate::plugin::{QueueId, QueueMeters};
use oarlock_contract::describe::Trigger;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Instant;
use tokio::sync::Notify;

/// For the changes that wait for `filter`, and again for those that wait for `map`. A
/// module's controllers have equal parts of it.
const MOST_WAITING_BYTES: usize = 16 << 20;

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
    for_filter: Mutex<Backlog>,
    for_map: Mutex<Backlog>,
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

    /// Has the filter asked about a change. If too many wait for that, it counts at once.
    pub fn filter(&self, notice: Notice) {
        let refused = self.for_filter.lock().push(notice);
        match refused {
            Some(notice) => self.trigger(notice),
            None => self.wake.notify_one(),
        }
    }

    /// Queues the primary objects that a change concerns.
    pub fn trigger(&self, notice: Notice) {
        let watched = &notice.hooks.watched;
        let watch = watched.watch(notice.watch);
        let mut keys: Vec<Arc<Key>> = Vec::new();
        if notice.watch == PRIMARY {
            keys.extend(notice.change.states().map(|object| object.key.clone()));
        }
        for object in notice.change.states() {
            keys.extend(watched.triggered_by(watch, object));
        }
        self.add(keys, Priority::Change);
        if watch.trigger == Some(Trigger::Map {}) {
            self.map(notice);
        }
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

    /// Counts the changes that wait for a revision, since that may never run again.
    pub fn stop_asking(&self) {
        let for_filter = std::mem::take(&mut *self.for_filter.lock());
        for notice in for_filter.waiting {
            self.trigger(notice);
        }
        let for_map = std::mem::take(&mut *self.for_map.lock());
        if !for_map.waiting.is_empty() {
            self.note_lost_changes();
        }
    }

    /// Has every object reconciled again, at low priority and whatever the filter would say.
    pub fn note_lost_changes(&self) {
        self.has_lost_changes.store(true, SeqCst);
        self.wake.notify_one();
    }

    /// Whether changes have been lost since this was last called.
    pub fn take_lost_changes(&self) -> bool {
        self.has_lost_changes.swap(false, SeqCst)
    }
}
