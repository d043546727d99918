//! The machine, shared between the driver and the threads of the plugin's loop.

use super::failures::Failures;
use super::machine::{Census, Command, Input, Item, Machine, Observation, Role};
use super::prepare::Runnable;
use crate::capability::DeleteGate;
use crate::cluster::Object;
use crate::controller::{
    Active, Assignment, Ending, Judge, Purpose, Reconciler, Report, Touch, WorkItem,
};
use crate::plugin::{PluginState, QueueKey};
use futures::future::BoxFuture;
use jiff::Timestamp;
use oarlock_api::TrialStatus;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use tokio::sync::{Notify, mpsc};

pub struct Arbiter {
    /// No other lock is taken under it, but for that of `runnables`.
    machine: Mutex<Machine>,
    /// By revision. One is put here before the machine hears that it is prepared.
    pub runnables: Mutex<HashMap<String, Runnable>>,
    commands: mpsc::UnboundedSender<Command>,
    /// It spares the watches and a settled plugin's loop the work that only a trial needs.
    is_trial_open: AtomicBool,
    delete_lock: tokio::sync::Mutex<()>,
    plugin: Arc<PluginState>,
    pub failures: Mutex<Failures>,
    /// The latest denial that nobody has reported yet.
    pub denial: Mutex<Option<String>>,
    /// Notified when there is something new for status or an Event.
    pub updated: Notify,
    /// Notified when a delete waits for the status to be written.
    pub status_awaited: Notify,
}

impl Arbiter {
    pub fn new(
        machine: Machine,
        commands: mpsc::UnboundedSender<Command>,
        plugin: Arc<PluginState>,
    ) -> Self {
        Self {
            machine: Mutex::new(machine),
            runnables: Mutex::default(),
            commands,
            is_trial_open: AtomicBool::new(false),
            delete_lock: tokio::sync::Mutex::default(),
            plugin,
            failures: Mutex::default(),
            denial: Mutex::default(),
            updated: Notify::new(),
            status_awaited: Notify::new(),
        }
    }

    /// The commands are queued under the lock, so the driver gets them in the order of the steps.
    pub fn feed(&self, input: Input) {
        let mut machine = self.machine.lock();
        for command in machine.step(input, Timestamp::now()) {
            // The driver has stopped, and only drains.
            let _ = self.commands.send(command);
        }
        self.is_trial_open
            .store(machine.contenders().is_some(), SeqCst);
    }

    pub fn read<T>(&self, look: impl FnOnce(&Machine) -> T) -> T {
        look(&self.machine.lock())
    }

    pub fn active(&self, revision: &str) -> Option<Arc<Active>> {
        match self.runnables.lock().get(revision)? {
            Runnable::Controller(active) => Some(active.clone()),
            Runnable::Renderer(_) => None,
        }
    }

    /// The candidate and the fallback, as far as they can run.
    pub fn contenders(&self) -> [Option<Arc<Active>>; 2] {
        let machine = self.machine.lock();
        let Some((candidate, fallback)) = machine.contenders() else {
            return [None, None];
        };
        [Some(candidate), fallback].map(|revision| self.active(revision?))
    }

    pub fn survey_fallback(&self) {
        if let [_, Some(fallback)] = self.contenders() {
            fallback.survey_filters();
        }
    }

    /// Counts each revision's objects, and sets the gauges to that.
    pub fn take_census(&self) -> Census {
        let [candidate, fallback] = self.contenders();
        let count = |active: Option<&Arc<Active>>, role: Role| {
            let active = active?;
            let mut items = Vec::new();
            for watched in active.watched() {
                let objects = watched.objects().into_iter();
                let work =
                    |object: Arc<Object>| watched.work_item(&object.key, Some(object.clone()));
                items.extend(objects.map(work));
            }
            let machine = self.machine.lock();
            let is_own = |work: &&WorkItem| machine.owner(item(work)) == Some(role);
            let own = items.iter().filter(is_own).count();
            let labels = [active.revision_id(), role.name()];
            let gauge = self.plugin.meters.trial_objects.with_label_values(&labels);
            gauge.set(own as i64);
            Some(own)
        };
        let is_expected = |own: &&Arc<Reconciler>| match &fallback {
            Some(fallback) => {
                (fallback.counterpart(own)).is_some_and(|earlier| earlier.has_objects())
            }
            None => own.watched().is_some(),
        };
        let reconcilers = candidate.iter().flat_map(|active| &active.reconcilers);
        let expected = reconcilers
            .filter(is_expected)
            .map(|own| own.queue().clone())
            .collect();
        Census {
            candidate: count(candidate.as_ref(), Role::Candidate).unwrap_or_default(),
            fallback: count(fallback.as_ref(), Role::Fallback).unwrap_or_default(),
            fallback_sees_any: fallback.is_some_and(|active| active.has_objects()),
            expected,
            ..Census::default()
        }
    }

    fn measure(&self, report: &Report) {
        let role = match report.purpose {
            Purpose::Remainder | Purpose::Control => Role::Fallback,
            Purpose::Usual => Role::Candidate,
        };
        let result = match report.ending {
            Ending::Skipped => return,
            Ending::Success => "success",
            Ending::Error(_) | Ending::Fault(_) | Ending::Interrupted(_) => "error",
        };
        let machine = self.machine.lock();
        let is_in_role = machine.contenders().is_some_and(|(candidate, _)| {
            (candidate == report.revision) == (role == Role::Candidate)
        });
        if is_in_role {
            let labels = [report.revision, role.name(), result];
            self.plugin
                .meters
                .trial_reconciles
                .with_label_values(&labels)
                .inc();
        }
    }
}

pub fn item(work: &WorkItem) -> Item<'_> {
    let Key { namespace, name } = &*work.key.object;
    Item {
        key: &work.key,
        namespace: work
            .is_namespace
            .then_some(name.as_str())
            .or(namespace.as_deref()),
        meta: work.object.as_ref().map(|object| &object.meta),
    }
}

/// The object as the first revision that has it in its watch sees it.
fn look_up(contenders: &[Option<Arc<Active>>; 2], key: &QueueKey) -> WorkItem {
    let mut work = WorkItem::without_object(key.clone());
    let reconcilers =
        (contenders.iter().flatten()).filter_map(|active| active.reconciler(&key.queue));
    for watched in reconcilers.filter_map(|reconciler| reconciler.watched()) {
        work = watched.work_item(&key.object, watched.object(&key.object));
        if work.object.is_some() {
            break;
        }
    }
    work
}

impl Judge for Arbiter {
    fn assign(self: Arc<Self>, key: &QueueKey) -> Option<Assignment> {
        let was_trial_open = self.is_trial_open();
        let contenders = match was_trial_open {
            true => self.contenders(),
            false => [None, None],
        };
        let work = look_up(&contenders, key);
        let [candidate, _] = contenders;
        let machine = self.machine.lock();
        // A trial has begun since the object was not looked up. Its pass brings the object again.
        if machine.contenders().is_some() && !was_trial_open {
            return None;
        }
        let route = machine.route(item(&work))?;
        let delete_gate = route.is_gated.then(|| -> Arc<dyn DeleteGate> {
            Arc::new(Gate {
                arbiter: self.clone(),
                revision: route.revision.to_owned(),
                primary: key.clone(),
            })
        });
        let active = self.active(route.revision)?;

        // A held candidate keeps objects by its own name for a controller, which may be a new one.
        let is_left_to_fallback = |own: &&Arc<Reconciler>| {
            let successor = candidate
                .as_ref()
                .and_then(|candidate| candidate.counterpart(own));
            successor.is_none_or(|successor| {
                let key = successor.queue().key(key.object.clone());
                let renamed = Item {
                    key: &key,
                    ..item(&work)
                };
                machine.owner(renamed) == Some(Role::Fallback)
            })
        };
        let reconciler = match route.purpose {
            Purpose::Usual => active.reconciler(&key.queue),
            Purpose::Remainder => active.reconciler(&key.queue).filter(is_left_to_fallback),
            Purpose::Control => (candidate.as_ref())
                .and_then(|candidate| candidate.reconciler(&key.queue))
                .and_then(|failed| active.counterpart(failed)),
        };
        Some(Assignment {
            reconciler: reconciler.cloned(),
            active,
            purpose: route.purpose,
            delete_gate,
        })
    }

    fn finished(&self, report: Report) -> bool {
        let has_news = report.purpose != Purpose::Control && self.failures.lock().update(&report);
        // Status says when a timer is due again.
        if has_news || report.key.queue.timer().is_some() {
            self.updated.notify_one();
        }
        if !self.is_trial_open() {
            return false;
        }
        self.measure(&report);
        self.feed(Input::Observed(Observation::Finished(&report)));
        let is_interrupted = matches!(report.ending, Ending::Interrupted(_));
        !is_interrupted && self.machine.lock().is_mid_experiment(report.key)
    }

    fn denied(&self, denial: String) {
        *self.denial.lock() = Some(denial);
        self.updated.notify_one();
    }

    fn pass_begins(&self, revision: &str, items: &[WorkItem]) {
        let items = &Vec::from_iter(items.iter().map(item));
        self.feed(Input::Observed(Observation::Listed { revision, items }));
    }

    fn is_trial_open(&self) -> bool {
        self.is_trial_open.load(SeqCst)
    }

    fn touched(&self, work: &WorkItem, touch: Touch) {
        let observation = Observation::Touched(item(work), touch);
        self.feed(Input::Observed(observation));
    }

    fn was_edited(&self, key: &QueueKey) -> bool {
        self.read(|machine| machine.touch_of(key)) == Some(Touch::Edit)
    }

    fn control_for(&self, revision: &str) -> Option<Arc<Active>> {
        let [candidate, fallback] = self.contenders();
        fallback.filter(|_| candidate.is_some_and(|active| active.revision_id() == revision))
    }

    fn lost_in_hook(&self, revision: &str, cause: String) {
        self.feed(Input::Observed(Observation::LostInHook { revision, cause }));
    }
}

/// Judges the deletes of one reconcile by a candidate.
struct Gate {
    arbiter: Arc<Arbiter>,
    revision: String,
    primary: QueueKey,
}

impl Gate {
    fn is_explained(&self) -> bool {
        (self.arbiter).read(|machine| machine.touch_of(&self.primary).is_some())
    }

    fn has_all_deletions(&self, stored: &Option<TrialStatus>) -> bool {
        let stored = (stored.as_ref()).filter(|trial| trial.candidate.revision == self.revision);
        let counted = (self.arbiter).read(|machine| machine.deletions_of(&self.revision));
        counted <= stored.map_or(0, |trial| trial.deleted.len())
    }
}

impl DeleteGate for Gate {
    fn mutex(&self) -> &tokio::sync::Mutex<()> {
        &self.arbiter.delete_lock
    }

    fn pending_storage(&self) -> Option<BoxFuture<'_, ()>> {
        let plugin = &self.arbiter.plugin;
        let has_status = plugin.uid.read().is_some();
        let mut stored = plugin.stored_trial.subscribe();
        if !has_status || self.is_explained() || self.has_all_deletions(&stored.borrow()) {
            return None;
        }
        self.arbiter.status_awaited.notify_one();
        Some(Box::pin(async move {
            let written = stored.wait_for(|trial| self.has_all_deletions(trial));
            let _cannot_be_closed = written.await.is_ok();
        }))
    }

    fn admit(&self, object: &str) -> bool {
        let revision = &self.revision;
        let is_admitted = self.is_explained()
            || (self.arbiter).read(|machine| machine.admits_delete(revision, object));
        if !is_admitted {
            let primary = self.primary.to_string();
            let refusal = Observation::DeleteRefused { revision, primary };
            self.arbiter.feed(Input::Observed(refusal));
        }
        is_admitted
    }

    fn count(&self, object: &str) {
        if !self.is_explained() {
            self.arbiter.feed(Input::Observed(Observation::Deleted {
                revision: &self.revision,
                primary: self.primary.to_string(),
                object: object.to_owned(),
            }));
        }
    }
}
