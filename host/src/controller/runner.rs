//! One plugin's loop. It outlives revisions, and so do its queue and its backoff.

use super::queue::{Next, Priority, Queue};
use super::{Active, Observer, Platform, trigger};
use crate::capability::Tenant;
use crate::cluster::{Change, Subscription};
use crate::sandbox::Turn;
use futures::FutureExt;
use oarlock_contract::Failure;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// With more changes than this waiting for `map`, a full pass is cheaper.
const MOST_MAPPINGS: usize = 10_000;
const PRUNE_PERIOD: Duration = Duration::from_secs(60);

pub struct Runner {
    inbox: Arc<Inbox>,
    current: watch::Sender<Option<Arc<Active>>>,
    subscriptions: Vec<Subscription>,
    task: AbortOnDropHandle<()>,
}

/// A change that waits for the plugin's `map`.
pub struct Mapping {
    pub active: Arc<Active>,
    pub watch: usize,
    pub change: Change,
}

pub struct Inbox {
    pub observer: Arc<dyn Observer>,
    queue: Mutex<Queue>,
    mappings: Mutex<VecDeque<Mapping>>,
    /// The loop queues every object, since that takes too long for the threads of the watches and the Lease.
    wants_pass: AtomicBool,
    wake: Notify,
}

impl Inbox {
    pub fn add(&self, keys: Vec<Arc<Key>>, priority: Priority) {
        // One lock for all, or a key that comes twice could start in between and so run twice.
        self.queue.lock().add_all(keys, priority, Instant::now());
        self.wake.notify_one();
    }

    pub fn add_mapping(&self, mapping: Mapping) {
        let mut mappings = self.mappings.lock();
        if mappings.len() < MOST_MAPPINGS {
            mappings.push_back(mapping);
            self.wake.notify_one();
        } else {
            mappings.clear();
            self.ask_for_pass();
        }
    }

    fn ask_for_pass(&self) {
        self.wants_pass.store(true, SeqCst);
        self.wake.notify_one();
    }
}

impl Runner {
    /// Starts a loop that has no revision yet.
    pub fn start(platform: &Platform, tenant: &Arc<Tenant>, observer: Arc<dyn Observer>) -> Self {
        // A series that begins at 1 hides its first increase.
        ["success", "requeue_after", "error"]
            .iter()
            .for_each(|result| _ = tenant.meters.reconciles.with_label_values(&[result]));
        let queue = Mutex::new(Queue::new(tenant.clone()));
        let inbox = Arc::new(Inbox {
            observer,
            queue,
            mappings: Mutex::default(),
            wants_pass: false.into(),
            wake: Notify::new(),
        });
        let (current, revisions) = watch::channel(None);
        let work = Loop {
            tenant: tenant.clone(),
            inbox: inbox.clone(),
            turn: Turn::default(),
            tasks: JoinSet::new(),
            prefers_mapping: false,
        };
        let task = AbortOnDropHandle::new(platform.sandbox.runtime().spawn(work.run(revisions)));
        Self { inbox, current, subscriptions: vec![], task }
    }

    pub fn active(&self) -> Option<Arc<Active>> {
        self.current.borrow().clone()
    }

    /// From now on, calls start on this revision, or not at all. Those in flight finish on theirs.
    pub fn switch(&mut self, active: Option<Arc<Active>>) {
        self.current.send_replace(active.clone());
        self.subscriptions = active.iter().flat_map(|active| trigger::subscribe(active, &self.inbox)).collect();
        // The full pass covers them.
        self.inbox.mappings.lock().clear();
        self.pass();
    }

    /// Why the running revision no longer hears of changes.
    pub fn broken_watch(&self) -> Option<Failure> {
        self.active()?.views.refusal()
    }

    /// The objects that the running revision has yet to handle as they are now.
    pub fn unsettled(&self) -> Vec<Arc<Key>> {
        self.inbox.queue.lock().unsettled()
    }

    /// The objects that are being slowed.
    pub fn throttled(&self) -> Vec<Key> {
        self.inbox.queue.lock().brake.throttled(Instant::now())
    }

    /// Reconciles every object again, at low priority.
    pub fn pass(&self) {
        self.inbox.ask_for_pass();
    }

    /// Starts no more calls and waits for those in flight.
    pub async fn drain(mut self) {
        self.switch(None);
        tracing::debug!("starting no more calls");
        drop(self.current);
        let _ = self.task.await;
    }
}

struct Loop {
    tenant: Arc<Tenant>,
    inbox: Arc<Inbox>,
    turn: Turn,
    tasks: JoinSet<()>,
    prefers_mapping: bool,
}

impl Loop {
    async fn run(mut self, mut revisions: watch::Receiver<Option<Arc<Active>>>) {
        let (mut passed_at, mut pruned_at) = (Instant::now(), Instant::now());
        loop {
            let (now, mut wake_at) = (Instant::now(), None);
            // In this order, or a new revision's pass could be made with the old one's watches.
            let wants_pass = self.inbox.wants_pass.swap(false, SeqCst);
            let active = revisions.borrow_and_update().clone();
            if let Some(active) = active {
                let period = active.revision.description.resync_ms.map(Duration::from_millis);
                let resync_at = |passed_at: Instant| passed_at.checked_add(period?);
                let is_resync_due = resync_at(passed_at).is_some_and(|at| at <= now);
                if is_resync_due {
                    passed_at = now;
                }
                if is_resync_due || wants_pass {
                    self.inbox.add(active.everything(), Priority::Resync);
                }
                if pruned_at + PRUNE_PERIOD <= now {
                    pruned_at = now;
                    active.views.prune(&active.tenant.writes);
                }
                self.tenant.meters.concurrency.set(active.concurrency as i64);
                while self.tasks.len() < active.concurrency && self.start_next(&active, now) {}
                let due = self.inbox.queue.lock().next_due().filter(|_| self.tasks.len() < active.concurrency);
                wake_at = [due, resync_at(passed_at)].into_iter().flatten().min();
            }
            self.tenant.meters.workers.set(self.tasks.len() as i64);
            tokio::select! {
                changed = revisions.changed() => if changed.is_err() { break },
                Some(_) = self.tasks.join_next() => {}
                () = self.inbox.wake.notified() => {}
                () = tokio::time::sleep_until(wake_at.unwrap_or(now).into()), if wake_at.is_some() => {}
            }
        }
        while self.tasks.join_next().await.is_some() {}
    }

    /// Mappings and reconciles take turns, so that neither starves the other.
    fn start_next(&mut self, active: &Arc<Active>, now: Instant) -> bool {
        self.prefers_mapping = !self.prefers_mapping;
        (self.prefers_mapping && self.start_mapping()) || self.start_reconcile(active, now) || self.start_mapping()
    }

    fn start_reconcile(&mut self, active: &Arc<Active>, now: Instant) -> bool {
        let Some(key) = self.inbox.queue.lock().start(now) else { return false };
        let (active, inbox, turn, span) = (active.clone(), self.inbox.clone(), self.turn.clone(), span(active, &key));
        let task = async move {
            // A bug in the host must not leave the key marked as running for ever.
            let (next, is_costly) = AssertUnwindSafe(active.reconcile(&key, turn, &*inbox.observer))
                .catch_unwind()
                .await
                .unwrap_or((Next::Retry, true));
            let (mut queue, now) = (inbox.queue.lock(), Instant::now());
            if is_costly {
                queue.brake.charge(Key::clone(&key), now);
            }
            queue.finish(key, next, now);
        };
        self.tasks.spawn(task.instrument(span));
        true
    }

    fn start_mapping(&mut self) -> bool {
        let Some(Mapping { active, watch, change }) = self.inbox.mappings.lock().pop_front() else { return false };
        let key = change.states().next().map(|object| object.key.clone()).unwrap_or_default();
        let (inbox, turn, span) = (self.inbox.clone(), self.turn.clone(), span(&active, &key));
        let task = async move {
            let Some(keys) = active.map(watch, &change, turn, &*inbox.observer).await else {
                return inbox.ask_for_pass();
            };
            // Keys that name no cached object are dropped, so that a plugin cannot fill the queue with them.
            let is_known = |key: &Key| active.views.primary().peek(key, None).flatten().is_some();
            let keys: Vec<Arc<Key>> = keys.into_iter().filter(is_known).map(Arc::new).collect();
            inbox.observer.changed(&keys);
            inbox.add(keys, Priority::Change);
        };
        self.tasks.spawn(task.instrument(span));
        true
    }
}

fn span(active: &Active, key: &Key) -> tracing::Span {
    let log_level = active.tenant.log_level.read().map(|level| tracing::Level::from(level).as_str());
    tracing::error_span!(parent: None, "call", log_level, plugin = active.tenant.name, revision = active.revision.guest.id, object = %key)
}
