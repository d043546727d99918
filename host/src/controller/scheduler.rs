//! One plugin's loop: it fills the queues in a pass, and starts the invocations of each.
//!
//! Each queue has a concurrency of its own, and may always run one invocation. So one that is stuck
//! or flooded keeps no other from its turn.

use super::active::Active;
use super::activity::Activity;
use super::claims::Claims;
use super::hooks::{Hook, Hooks};
use super::inbox::Inbox;
use super::judge::{Judge, Purpose, Report, WorkItem};
use super::queue::{FIRST_BACKOFF, Next, Priority};
use super::reconciler::Reconciler;
use super::tasks::{self, Task};
use super::walk;
use super::watch_set::PRIMARY;
use super::watched::Watched;
use crate::cluster::Resource;
use crate::plugin::QueueId;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::SchedulingGroup;
use std::collections::{HashMap, HashSet};
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::JoinSet;

/// How often the caches are compared with what is remembered of the plugin's own writes.
const PRUNE_PERIOD: Duration = Duration::from_secs(10);
/// A queue is searched for objects that are gone when it has doubled, and grown by this many.
const SWEEP_SLACK: usize = 10_000;
/// Whatever `limits.concurrency` says, so that one plugin cannot take all of the extra slots. Beyond
/// it, only a queue that has nothing in flight starts an invocation.
const MOST_CONCURRENCY: usize = 64;

#[derive(Default)]
pub struct Lineup {
    /// Those that have objects. There are two while a trial divides the objects.
    pub revisions: Vec<Arc<Active>>,
    pub inboxes: Vec<Arc<Inbox>>,
}

impl Lineup {
    fn reconcilers(&self, queue: &QueueId) -> impl Iterator<Item = &Arc<Reconciler>> {
        (self.revisions.iter()).filter_map(move |active| active.reconciler(queue))
    }

    pub fn watched(&self, queue: &QueueId) -> impl Iterator<Item = &Arc<Watched>> {
        let reconcilers = self.reconcilers(queue);
        reconcilers.filter_map(|reconciler| reconciler.watched())
    }

    fn hooks(&self, queue: &QueueId) -> impl Iterator<Item = &Arc<Hooks>> {
        let reconcilers = self.reconcilers(queue);
        reconcilers.filter_map(|reconciler| reconciler.hooks())
    }

    fn resync_period(&self, queue: &QueueId) -> Option<Duration> {
        let watched = self.watched(queue);
        let periods = watched.filter_map(|watched| watched.controller().resync_ms);
        periods.min().map(Duration::from_millis)
    }
}

/// Tells the loop of work.
#[derive(Default)]
pub struct Signal {
    pub wake: Arc<Notify>,
    wants_pass: AtomicBool,
}

impl Signal {
    pub fn ask_for_pass(&self) {
        self.wants_pass.store(true, SeqCst);
        self.wake.notify_one();
    }
}

/// What the loop remembers of one queue.
#[derive(Clone, Copy)]
struct Progress {
    resynced_at: Instant,
    /// A length of the queue.
    sweep_at: usize,
    /// It counts the invocations that were started.
    turn: usize,
}

fn progress_in<'a>(
    all: &'a mut HashMap<QueueId, Progress>,
    inbox: &Inbox,
    now: Instant,
) -> &'a mut Progress {
    all.entry(inbox.id.clone()).or_insert(Progress {
        resynced_at: now,
        sweep_at: SWEEP_SLACK,
        turn: 0,
    })
}

impl Progress {
    /// The keys of this many objects that exist are no reason for a sweep.
    fn make_room_for(&mut self, objects: usize) {
        self.sweep_at = self.sweep_at.max(objects + SWEEP_SLACK);
    }

    fn next_resync(&self, period: Option<Duration>) -> Option<Instant> {
        self.resynced_at.checked_add(period?)
    }
}

/// What a queue's turn may be used for.
#[derive(Clone, Copy)]
enum Work {
    Hook(Hook),
    Reconcile,
    Walk,
}

pub struct Scheduler {
    judge: Arc<dyn Judge>,
    signal: Arc<Signal>,
    group: SchedulingGroup,
    claims: Arc<Claims>,
    /// The invocations in flight.
    tasks: JoinSet<()>,
    progress: HashMap<QueueId, Progress>,
    /// The walks that a trial waits for, by queue.
    awaited_walks: HashMap<QueueId, Vec<Weak<()>>>,
    prune_at: Instant,
}

impl Scheduler {
    pub fn new(judge: Arc<dyn Judge>, signal: Arc<Signal>, group: SchedulingGroup) -> Self {
        Self {
            judge,
            signal,
            group,
            claims: Arc::default(),
            tasks: JoinSet::new(),
            progress: HashMap::new(),
            awaited_walks: HashMap::new(),
            prune_at: Instant::now() + PRUNE_PERIOD,
        }
    }

    pub async fn run(
        mut self,
        mut lineups: watch::Receiver<Arc<Lineup>>,
        mut askers: mpsc::UnboundedReceiver<oneshot::Sender<Activity>>,
    ) {
        let mut asker: Option<oneshot::Sender<Activity>> = None;
        let mut timer = pin!(tokio::time::sleep(Duration::ZERO));
        loop {
            let now = Instant::now();
            // In this order, or a new revision's pass could be made with the old one's watches.
            let wants_pass = self.signal.wants_pass.swap(false, SeqCst);
            let lineup = lineups.borrow_and_update().clone();
            // Or it would call a plugin idle whose reconcile is yet to be made again.
            if asker.is_some() {
                self.prune_at = now;
            }
            let wake_at = self.advance(&lineup, wants_pass, now);
            if let Some(asker) = asker.take() {
                let _or_has_left = asker.send(self.activity(&lineup));
            }
            drop(lineup);
            // Setting it anew in each round would often wake another thread.
            if let Some(time) = wake_at
                .map(Into::into)
                .filter(|time| *time != timer.deadline())
            {
                timer.as_mut().reset(time);
            }
            tokio::select! {
                changed = lineups.changed() => if changed.is_err() { break },
                Some(_) = self.tasks.join_next() => {}
                () = self.signal.wake.notified() => {}
                Some(next) = askers.recv() => asker = Some(next),
                () = &mut timer, if wake_at.is_some() => {}
            }
        }
        while self.tasks.join_next().await.is_some() {}
    }

    fn activity(&self, lineup: &Lineup) -> Activity {
        let mut all = Activity {
            is_busy: !self.tasks.is_empty(),
            next_due: None,
        };
        for inbox in &lineup.inboxes {
            let progress = self.progress.get(&inbox.id);
            let period = lineup.resync_period(&inbox.id);
            let next_resync = progress.and_then(|progress| progress.next_resync(period));
            let next_due = inbox.queue.lock().next_due();
            all = all.and(Activity {
                is_busy: inbox.meters.depth.get() > 0,
                next_due: next_due.into_iter().chain(next_resync).min(),
            });
        }
        all
    }

    /// Does all that is due, and says when more will be.
    fn advance(&mut self, lineup: &Lineup, wants_pass: bool, now: Instant) -> Option<Instant> {
        let newest = lineup.revisions.first()?;
        if wants_pass {
            self.pass(lineup, now);
        }
        let mut wake_at = self.prune_writes(newest, lineup, now);
        for inbox in &lineup.inboxes {
            let mut progress = *progress_in(&mut self.progress, inbox, now);
            let next_resync = refill(lineup, inbox, &mut progress, now);
            if inbox.queue.lock().len() > progress.sweep_at {
                progress.sweep_at = 2 * self.sweep(lineup, inbox) + SWEEP_SLACK;
            }
            let next_due = self.start_all(lineup, inbox, &mut progress, now);
            self.mark_end_of_walks(inbox);
            self.progress.insert(inbox.id.clone(), progress);
            wake_at = [wake_at, next_resync, next_due].into_iter().flatten().min();
        }
        wake_at
    }

    /// Offers each queue all of its keys.
    fn pass(&mut self, lineup: &Lineup, now: Instant) {
        let has_inbox = |queue: &QueueId| lineup.inboxes.iter().any(|inbox| inbox.id == *queue);
        self.progress.retain(|queue, _| has_inbox(queue));
        let is_judged = self.judge.is_trial_open();
        // The walks of this pass take the place of earlier ones.
        self.awaited_walks.clear();
        for inbox in &lineup.inboxes {
            inbox.stop_walking();
            inbox.queue.lock().remove_all(&[walk::end_marker()]);
        }
        for active in &lineup.revisions {
            let mut items = Vec::new();
            for inbox in &lineup.inboxes {
                let Some(reconciler) = active.reconciler(&inbox.id) else {
                    continue;
                };
                let Some(hooks) = reconciler.hooks() else {
                    items.push(WorkItem::without_object(inbox.id.key(Arc::default())));
                    inbox.queue.lock().offer_all(vec![Arc::default()], now);
                    continue;
                };
                let watched = &hooks.watched;
                let objects = watched.objects_in_pass();
                let keys = watched.everything_with(&objects);
                progress_in(&mut self.progress, inbox, now).make_room_for(keys.len());
                inbox.queue.lock().offer_all(keys, now);
                for object in objects.iter().filter(|_| is_judged) {
                    items.push(watched.work_item(&object.key, Some(object.clone())));
                }
                if let Some(walk) = inbox.begin_walk(hooks).filter(|_| is_judged) {
                    let awaited = self.awaited_walks.entry(inbox.id.clone());
                    awaited.or_default().push(walk);
                    items.push(WorkItem::without_object(inbox.id.key(walk::end_marker())));
                }
            }
            // Only this loop starts reconciles, so the judge hears of these before any of them.
            if is_judged {
                self.judge.pass_begins(active.revision_id(), &items);
            }
        }
        for inbox in &lineup.inboxes {
            queue_deletions(lineup, inbox);
        }
    }

    fn mark_end_of_walks(&mut self, inbox: &Inbox) {
        let are_over = |walks: &Vec<Weak<()>>| walks.iter().all(|walk| walk.strong_count() == 0);
        if self.awaited_walks.get(&inbox.id).is_some_and(are_over) {
            self.awaited_walks.remove(&inbox.id);
            inbox.add(vec![walk::end_marker()], Priority::Resync);
        }
    }

    /// Does it if it is due, and says when it will be again.
    fn prune_writes(&mut self, active: &Active, lineup: &Lineup, now: Instant) -> Option<Instant> {
        let views = &active.watches.views;
        let writes = active.plugin.client.writes();
        let applies = &active.plugin.applies;
        if self.prune_at <= now {
            self.prune_at = now + PRUNE_PERIOD;
            views.prune(writes);
            let look_up = |resource: &Resource, key: &Key| views.cached(resource, key, writes);
            for key in applies.prune(look_up, now) {
                let inbox = lineup.inboxes.iter().find(|inbox| inbox.id == key.queue);
                let has_object = lineup.revisions.iter().any(|active| active.has(&key));
                // Past any filter, as a retry goes.
                if let Some(inbox) = inbox.filter(|_| has_object) {
                    inbox.add(vec![key.object], Priority::Change);
                }
            }
        }
        let remembers_any = !writes.is_empty() || !applies.is_empty();
        remembers_any.then_some(self.prune_at)
    }

    /// Drops the keys of objects that are gone, which would pile up while the plugin's calls hang.
    /// Tells how many keys are left.
    fn sweep(&self, lineup: &Lineup, inbox: &Inbox) -> usize {
        let all_watched = || lineup.watched(&inbox.id);
        let alive: HashSet<_> = all_watched()
            .flat_map(|watched| watched.everything())
            .collect();
        let mut gone = inbox.queue.lock().keys();
        gone.retain(|key| !alive.contains(key));

        // Asked again under the lock, since an object may have come meanwhile.
        let mut queue = inbox.queue.lock();
        gone.retain(|key| {
            all_watched().all(|watched| watched.object(key).is_none())
                && inbox.deletions.oldest(key).is_none()
                && !queue.is_made_up(key)
                && !walk::is_end_marker(key)
        });
        queue.remove_all(&gone);
        let left = queue.len();
        drop(queue);

        let revision = lineup.revisions[0].revision_id();
        for key in gone {
            let key = inbox.id.key(key);
            let report = Report::skipped(revision, &key, Purpose::Usual);
            self.judge.finished(report);
        }
        left
    }

    /// Starts what there is room for, and says when the next key is due that would find room.
    fn start_all(
        &mut self,
        lineup: &Lineup,
        inbox: &Arc<Inbox>,
        progress: &mut Progress,
        now: Instant,
    ) -> Option<Instant> {
        let reconcilers = lineup.reconcilers(&inbox.id);
        let concurrency = reconcilers.map(|each| each.concurrency).max()?;
        let concurrency = concurrency.min(MOST_CONCURRENCY);
        inbox.meters.concurrency.set(concurrency as i64);
        loop {
            let running = inbox.running.load(SeqCst);
            let is_crowded = running > 0 && self.tasks.len() >= MOST_CONCURRENCY;
            if running >= concurrency || is_crowded {
                return None;
            }
            if !self.start_next(inbox, progress.turn, now) {
                return inbox.queue.lock().next_due();
            }
            progress.turn = progress.turn.wrapping_add(1);
        }
    }

    /// Filters, mappings, reconciles and walks take turns, so that none starves another. Returns
    /// whether there was one to start.
    fn start_next(&mut self, inbox: &Arc<Inbox>, turn: usize, now: Instant) -> bool {
        let mut order = [
            Work::Hook(Hook::Filter),
            Work::Hook(Hook::Map),
            Work::Walk,
            Work::Reconcile,
        ];
        order.rotate_left(turn % 4);
        order.into_iter().any(|work| match work {
            Work::Hook(hook) => self.start_hook(inbox, hook),
            Work::Walk => self.start_step(inbox),
            Work::Reconcile => self.start_reconcile(inbox, now),
        })
    }

    fn start_reconcile(&mut self, inbox: &Arc<Inbox>, now: Instant) -> bool {
        let mut queue = inbox.queue.lock();
        let Some(object) = queue.start(now) else {
            return false;
        };
        let is_offered = queue.is_offered(&object);
        drop(queue);

        let key = inbox.id.key(object);
        let Some(assignment) = self.judge.clone().assign(&key) else {
            inbox.queue.lock().put_back(key.object, Next::Retry, now);
            return true;
        };
        let claiming = |reconciler| self.claims.try_claim(reconciler, &key.object);
        let claim = assignment.reconciler.as_ref().map(claiming);
        if matches!(claim, Some(None)) {
            let soon = Next::After(FIRST_BACKOFF);
            inbox.queue.lock().put_back(key.object, soon, now);
            return true;
        }
        let task = Task::new(inbox, &self.group);
        let reconciling = tasks::reconcile(task, assignment, claim.flatten(), key, is_offered);
        self.tasks.spawn(reconciling);
        true
    }

    fn start_hook(&mut self, inbox: &Arc<Inbox>, hook: Hook) -> bool {
        let Some(notice) = inbox.take(hook) else {
            return false;
        };
        let task = Task::new(inbox, &self.group);
        self.tasks.spawn(tasks::ask(task, hook, notice));
        true
    }

    fn start_step(&mut self, inbox: &Arc<Inbox>) -> bool {
        let Some((notice, walk)) = inbox.take_step() else {
            return false;
        };
        let task = Task::new(inbox, &self.group);
        self.tasks.spawn(tasks::step(task, notice, walk));
        true
    }
}

/// Queues all objects of one controller if its resync is due, or changes were lost. Says when the
/// next resync is.
fn refill(
    lineup: &Lineup,
    inbox: &Inbox,
    progress: &mut Progress,
    now: Instant,
) -> Option<Instant> {
    let period = lineup.resync_period(&inbox.id);
    let is_resync_due = progress.next_resync(period).is_some_and(|time| time <= now);
    if is_resync_due {
        progress.resynced_at = now;
    }
    let has_lost_changes = inbox.take_lost_changes();
    if is_resync_due || has_lost_changes {
        let is_guarded = inbox.is_guarded.load(SeqCst);
        for hooks in lineup.hooks(&inbox.id) {
            inbox.begin_walk(hooks);
            let keys = hooks.watched.everything();
            progress.make_room_for(keys.len());
            if has_lost_changes && !is_guarded {
                inbox.add(keys, Priority::Resync);
            } else {
                inbox.queue.lock().offer_all(keys, now);
            }
        }
        queue_deletions(lineup, inbox);
    }
    progress.next_resync(period)
}

/// Where `map` gives all keys, a walk brings the deletions instead.
fn queue_deletions(lineup: &Lineup, inbox: &Inbox) {
    let mut all_watched = lineup.watched(&inbox.id);
    if all_watched.any(|watched| watched.gives_own_keys(PRIMARY)) {
        inbox.add_or_offer(inbox.deletions.keys());
    }
}
