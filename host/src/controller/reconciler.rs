//! One reconcile: reads the object, invokes the plugin, and reports how that went.

use super::deletions::Noted;
use super::invoker::{InvokeError, Invoker, json_or_null};
use super::judge::{Assignment, Ending, Judge, Purpose, Report};
use super::primary::{Primary, Reader};
use super::queue::Next;
use crate::capability::{DeleteGate, Invocation, Session, Signals, Target};
use crate::cluster::{self, Object, ObjectReference};
use crate::plugin::{ObjectGauges, Owner, Reconcile, ReconcileResult};
use crate::traces;
use oarlock_contract::kube::Event;
use oarlock_contract::reconcile::{Key, Outcome};
use oarlock_sandbox::SchedulingGroup;
use oarlock_text::clip;
use opentelemetry::context::FutureExt;
use parking_lot::Mutex;
use serde_json::json;
use std::sync::Arc;
use std::time::{Duration, Instant};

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
}

#[derive(Default)]
struct Attempt {
    object: Option<Arc<Object>>,
    /// Unset if the object is none of the plugin's concern.
    result: Option<Result<Next, Error>>,
    signals: Signals,
}

pub struct Reconciler {
    invoker: Invoker,
}

impl Reconciler {
    pub(super) fn new(invoker: Invoker) -> Self {
        Self { invoker }
    }

    pub(super) async fn reconcile(
        &self,
        key: &Arc<Key>,
        noted: &Noted<'_>,
        assignment: &Assignment,
        group: &SchedulingGroup,
        judge: &dyn Judge,
    ) -> Finished {
        let Attempt {
            object,
            result,
            signals,
        } = self.traced_attempt(key, noted, assignment, group).await;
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
            judge.denied(denial);
        }
        let is_experiment = judge.finished(Report {
            revision: self.invoker.watched.revision_id(),
            key,
            ending,
            purpose: assignment.purpose,
            object_exists: object.is_some() || matches!(result, Some(Err(Error::Read(_)))),
            has_written: signals.has_written,
        });
        let is_control = assignment.purpose == Purpose::Control;
        // A control's failure repeats one that the object has an Event for.
        if let (Some(Err(error)), Some(object)) = (&result, &object)
            && !is_control
        {
            self.record_failure(object, error);
        }

        let next = match result {
            _ if is_experiment => Next::Experiment { has_failed },
            // The object's own revision has yet to succeed, whatever the control asks for.
            _ if is_control => Next::Retry,
            Some(Ok(next)) => next,
            Some(Err(error)) if !error.is_permanent() => Next::Retry,
            Some(Err(_)) | None => Next::AwaitChange,
        };
        Finished {
            next,
            is_costly: has_failed || signals.has_written,
            had_object: object.is_some(),
            is_unfinished: has_failed && next != Next::AwaitChange,
        }
    }

    fn reader<'a>(&'a self, key: &'a Key) -> Reader<'a> {
        Reader {
            watched: &self.invoker.watched,
            key,
            reads_per_second: self.invoker.limits.reads_per_second,
        }
    }

    /// It is listed as in flight meanwhile.
    async fn traced_attempt(
        &self,
        key: &Arc<Key>,
        noted: &Noted<'_>,
        assignment: &Assignment,
        group: &SchedulingGroup,
    ) -> Attempt {
        let watched = &self.invoker.watched;
        let plugin = &watched.plugin;
        let listed = (plugin.in_flight).begin(&plugin.name, watched.revision_id(), key);
        let trace = &listed.reconcile.trace;
        let attempting = self.attempt(&listed.reconcile, noted, assignment, group);
        let attempt = attempting.with_context(trace.clone()).await;
        let error = (attempt.result.as_ref()).and_then(|result| result.as_ref().err());
        traces::end(trace, error);
        attempt
    }

    async fn attempt(
        &self,
        reconcile: &Arc<Reconcile>,
        noted: &Noted<'_>,
        assignment: &Assignment,
        group: &SchedulingGroup,
    ) -> Attempt {
        let began = Instant::now();
        let key = &*reconcile.key;
        let signals = Arc::<Mutex<Signals>>::default();
        let session = || Session {
            reconcile: Some(reconcile.clone()),
            ..self.invoker.session(signals.clone())
        };
        let mut object = None;
        let result = match self.reader(key).read(noted).await {
            Ok(Primary::Ignored) => return Attempt::default(),
            Ok(Primary::Present(present)) => {
                // An object's deletion explains what is deleted for it.
                let gate = assignment.delete_gate.clone();
                let gate = gate.filter(|_| !present.is_terminating);
                object = Some(present);
                self.invoke(key, object.as_deref(), gate, group, session())
                    .await
            }
            Ok(Primary::Deleted) => {
                // It may never have existed, if a new trigger makes up names.
                let gate = assignment.delete_gate.clone();
                self.invoke(key, None, gate, group, session()).await
            }
            Err(error) => Err(error.into()),
        };
        self.measure(&result, began.elapsed());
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

    /// One reconcile that is neither judged nor repeated.
    pub async fn reconcile_once(&self, key: &Key) -> Result<(), Error> {
        let object = match self.reader(key).read_once().await? {
            Primary::Ignored => return Ok(()),
            Primary::Present(object) => Some(object),
            Primary::Deleted => None,
        };
        self.invoke(
            key,
            object.as_deref(),
            None,
            &SchedulingGroup::default(),
            self.invoker.session(Arc::default()),
        )
        .await?;
        Ok(())
    }

    async fn invoke(
        &self,
        key: &Key,
        object: Option<&Object>,
        delete_gate: Option<Arc<dyn DeleteGate>>,
        group: &SchedulingGroup,
        session: Session,
    ) -> Result<Next, Error> {
        let watched = &self.invoker.watched;
        let target = Target {
            subject: watched.subject(key, object),
            reference: self.reference(key, object),
            delete_gate,
        };
        let request = format!(
            r#"{{"config":{},"namespace":{},"name":{},"object":{}}}"#,
            watched.revision.guest.config,
            json!(key.namespace),
            json!(key.name),
            json_or_null(object, &watched.policy(Some(target.subject.clone())))
        );
        let invocation = Invocation::Reconcile(session, target);
        match self
            .invoker
            .reconcile(key, request, invocation, group)
            .await?
        {
            Outcome::Done {} => Ok(Next::AwaitChange),
            Outcome::Requeue { after_ms } => Ok(Next::After(Duration::from_millis(after_ms))),
            Outcome::Error { message, permanent } => {
                Err(InvokeError::returned(&message, permanent).into())
            }
        }
    }

    fn measure(&self, result: &Result<Next, Error>, took: Duration) {
        let meters = &self.invoker.watched.plugin.meters;
        meters.duration.observe(took.as_secs_f64());
        meters.work_duration.observe(took.as_secs_f64());
        let error = match result {
            Ok(Next::After(_)) => {
                return meters.reconciles_with(ReconcileResult::RequeueAfter).inc();
            }
            Ok(_) => return meters.reconciles_with(ReconcileResult::Success).inc(),
            Err(error) => error,
        };
        meters.errors.inc();
        if matches!(error, Error::Invoke(cause) if cause.is_trap()) {
            meters.traps.inc();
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
            key: object.key.clone(),
            uid: object.uid.clone(),
        };
        let metrics = &self.invoker.watched.plugin.metrics;
        metrics.publish(owner, gauges, has_failed);
    }

    fn record_failure(&self, object: &Object, error: &Error) {
        let event = Event {
            warning: true,
            reason: "ReconcileFailed".into(),
            message: clip(&error.to_string(), cluster::LONGEST_NOTE).to_owned(),
        };
        let regarding = self.reference(&object.key, Some(object));
        let Invoker {
            watched, limits, ..
        } = &self.invoker;
        watched.plugin.report_failure(
            watched.client.clone(),
            regarding,
            event,
            limits.writes_per_second,
        );
    }

    fn reference(&self, key: &Key, object: Option<&Object>) -> ObjectReference {
        let resource = self.invoker.watched.primary_resource();
        ObjectReference {
            api_version: resource.api_version.clone(),
            kind: resource.kind.clone(),
            namespace: key.namespace.clone(),
            name: key.name.clone(),
            uid: object.map(|object| object.uid.to_string()),
        }
    }
}

fn ending(error: &Error, signals: &Signals) -> Ending {
    let message = error.to_string();
    match error {
        Error::Read(_) => Ending::Interrupted(message),
        Error::Invoke(cause) if cause.is_host_trouble() || signals.met_host_trouble => {
            Ending::Interrupted(message)
        }
        Error::Invoke(InvokeError::Fault(_)) => Ending::Fault(message),
        Error::Invoke(InvokeError::Returned { .. }) => Ending::Error(message),
    }
}
