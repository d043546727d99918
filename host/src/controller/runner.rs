//! One plugin's loop. It outlives revisions, and so do its queue and its backoff.

use super::active::Active;
use super::inbox::{Inbox, Mapping};
use super::invoker::Platform;
use super::outcome::Observer;
use super::queue::{Next, Priority, Queue};
use super::reconciler::Finished;
use super::trigger;
use super::watched::Watched;
use crate::cluster::{Subscription, WatchError};
use crate::plugin::{Meters, PluginState, ReconcileResult};
use futures::FutureExt;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::SchedulingGroup;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// How often the plugin's own writes are forgotten, once the caches have seen them.
const PRUNE_PERIOD: Duration = Duration::from_secs(60);

/// The rollout's hold on a plugin's loop.
pub struct Runner {
    inbox: Arc<Inbox>,
    current: watch::Sender<Option<Arc<Active>>>,
    subscriptions: Vec<Subscription>,
    task: AbortOnDropHandle<()>,
}

impl Runner {
    /// Starts a loop that has no revision yet.
    pub fn start(platform: &Platform, plugin: &PluginState, observer: Arc<dyn Observer>) -> Self {
        // A series that begins at 1 hides its first increase.
        for result in ReconcileResult::ALL {
            plugin.meters.reconciles_with(result);
        }
        let inbox = Arc::new(Inbox::new(Queue::new(plugin.meters.clone()), observer));
        let (current, revisions) = watch::channel(None);
        let work = Loop {
            meters: plugin.meters.clone(),
            inbox: inbox.clone(),
            group: SchedulingGroup::default(),
            tasks: JoinSet::new(),
            prefers_mapping: false,
            resynced_at: Instant::now(),
            pruned_at: Instant::now(),
        };
        let task = AbortOnDropHandle::new(platform.sandbox.runtime().spawn(work.run(revisions)));
        Self {
            inbox,
            current,
            subscriptions: Vec::new(),
            task,
        }
    }

    pub fn active(&self) -> Option<Arc<Active>> {
        self.current.borrow().clone()
    }

    /// From now on, invocations start on this revision, or not at all. Those in flight finish on
    /// theirs.
    pub fn switch(&mut self, active: Option<Arc<Active>>) {
        self.current.send_replace(active.clone());
        self.subscriptions = active
            .iter()
            .flat_map(|active| trigger::subscribe(active, &self.inbox))
            .collect();
        // The full pass covers them.
        self.inbox.clear_mappings();
        self.pass();
    }

    /// Why the running revision no longer hears of changes.
    pub fn broken_watch(&self) -> Option<WatchError> {
        self.active()?.watched.views.refusal()
    }

    /// The objects that the running revision has yet to handle as they are now.
    pub fn unsettled(&self) -> Vec<Arc<Key>> {
        self.inbox.queue.lock().unsettled()
    }

    /// The objects that are being slowed.
    pub fn throttled(&self) -> Vec<Key> {
        self.inbox.queue.lock().throttle.throttled(Instant::now())
    }

    /// Reconciles every object again, at low priority.
    pub fn pass(&self) {
        self.inbox.ask_for_pass();
    }

    /// Starts no more invocations and waits for those in flight.
    pub async fn drain(mut self) {
        self.switch(None);
        tracing::debug!("starting no more calls");
        drop(self.current);
        let _ = self.task.await;
    }
}

struct Loop {
    meters: Arc<Meters>,
    inbox: Arc<Inbox>,
    group: SchedulingGroup,
    /// The invocations in flight.
    tasks: JoinSet<()>,
    prefers_mapping: bool,
    resynced_at: Instant,
    pruned_at: Instant,
}

impl Loop {
    async fn run(mut self, mut revisions: watch::Receiver<Option<Arc<Active>>>) {
        loop {
            let now = Instant::now();
            // In this order, or a new revision's pass could be made with the old one's watches.
            let wants_pass = self.inbox.take_pass_request();
            let active = revisions.borrow_and_update().clone();
            let wake_at = active.and_then(|active| self.advance(&active, wants_pass, now));
            self.meters.workers.set(self.tasks.len() as i64);
            let timer = tokio::time::sleep_until(wake_at.unwrap_or(now).into());
            tokio::select! {
                changed = revisions.changed() => if changed.is_err() { break },
                Some(_) = self.tasks.join_next() => {}
                () = self.inbox.changed() => {}
                () = timer, if wake_at.is_some() => {}
            }
        }
        while self.tasks.join_next().await.is_some() {}
    }

    /// Does all that is due, and says when more will be.
    fn advance(&mut self, active: &Arc<Active>, wants_pass: bool, now: Instant) -> Option<Instant> {
        let watched = &active.watched;
        let is_resync_due = self.next_resync(watched).is_some_and(|time| time <= now);
        if is_resync_due {
            self.resynced_at = now;
        }
        if is_resync_due || wants_pass {
            self.inbox.add(watched.everything(), Priority::Resync);
        }
        if self.pruned_at + PRUNE_PERIOD <= now {
            self.pruned_at = now;
            watched.views.prune(watched.plugin.client.writes());
        }

        self.meters.concurrency.set(active.concurrency as i64);
        while self.tasks.len() < active.concurrency {
            if !self.start_next(active, now) {
                break;
            }
        }
        let has_room = self.tasks.len() < active.concurrency;
        let next_due = self.inbox.queue.lock().next_due().filter(|_| has_room);
        [next_due, self.next_resync(watched)]
            .into_iter()
            .flatten()
            .min()
    }

    fn next_resync(&self, watched: &Watched) -> Option<Instant> {
        let period = Duration::from_millis(watched.revision.description.resync_ms?);
        self.resynced_at.checked_add(period)
    }

    /// Mappings and reconciles alternate, so that neither starves the other. Returns whether there
    /// was one to start.
    fn start_next(&mut self, active: &Arc<Active>, now: Instant) -> bool {
        self.prefers_mapping = !self.prefers_mapping;
        if self.prefers_mapping && self.start_mapping() {
            return true;
        }
        self.start_reconcile(active, now) || self.start_mapping()
    }

    fn start_reconcile(&mut self, active: &Arc<Active>, now: Instant) -> bool {
        let Some(key) = self.inbox.queue.lock().start(now) else {
            return false;
        };
        let span = span(&active.watched, &key);
        let task = reconcile(active.clone(), key, self.inbox.clone(), self.group.clone());
        self.tasks.spawn(task.instrument(span));
        true
    }

    fn start_mapping(&mut self) -> bool {
        let Some(mapping) = self.inbox.take_mapping() else {
            return false;
        };
        let key = mapping
            .change
            .states()
            .next()
            .map(|object| object.key.clone())
            .unwrap_or_default();
        let span = span(&mapping.mapper.invoker.watched, &key);
        let task = map(mapping, self.inbox.clone(), self.group.clone());
        self.tasks.spawn(task.instrument(span));
        true
    }
}

async fn reconcile(active: Arc<Active>, key: Arc<Key>, inbox: Arc<Inbox>, group: SchedulingGroup) {
    // A bug in the host must not leave the key marked as running for ever.
    let reconciling = AssertUnwindSafe(active.reconciler.reconcile(&key, &group, &*inbox.observer));
    let after_panic = Finished {
        next: Next::Retry,
        is_costly: true,
    };
    let finished = reconciling.catch_unwind().await.unwrap_or(after_panic);

    let mut queue = inbox.queue.lock();
    let now = Instant::now();
    if finished.is_costly {
        queue.throttle.charge(Key::clone(&key), now);
    }
    queue.finish(key, finished.next, now);
}

async fn map(mapping: Mapping, inbox: Arc<Inbox>, group: SchedulingGroup) {
    match mapping
        .mapper
        .map(mapping.watch, &mapping.change, &group, &*inbox.observer)
        .await
    {
        Some(keys) => {
            inbox.observer.changed(&keys);
            inbox.add(keys, Priority::Change);
        }
        None => inbox.ask_for_pass(),
    }
}

fn span(watched: &Watched, key: &Key) -> tracing::Span {
    let log_level = watched
        .plugin
        .log_level
        .read()
        .map(|level| tracing::Level::from(level).as_str());
    let plugin = &watched.plugin.name;
    let revision = &watched.revision.guest.id;
    tracing::error_span!(parent: None, "invocation", log_level, plugin, revision, object = %key)
}
