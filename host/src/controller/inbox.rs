//! The work that waits for one plugin. Watches add to it from their threads, and the plugin's loop
//! takes from it.

use super::deletions::Deletions;
use super::judge::Judge;
use super::mapper::Mapper;
use super::queue::{Priority, Queue};
use crate::cluster::Change;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Instant;
use tokio::sync::Notify;

/// With more than this in the changes that wait for `map`, a full pass takes their place.
const MOST_MAPPING_BYTES: usize = 16 << 20;

/// A change that waits for the `map` of the revision whose watch saw it.
pub struct Mapping {
    pub mapper: Arc<Mapper>,
    /// The watch's place in the description.
    pub watch: usize,
    pub change: Change,
}

impl Mapping {
    fn size(&self) -> usize {
        self.change.states().map(|object| object.size()).sum()
    }
}

#[derive(Default)]
struct Mappings {
    waiting: VecDeque<Mapping>,
    bytes: usize,
}

pub struct Inbox {
    pub judge: Arc<dyn Judge>,
    pub queue: Mutex<Queue>,
    pub deletions: Arc<Deletions>,
    mappings: Mutex<Mappings>,
    /// The loop queues every object, since that takes too long for the threads of the watches.
    wants_pass: AtomicBool,
    wake: Notify,
}

impl Inbox {
    pub fn new(queue: Queue, judge: Arc<dyn Judge>) -> Self {
        Self {
            judge,
            queue: Mutex::new(queue),
            deletions: Arc::default(),
            mappings: Mutex::default(),
            wants_pass: AtomicBool::new(false),
            wake: Notify::new(),
        }
    }

    pub fn add(&self, keys: Vec<Arc<Key>>, priority: Priority) {
        // One lock for all, or a key that comes twice could start in between and so run twice.
        self.queue.lock().add_all(keys, priority, Instant::now());
        self.wake.notify_one();
    }

    pub fn add_mapping(&self, mapping: Mapping) {
        let mut mappings = self.mappings.lock();
        mappings.bytes += mapping.size();
        if mappings.bytes <= MOST_MAPPING_BYTES {
            mappings.waiting.push_back(mapping);
            self.wake.notify_one();
        } else {
            *mappings = Mappings::default();
            self.ask_for_pass();
        }
    }

    pub fn take_mapping(&self) -> Option<Mapping> {
        let mut mappings = self.mappings.lock();
        let mapping = mappings.waiting.pop_front()?;
        mappings.bytes -= mapping.size();
        Some(mapping)
    }

    pub fn clear_mappings(&self) {
        *self.mappings.lock() = Mappings::default();
    }

    /// Has every object reconciled again, at low priority.
    pub fn ask_for_pass(&self) {
        self.wants_pass.store(true, SeqCst);
        self.wake.notify_one();
    }

    /// Whether a pass has been asked for since this was last called.
    pub fn take_pass_request(&self) -> bool {
        self.wants_pass.swap(false, SeqCst)
    }

    /// Resolves when there may be new work.
    pub async fn changed(&self) {
        self.wake.notified().await;
    }
}
