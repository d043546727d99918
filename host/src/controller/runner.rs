//! One plugin's loop. It outlives revisions, and so do its queue and its backoff.

use super::active::Active;
use super::activity::Activity;
use super::deletions::Noted;
use super::inbox::{Inbox, Mapping};
use super::invoker::Platform;
use super::judge::{Assignment, Ending, Judge, Purpose, Report};
use super::queue::{Next, Priority, Queue};
use super::reconciler::Finished;
use super::scope::Revisions;
use super::trigger;
use super::watched::Watched;
use crate::cluster::Subscription;
use crate::log::INVOCATION_SPAN;
use crate::plugin::{Meters, PluginState, ReconcileResult, Scope};
use futures::FutureExt;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::SchedulingGroup;
use std::collections::HashSet;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

/// How often the plugin's own writes are forgotten, once the caches have seen them.
const PRUNE_PERIOD: Duration = Duration::from_secs(10);
/// The queue is searched for objects that are gone when it has doubled, and grown by this many.
const SWEEP_SLACK: usize = 10_000;

/// The revisions that have objects. There are two while a trial divides the objects.
type Lineup = Arc<[Arc<Active>]>;

/// The rollout's hold on a plugin's loop.
pub struct Runner {
    inbox: Arc<Inbox>,
    lineup: watch::Sender<Lineup>,
    askers: mpsc::UnboundedSender<oneshot::Sender<Activity>>,
    subscriptions: Vec<Subscription>,
    /// Those of the latest revisions that ran, so that a suspension loses no deletion.
    deletion_subscriptions: Vec<Subscription>,
    /// The gauges of the plugin's objects go with it.
    _scope: Arc<dyn Scope>,
    task: AbortOnDropHandle<()>,
}

impl Runner {
    /// Starts a loop that has no revision yet.
    pub fn start(platform: &Platform, plugin: &PluginState, judge: Arc<dyn Judge>) -> Self {
        // A series that begins at 1 hides its first increase.
        for result in ReconcileResult::ALL {
            plugin.meters.reconciles_with(result);
        }
        let inbox = Arc::new(Inbox::new(Queue::new(plugin.meters.clone()), judge));
        let (lineup, lineups) = watch::channel(Lineup::default());
        let scope: Arc<dyn Scope> = Arc::new(Revisions(lineups.clone()));
        plugin.metrics.follow(&scope);
        let work = Loop {
            meters: plugin.meters.clone(),
            inbox: inbox.clone(),
            group: SchedulingGroup::default(),
            tasks: JoinSet::new(),
            prefers_mapping: false,
            resynced_at: Instant::now(),
            pruned_at: Instant::now(),
            sweep_at: SWEEP_SLACK,
        };
        let (askers, asked) = mpsc::unbounded_channel();
        let task =
            AbortOnDropHandle::new(platform.sandbox.runtime().spawn(work.run(lineups, asked)));
        Self {
            inbox,
            lineup,
            askers,
            subscriptions: Vec::new(),
            deletion_subscriptions: Vec::new(),
            _scope: scope,
            task,
        }
    }

    /// From now on, the watches of these revisions fill the queue. With none, no invocation starts.
    /// Those in flight finish on their revision.
    pub fn switch(&mut self, lineup: Vec<Arc<Active>>) {
        self.lineup.send_replace(lineup.as_slice().into());
        if !lineup.is_empty() {
            let follow = |active: &Arc<Active>| self.inbox.deletions.follow(&active.watched);
            self.deletion_subscriptions = lineup.iter().filter_map(follow).collect();
        }
        self.subscriptions = lineup
            .iter()
            .flat_map(|active| trigger::subscribe(active, &self.inbox))
            .collect();
        // The full pass covers them.
        self.inbox.clear_mappings();
        self.pass();
    }

    /// The objects that are being slowed.
    pub fn throttled(&self) -> Vec<Key> {
        self.inbox.queue.lock().throttle.throttled(Instant::now())
    }

    /// Reconciles every object again, at low priority.
    pub fn pass(&self) {
        self.inbox.ask_for_pass();
    }

    /// The loop answers once it has taken up all that it was told before. Gives none if it has
    /// crashed.
    pub async fn activity(&self) -> Option<Activity> {
        let (asker, answer) = oneshot::channel();
        self.askers.send(asker).ok()?;
        answer.await.ok()
    }

    /// Only a bug in the host ends the loop before it is drained.
    pub fn has_crashed(&self) -> bool {
        self.task.is_finished()
    }

    /// Starts no more invocations and waits for those in flight.
    pub async fn drain(mut self) {
        self.switch(Vec::new());
        tracing::debug!("starting no more calls");
        drop(self.lineup);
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
    /// A length of the queue.
    sweep_at: usize,
}

impl Loop {
    async fn run(
        mut self,
        mut lineups: watch::Receiver<Lineup>,
        mut askers: mpsc::UnboundedReceiver<oneshot::Sender<Activity>>,
    ) {
        let mut asker: Option<oneshot::Sender<Activity>> = None;
        loop {
            let now = Instant::now();
            // In this order, or a new revision's pass could be made with the old one's watches.
            let wants_pass = self.inbox.take_pass_request();
            let lineup = lineups.borrow_and_update().clone();
            let wake_at = self.advance(&lineup, wants_pass, now);
            self.meters.workers.set(self.tasks.len() as i64);
            if let Some(asker) = asker.take() {
                let _or_has_left = asker.send(self.activity(&lineup));
            }
            let timer = tokio::time::sleep_until(wake_at.unwrap_or(now).into());
            tokio::select! {
                changed = lineups.changed() => if changed.is_err() { break },
                Some(_) = self.tasks.join_next() => {}
                () = self.inbox.changed() => {}
                Some(next) = askers.recv() => asker = Some(next),
                () = timer, if wake_at.is_some() => {}
            }
        }
        while self.tasks.join_next().await.is_some() {}
    }

    fn activity(&self, lineup: &Lineup) -> Activity {
        let next_due = self.inbox.queue.lock().next_due();
        Activity {
            is_busy: !self.tasks.is_empty() || self.meters.depth.get() > 0,
            next_due: next_due.into_iter().chain(self.next_resync(lineup)).min(),
        }
    }

    /// Does all that is due, and says when more will be.
    fn advance(&mut self, lineup: &Lineup, wants_pass: bool, now: Instant) -> Option<Instant> {
        let concurrency = lineup.iter().map(|active| active.concurrency).max()?;
        let is_resync_due = self.next_resync(lineup).is_some_and(|time| time <= now);
        if is_resync_due {
            self.resynced_at = now;
        }
        if is_resync_due || wants_pass {
            for active in lineup.iter() {
                self.queue_everything(&active.watched);
            }
            self.inbox
                .add(self.inbox.deletions.keys(), Priority::Change);
        }
        if self.inbox.queue.lock().len() > self.sweep_at {
            self.sweep(lineup);
        }
        let next_prune = self.prune_writes(&lineup[0].watched, now);

        self.meters.concurrency.set(concurrency as i64);
        while self.tasks.len() < concurrency {
            if !self.start_next(now) {
                break;
            }
        }
        let has_room = self.tasks.len() < concurrency;
        let next_due = self.inbox.queue.lock().next_due().filter(|_| has_room);
        [next_due, next_prune, self.next_resync(lineup)]
            .into_iter()
            .flatten()
            .min()
    }

    /// Does it if it is due, and says when it will be again.
    fn prune_writes(&mut self, watched: &Watched, now: Instant) -> Option<Instant> {
        let writes = watched.plugin.client.writes();
        if self.pruned_at + PRUNE_PERIOD <= now {
            self.pruned_at = now;
            watched.views().prune(writes);
        }
        (!writes.is_empty()).then_some(self.pruned_at + PRUNE_PERIOD)
    }

    /// Drops the keys of objects that are gone, which would pile up while the plugin's calls hang.
    fn sweep(&mut self, lineup: &Lineup) {
        let all_watched = || lineup.iter().map(|active| &active.watched);
        let alive: HashSet<_> = all_watched()
            .flat_map(|watched| watched.everything())
            .collect();
        let mut gone = self.inbox.queue.lock().keys();
        gone.retain(|key| !alive.contains(key));

        // Asked again under the lock, since an object may have come meanwhile.
        let mut queue = self.inbox.queue.lock();
        gone.retain(|key| {
            all_watched().all(|watched| watched.object(key).is_none())
                && self.inbox.deletions.oldest(key).is_none()
        });
        queue.remove_all(&gone);
        self.sweep_at = 2 * queue.len() + SWEEP_SLACK;
        drop(queue);

        for key in &gone {
            self.inbox.judge.finished(Report {
                revision: lineup[0].watched.revision_id(),
                key,
                ending: Ending::Skipped,
                purpose: Purpose::Usual,
                object_exists: false,
                has_written: false,
            });
        }
    }

    fn queue_everything(&self, watched: &Watched) {
        let objects = watched.objects();
        self.inbox.judge.pass_begins(watched, &objects);
        self.inbox
            .add(watched.everything_with(&objects), Priority::Resync);
    }

    fn next_resync(&self, lineup: &Lineup) -> Option<Instant> {
        let periods = lineup
            .iter()
            .filter_map(|active| active.watched.revision.description.resync_ms);
        let period = Duration::from_millis(periods.min()?);
        self.resynced_at.checked_add(period)
    }

    /// Mappings and reconciles alternate, so that neither starves the other. Returns whether there
    /// was one to start.
    fn start_next(&mut self, now: Instant) -> bool {
        self.prefers_mapping = !self.prefers_mapping;
        if self.prefers_mapping && self.start_mapping() {
            return true;
        }
        self.start_reconcile(now) || self.start_mapping()
    }

    fn start_reconcile(&mut self, now: Instant) -> bool {
        let Some(key) = self.inbox.queue.lock().start(now) else {
            return false;
        };
        let Some(assignment) = self.inbox.judge.clone().assign(&key) else {
            self.inbox.queue.lock().finish(key, Next::Retry, now);
            return true;
        };
        let span = span(&assignment.active.watched, &key);
        let task = reconcile(assignment, key, self.inbox.clone(), self.group.clone());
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

async fn reconcile(
    assignment: Assignment,
    key: Arc<Key>,
    inbox: Arc<Inbox>,
    group: SchedulingGroup,
) {
    let active = &assignment.active;
    let _slot = active.slots.acquire().await;
    let noted = Noted {
        deletion: inbox.deletions.oldest(&key),
        all: &inbox.deletions,
    };
    let reconciling = active
        .reconciler
        .reconcile(&key, &noted, &assignment, &group, &*inbox.judge);
    // A bug in the host must not leave the key marked as running for ever.
    let reconciling = AssertUnwindSafe(reconciling);
    let after_panic = Finished {
        next: Next::Retry,
        is_costly: true,
        had_object: false,
        is_unfinished: true,
    };
    let finished = reconciling.catch_unwind().await.unwrap_or(after_panic);

    if let Some(deletion) = &noted.deletion
        && (finished.had_object || !finished.is_unfinished)
    {
        inbox.deletions.remove(&key, deletion);
        let has_successor = !finished.had_object && active.watched.object(&key).is_some();
        if has_successor || inbox.deletions.oldest(&key).is_some() {
            inbox.add(vec![key.clone()], Priority::Change);
        }
    }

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
        .map(mapping.watch, &mapping.change, &group, &*inbox.judge)
        .await
    {
        Some(keys) => inbox.add(keys, Priority::Change),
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
    let revision = watched.revision_id();
    tracing::error_span!(parent: None, INVOCATION_SPAN, log_level, plugin, revision, object = %key)
}
