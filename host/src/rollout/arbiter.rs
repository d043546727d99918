//! The machine, shared between the driver and the threads of the plugin's loop.

use super::failures::Failures;
use super::machine::{Census, Command, Input, Item, Machine, Observation, Role};
use super::prepare::Runnable;
use crate::capability::DeleteGate;
use crate::cluster::Object;
use crate::controller::{Active, Assignment, Ending, Judge, Purpose, Report, Touch, Watched};
use crate::plugin::Meters;
use jiff::Timestamp;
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
    meters: Arc<Meters>,
    pub failures: Mutex<Failures>,
    /// The latest denial that nobody has reported yet.
    pub denial: Mutex<Option<String>>,
    /// Notified when there is something new for status or an Event.
    pub updated: Notify,
}

impl Arbiter {
    pub fn new(
        machine: Machine,
        commands: mpsc::UnboundedSender<Command>,
        meters: Arc<Meters>,
    ) -> Self {
        Self {
            machine: Mutex::new(machine),
            runnables: Mutex::default(),
            commands,
            is_trial_open: AtomicBool::new(false),
            delete_lock: tokio::sync::Mutex::default(),
            meters,
            failures: Mutex::default(),
            denial: Mutex::default(),
            updated: Notify::new(),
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
    fn contenders(&self) -> [Option<Arc<Active>>; 2] {
        let machine = self.machine.lock();
        let Some((candidate, fallback)) = machine.contenders() else {
            return [None, None];
        };
        [Some(candidate), fallback].map(|revision| self.active(revision?))
    }

    /// Counts each revision's objects, and sets the gauges to that.
    pub fn take_census(&self) -> Census {
        let [candidate, fallback] = self.contenders();
        let count = |active: Option<Arc<Active>>, role: Role| {
            let watched = &active?.watched;
            let objects = watched.objects();
            let machine = self.machine.lock();
            let is_own = |object: &&Arc<Object>| machine.owner(item(watched, object)) == Some(role);
            let own = objects.iter().filter(is_own).count();
            let labels = [watched.revision_id(), role.name()];
            let gauge = self.meters.trial_objects.with_label_values(&labels);
            gauge.set(own as i64);
            Some((own, objects.len()))
        };
        let (candidate, _) = count(candidate, Role::Candidate).unwrap_or_default();
        let (fallback, seen) = count(fallback, Role::Fallback).unwrap_or_default();
        Census {
            candidate,
            fallback,
            fallback_sees_any: seen > 0,
        }
    }

    /// The object as the first revision that has it in its watch sees it.
    fn look_up(&self, key: &Key) -> (Option<Arc<Watched>>, Option<Arc<Object>>) {
        let mut last_watched = None;
        for active in self.contenders().into_iter().flatten() {
            let watched = last_watched.insert(active.watched.clone());
            if let Some(object) = watched.object(key) {
                return (last_watched, Some(object));
            }
        }
        (last_watched, None)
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
            self.meters
                .trial_reconciles
                .with_label_values(&labels)
                .inc();
        }
    }
}

fn item<'a>(watched: &Watched, object: &'a Object) -> Item<'a> {
    Item {
        key: &object.key,
        namespace: watched.namespace_of(&object.key),
        meta: Some(&object.meta),
    }
}

impl Judge for Arbiter {
    fn assign(self: Arc<Self>, key: &Key) -> Option<Assignment> {
        let was_trial_open = self.is_trial_open();
        let (watched, object) = if was_trial_open {
            self.look_up(key)
        } else {
            (None, None)
        };
        let item = Item {
            key,
            namespace: watched.and_then(|watched| watched.namespace_of(key)),
            meta: object.as_ref().map(|object| &object.meta),
        };
        let machine = self.machine.lock();
        // A trial has begun since the object was not looked up. Its pass brings the object again.
        if machine.contenders().is_some() && !was_trial_open {
            return None;
        }
        let route = machine.route(item)?;
        let delete_gate = route.is_gated.then(|| -> Arc<dyn DeleteGate> {
            Arc::new(Gate {
                arbiter: self.clone(),
                revision: route.revision.to_owned(),
                primary: key.clone(),
            })
        });
        Some(Assignment {
            active: self.active(route.revision)?,
            purpose: route.purpose,
            delete_gate,
        })
    }

    fn finished(&self, report: Report) -> bool {
        if report.purpose != Purpose::Control && self.failures.lock().update(&report) {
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

    fn pass_begins(&self, watched: &Watched, objects: &[Arc<Object>]) {
        if self.is_trial_open() {
            let items = Vec::from_iter(objects.iter().map(|object| item(watched, object)));
            self.feed(Input::Observed(Observation::Listed {
                revision: watched.revision_id(),
                items: &items,
            }));
        }
    }

    fn is_trial_open(&self) -> bool {
        self.is_trial_open.load(SeqCst)
    }

    fn touched(&self, watched: &Watched, object: &Object, touch: Touch) {
        let observation = Observation::Touched(item(watched, object), touch);
        self.feed(Input::Observed(observation));
    }

    fn control_for(&self, revision: &str) -> Option<Arc<Active>> {
        let [candidate, fallback] = self.contenders();
        fallback
            .filter(|_| candidate.is_some_and(|active| active.watched.revision_id() == revision))
    }

    fn lost_in_map(&self, revision: &str, cause: String) {
        self.feed(Input::Observed(Observation::LostInMap { revision, cause }));
    }
}

/// Judges the deletes of one reconcile by a candidate.
struct Gate {
    arbiter: Arc<Arbiter>,
    revision: String,
    primary: Key,
}

impl Gate {
    fn is_explained(&self) -> bool {
        (self.arbiter).read(|machine| machine.was_touched(&self.primary))
    }
}

impl DeleteGate for Gate {
    fn mutex(&self) -> &tokio::sync::Mutex<()> {
        &self.arbiter.delete_lock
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
