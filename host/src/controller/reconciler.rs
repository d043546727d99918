//! One reconcile, or run of a timer: reads any object, invokes the plugin, and reports how that went.

use super::deletions::Noted;
use super::hooks::{Hooks, Question};
use super::invoker::{InvokeError, Invoker, json_or_null};
use super::judge::{Assignment, Ending, Judge, Purpose, Report};
use super::primary::{Primary, Reader};
use super::queue::Next;
use super::walk::Walk;
use super::watch_set::PRIMARY;
use super::watched::Watched;
use crate::capability::{DeleteGate, Invocation, Session, Signals, Target};
use crate::cluster::{self, Object, ObjectReference};
use crate::plugin::{
    ObjectGauges, Owner, QueueId, QueueKey, QueueMeters, Reconcile, ReconcileResult,
};
use crate::traces;
use oarlock_contract::kube::Event;
use oarlock_contract::reconcile::{Key, Outcome};
use oarlock_sandbox::SchedulingGroup;
use oarlock_text::clip;

use parking_lot::Mutex;
use serde_json::json;
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Semaphore;

/// Why a reconcile failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the object: {0}")]
    Read(#[from] cluster::Error),
    #[error(transparent)]
    Invoke(#[from] InvokeError),
}

impl Error {
    fn is_permanent(&self) -> bool {
        matches!(
            self,
            Self::Invoke(InvokeError::Returned {
                permanent: true,
                ..
            })
        )
    }
}

/// What the queue learns from a reconcile.
pub(super) struct Finished {
    pub next: Next,
    /// It wrote or failed, which counts towards the object's throttle.
    pub is_costly: bool,
    /// The plugin was given an object.
    pub had_object: bool,
    /// It failed and will be retried.
    pub is_unfinished: bool,
    /// A guard has failed on it, so it is still only an offer.
    pub is_undecided: bool,
}

/// One key of a pass that is neither judged nor repeated.
pub struct PassKey {
    pub key: Arc<Key>,
    /// `map` has not given it, so the filter decides.
    is_offered: bool,
}

impl Finished {
    pub const AFTER_PANIC: Self = Self {
        next: Next::Retry,
        is_costly: true,
        had_object: false,
        is_unfinished: true,
        is_undecided: false,
    };

    /// The plugin was not called.
    pub fn idle(next: Next) -> Self {
        Self {
            next,
            is_costly: false,
            had_object: false,
            is_unfinished: false,
            is_undecided: false,
        }
    }
}

#[derive(Default)]
struct Attempt {
    object: Option<Arc<Object>>,
    /// Unset if the object is none of the plugin's concern.
    result: Option<Result<Next, Error>>,
    signals: Signals,
}

/// A key's turn in its queue.
pub(super) struct Occasion<'a> {
    /// Its queue is another than the reconciler's if that is the control of a renamed controller.
    pub key: &'a QueueKey,
    /// Only a pass wants it, so the filter decides.
    pub is_offered: bool,
    pub noted: Noted<'a>,
    pub assignment: &'a Assignment,
    pub group: &'a SchedulingGroup,
    pub judge: &'a dyn Judge,
}

enum Job {
    Objects(Arc<Hooks>),
    /// With its period.
    Timer(Duration),
}

/// One controller or timer of a revision that is ready to run.
pub struct Reconciler {
    pub(super) invoker: Invoker,
    job: Job,
    meters: Arc<QueueMeters>,
    /// How many of its invocations may run at once.
    pub(super) concurrency: usize,
    /// Holds it to that while it shares its queue with a revision that may run more.
    pub(super) slots: Semaphore,
}

impl Reconciler {
    pub(super) fn of_controller(invoker: Invoker, watched: Watched) -> Self {
        let limit = invoker.limits.concurrency;
        let own = watched.controller().concurrency.unwrap_or(limit);
        let hooks = Hooks::new(invoker.clone(), watched);
        Self::new(
            invoker,
            Job::Objects(hooks.into()),
            own.min(limit).get() as usize,
        )
    }

    pub(super) fn of_timer(invoker: Invoker, period: Duration) -> Self {
        Self::new(invoker, Job::Timer(period), 1)
    }

    fn new(invoker: Invoker, job: Job, concurrency: usize) -> Self {
        Self {
            meters: invoker.plugin.meters.of_queue(&invoker.queue),
            invoker,
            job,
            concurrency,
            slots: Semaphore::new(concurrency.min(Semaphore::MAX_PERMITS)),
        }
    }

    pub fn queue(&self) -> &QueueId {
        &self.invoker.queue
    }

    pub(super) fn hooks(&self) -> Option<&Arc<Hooks>> {
        match &self.job {
            Job::Objects(hooks) => Some(hooks),
            Job::Timer(_) => None,
        }
    }

    /// Unset for a timer.
    pub fn watched(&self) -> Option<&Arc<Watched>> {
        self.hooks().map(|hooks| &hooks.watched)
    }

    /// Whether it has an object to reconcile.
    pub fn has_objects(&self) -> bool {
        let hooks = self.hooks().filter(|hooks| hooks.admits_any());
        hooks.is_some_and(|hooks| {
            hooks.watched.has_only_mapped_keys() || hooks.watched.has_objects()
        })
    }

    pub(super) fn revision_id(&self) -> &str {
        &self.invoker.revision.guest.id
    }

    pub(super) async fn reconcile(&self, occasion: &Occasion<'_>) -> Finished {
        let Occasion {
            key,
            assignment,
            group,
            judge,
            ..
        } = *occasion;
        let is_control = assignment.purpose == Purpose::Control;
        // What has let the object through to a candidate says nothing for a control's guard.
        let is_offered = |hooks: &Hooks| {
            occasion.is_offered || (is_control && hooks.watched.is_guarded(PRIMARY))
        };
        let admission = match &self.job {
            Job::Objects(hooks) if is_offered(hooks) => {
                let asking = hooks.admits_offer(&key.object, &occasion.noted, group, Some(judge));
                // Boxed, so that a filter adds nothing to the size of every reconcile's future.
                Box::pin(asking).await
            }
            Job::Objects(_) => Ok(true),
            Job::Timer(period) => match self.time_until_due(*period, occasion) {
                Some(wait) => return Finished::idle(Next::After(wait)),
                None => Ok(true),
            },
        };
        let is_undecided = admission.is_err();
        let Attempt {
            object,
            result,
            signals,
        } = match admission.unwrap_or(false) {
            true => self.traced_attempt(occasion).await,
            false => Attempt::default(),
        };
        let has_failed = matches!(result, Some(Err(_)));
        let ending = match &result {
            None => Ending::Skipped,
            Some(Ok(_)) => Ending::Success,
            Some(Err(error)) => ending(error, &signals),
        };
        if let Some(Err(error)) = &result {
            let permanent = error.is_permanent();
            tracing::warn!(%error, permanent, "reconcile failed");
        }
        if let Some(denial) = signals.denial {
            judge.denied(self.in_own_name(denial));
        }
        let is_timer = self.watched().is_none();
        let is_unread = matches!(result, Some(Err(Error::Read(_))));
        // If `map` gives all keys, it may well be that none of them ever names an object.
        let needs_no_object =
            (self.watched()).is_some_and(|watched| watched.has_only_mapped_keys());
        let is_experiment = judge.finished(Report {
            revision: self.revision_id(),
            key,
            ending,
            purpose: assignment.purpose,
            object_exists: is_timer || needs_no_object || object.is_some() || is_unread,
            has_written: signals.has_written,
        });
        // A control's failure repeats one that the object has an Event for.
        if let Some(Err(error)) = &result
            && !is_control
        {
            self.record_failure(&key.object, object.as_deref(), error);
        }

        let next = match result {
            _ if is_experiment => Next::Experiment { has_failed },
            // The object's own revision has yet to succeed, whatever the control asks for.
            _ if is_control => Next::Retry,
            _ if is_undecided => Next::Retry,
            Some(Ok(next)) => next,
            Some(Err(error)) if !error.is_permanent() => Next::Retry,
            Some(Err(_)) | None => Next::AwaitChange,
        };
        Finished {
            next: match (&self.job, next) {
                (Job::Timer(period), Next::AwaitChange) => Next::After(*period),
                (Job::Objects(hooks), Next::After(delay))
                    if hooks.watched.controller().keeps_requeues =>
                {
                    Next::Lasting(delay)
                }
                _ => next,
            },
            is_costly: has_failed || signals.has_written,
            had_object: object.is_some(),
            is_unfinished: is_undecided || (has_failed && next != Next::AwaitChange),
            is_undecided,
        }
    }

    /// A timer runs early only for a trial: once, to show that the candidate can, and to compare.
    fn time_until_due(&self, period: Duration, occasion: &Occasion) -> Option<Duration> {
        let timers = &self.invoker.plugin.timers;
        let timer = self.queue().timer()?;
        let revision = self.revision_id();
        let purpose = occasion.assignment.purpose;
        let is_on_trial = purpose == Purpose::Usual && occasion.judge.is_trial_open();
        let is_untried = is_on_trial && !timers.has_succeeded_in(timer, revision);
        if is_untried || purpose == Purpose::Control {
            return None;
        }
        let wait = timers.wait(timer, revision, period)?;
        // That success may have been on another host.
        if is_on_trial {
            occasion.judge.finished(Report {
                ending: Ending::Success,
                object_exists: true,
                ..Report::skipped(revision, occasion.key, purpose)
            });
        }
        Some(wait)
    }

    fn reader<'a>(&self, watched: &'a Watched, key: &'a Key) -> Reader<'a> {
        Reader {
            watched,
            key,
            reads_per_second: self.invoker.limits.reads_per_second,
        }
    }

    /// It is listed as in flight meanwhile.
    async fn traced_attempt(&self, occasion: &Occasion<'_>) -> Attempt {
        let plugin = &self.invoker.plugin;
        let key = self.queue().key(occasion.key.object.clone());
        let listed = (plugin.in_flight).begin(&plugin.name, self.revision_id(), &key);
        let trace = &listed.reconcile.trace;
        let attempt = traces::within(trace, pin!(self.attempt(&listed.reconcile, occasion))).await;
        let error = (attempt.result.as_ref()).and_then(|result| result.as_ref().err());
        traces::end(trace, error);
        attempt
    }

    async fn attempt(&self, reconcile: &Arc<Reconcile>, occasion: &Occasion<'_>) -> Attempt {
        let began = Instant::now();
        let key = &*reconcile.key.object;
        let read = match self.watched() {
            Some(watched) => self.reader(watched, key).read(&occasion.noted).await,
            None => Ok(Primary::Absent),
        };
        let read = match read {
            Ok(Primary::Ignored) => return Attempt::default(),
            Ok(Primary::Present(object)) => Ok(Some(object)),
            Ok(Primary::Absent) => Ok(None),
            Err(error) => Err(Error::from(error)),
        };
        let object = read.as_ref().ok().cloned().flatten();

        // An object's deletion explains what is deleted for it. One that is absent explains
        // nothing: it may never have existed, if a new trigger makes up names.
        let is_terminating = object.as_ref().is_some_and(|object| object.is_terminating);
        let gate = occasion.assignment.delete_gate.clone();
        let gate = gate.filter(|_| !is_terminating);
        let signals = Arc::<Mutex<Signals>>::default();
        let result = match read {
            Ok(_) => {
                let session = Session {
                    reconcile: Some(reconcile.clone()),
                    ..self.invoker.session(signals.clone())
                };
                let was_deleted = occasion.noted.deletion.is_some();
                let target = self.target(key, object.as_deref(), was_deleted, gate);
                self.invoke(key, object.as_deref(), target, occasion.group, session)
                    .await
            }
            Err(error) => Err(error),
        };
        self.measure(&result, began.elapsed());
        self.schedule_timer(&result);
        let mut signals = std::mem::take(&mut *signals.lock());
        if let Some(object) = &object {
            let gauges = std::mem::take(&mut signals.object_gauges);
            self.publish_gauges(object, gauges, result.is_err());
        }
        Attempt {
            object,
            result: Some(result),
            signals,
        }
    }

    /// What a pass would reconcile, in order, before the primary filter. A timer has one empty key.
    pub async fn keys(&self) -> Vec<PassKey> {
        let Some(hooks) = self.hooks() else {
            return vec![PassKey {
                key: Arc::default(),
                is_offered: false,
            }];
        };
        let offers = hooks.watched.everything().into_iter();
        let mut keys = BTreeMap::from_iter(offers.map(|key| (key, true)));
        let group = SchedulingGroup::default();
        let mut walk = Walk::of(&hooks.watched, Vec::new());
        while let Some((watch, change)) = walk.as_mut().and_then(|walk| walk.next(&hooks.watched)) {
            let question = Question {
                watch,
                change: &change,
                group: &group,
                is_in_pass: true,
            };
            let mapped = hooks.map_in_pass(question, None).await;
            keys.extend(mapped.keys().map(|key| (key.clone(), false)));
        }
        let pass_key = |(key, is_offered)| PassKey { key, is_offered };
        keys.into_iter().map(pass_key).collect()
    }

    /// One reconcile of a pass that is neither judged nor repeated.
    pub async fn reconcile_once(&self, pass_key: &PassKey) -> Result<(), Error> {
        let PassKey { key, is_offered } = pass_key;
        let group = SchedulingGroup::default();
        let primary = match self.hooks() {
            Some(hooks) if *is_offered && !hooks.admits(key, &group, None).await? => {
                Primary::Ignored
            }
            Some(hooks) => self.reader(&hooks.watched, key).read_once().await?,
            None => Primary::Absent,
        };
        let object = match primary {
            Primary::Ignored => return Ok(()),
            Primary::Present(object) => Some(object),
            Primary::Absent => None,
        };
        let session = self.invoker.session(Arc::default());
        let target = self.target(key, object.as_deref(), false, None);
        self.invoke(key, object.as_deref(), target, &group, session)
            .await?;
        Ok(())
    }

    /// With `anyKey`, a plugin can choose a key that names no object. So unless the host has seen
    /// that object go, the key fills no placeholder and places no Event, and all is as in a timer.
    fn target(
        &self,
        key: &Key,
        object: Option<&Object>,
        was_deleted: bool,
        delete_gate: Option<Arc<dyn DeleteGate>>,
    ) -> Target {
        let is_real = |watched: &&Arc<Watched>| {
            object.is_some() || was_deleted || !watched.controller().any_key
        };
        match self.watched().filter(is_real) {
            Some(watched) => Target {
                subject: watched.subject(key, object),
                reference: self.reference(key, object),
                delete_gate,
            },
            None => Target {
                subject: Arc::default(),
                reference: self.plugin_reference(),
                delete_gate,
            },
        }
    }

    async fn invoke(
        &self,
        key: &Key,
        object: Option<&Object>,
        target: Target,
        group: &SchedulingGroup,
        session: Session,
    ) -> Result<Next, Error> {
        let request = format!(
            r#"{{{},"namespace":{},"name":{},"object":{}}}"#,
            self.invoker.request_head(),
            json!(key.namespace),
            json!(key.name),
            json_or_null(object, &self.invoker.policy(Some(target.subject.clone())))
        );
        let invocation = Invocation::Reconcile(session, target);
        match self
            .invoker
            .reconcile(key, request, invocation, group)
            .await?
        {
            Outcome::Done {} => Ok(Next::AwaitChange),
            Outcome::Requeue { after_ms } => Ok(Next::After(Duration::from_millis(after_ms))),
            Outcome::Retry {} => Ok(Next::Retry),
            Outcome::Error { message, permanent } => {
                Err(InvokeError::returned(&message, permanent).into())
            }
        }
    }

    fn schedule_timer(&self, result: &Result<Next, Error>) {
        let (Job::Timer(period), Some(timer)) = (&self.job, self.queue().timer()) else {
            return;
        };
        let timers = &self.invoker.plugin.timers;
        match result {
            Ok(Next::After(delay)) => timers.succeeded(timer, self.revision_id(), *delay),
            Ok(Next::Retry) | Err(_) => timers.failed(timer),
            Ok(_) => timers.succeeded(timer, self.revision_id(), *period),
        }
    }

    fn measure(&self, result: &Result<Next, Error>, took: Duration) {
        let meters = &self.meters;
        meters.duration.observe(took.as_secs_f64());
        meters.work_duration.observe(took.as_secs_f64());
        let error = match result {
            Ok(Next::After(_) | Next::Retry) => {
                return meters.reconciles_with(ReconcileResult::RequeueAfter).inc();
            }
            Ok(_) => return meters.reconciles_with(ReconcileResult::Success).inc(),
            Err(error) => error,
        };
        meters.errors.inc();
        if matches!(error, Error::Invoke(cause) if cause.is_trap()) {
            self.invoker.plugin.meters.traps.inc();
        }
        if error.is_permanent() {
            meters.permanent_errors.inc();
        } else {
            meters.retries.inc();
        }
        meters.reconciles_with(ReconcileResult::Error).inc();
    }

    fn publish_gauges(&self, object: &Object, gauges: ObjectGauges, has_failed: bool) {
        let owner = || Owner {
            key: self.queue().key(object.key.clone()),
            uid: object.uid.clone(),
        };
        let metrics = &self.invoker.plugin.metrics;
        metrics.publish(owner, gauges, has_failed);
    }

    fn record_failure(&self, key: &Key, object: Option<&Object>, error: &Error) {
        let regarding = self.reference(key, object);
        // The object is gone, or the timer's Plugin comes from a file.
        if regarding.uid.is_none() {
            return;
        }
        let message = self.in_own_name(error.to_string());
        let event = Event {
            warning: true,
            reason: "ReconcileFailed".into(),
            message: clip(&message, cluster::LONGEST_NOTE).to_owned(),
            ..Event::default()
        };
        let invoker = &self.invoker;
        invoker.plugin.report_failure(
            invoker.client.clone(),
            invoker.queue.clone(),
            regarding,
            event,
            invoker.limits.writes_per_second,
        );
    }

    fn in_own_name(&self, message: String) -> String {
        match self.queue().name() {
            Some(_) => format!("{}: {message}", self.queue()),
            None => message,
        }
    }

    /// What Events are about: the object or, for a timer, the Plugin.
    fn reference(&self, key: &Key, object: Option<&Object>) -> ObjectReference {
        let Some(watched) = self.watched() else {
            return self.plugin_reference();
        };
        let resource = watched.primary_resource();
        ObjectReference {
            api_version: resource.api_version.clone(),
            kind: resource.kind.clone(),
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            uid: object.map(|object| object.uid.to_string()),
        }
    }

    fn plugin_reference(&self) -> ObjectReference {
        let plugin = &self.invoker.plugin;
        ObjectReference::to_plugin(plugin.id(), plugin.uid.read().clone())
    }
}

fn ending(error: &Error, signals: &Signals) -> Ending {
    let message = error.to_string();
    match error {
        Error::Read(_) | Error::Invoke(InvokeError::Hindered(_)) => Ending::Interrupted(message),
        Error::Invoke(cause) if cause.is_host_trouble() || signals.met_host_trouble => {
            Ending::Interrupted(message)
        }
        Error::Invoke(InvokeError::Fault(_)) => Ending::Fault(message),
        Error::Invoke(InvokeError::Returned { .. }) => Ending::Error(message),
    }
}
