//! One call of `reconcile`.

use super::primary::Primary;
use super::queue::Next;
use super::{Active, Ending, Observer, Report, allowance};
use crate::capability::{Reconciled, Session, Signals};
use crate::cluster::{Object, ObjectReference, Views};
use crate::effect::{Crashing, Paced, clip};
use crate::policy::{Policy, Subject};
use crate::sandbox::{Fault, Invocation, Turn};
use oarlock_contract::Failure;
use oarlock_contract::kube::Event;
use oarlock_contract::reconcile::{Key, Outcome};
use parking_lot::Mutex;
use serde_json::json;
use std::sync::Arc;
use std::time::{Duration, Instant};

const LONGEST_ERROR: usize = 4096;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("cannot read the object: {0}")]
    Read(#[from] Failure),
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("{message}")]
    Returned { message: String, permanent: bool },
}

impl Active {
    /// Also says whether it wrote or failed.
    pub(super) async fn reconcile(&self, key: &Key, turn: Turn, observer: &dyn Observer) -> (Next, bool) {
        let report =
            |ending, denial| observer.finished(Report { revision: &self.revision.guest.id, key, ending, denial });
        let (began, signals) = (Instant::now(), Arc::<Mutex<Signals>>::default());
        let (object, result) = match self.primary(key).await {
            Ok(Primary::Ignored) => {
                report(Ending::Success, None);
                return (Next::AwaitChange, false);
            }
            Ok(Primary::Present(object)) => {
                (Some(object.clone()), self.call(key, Some(object), turn, signals.clone()).await)
            }
            Ok(Primary::Deleted) => (None, self.call(key, None, turn, signals.clone()).await),
            Err(failure) => (None, Err(failure.into())),
        };
        self.measure(&result, began.elapsed());
        let Signals { met_outage, has_written, is_waiting, denial, .. } = std::mem::take(&mut *signals.lock());
        let error = match result {
            Ok(next) => {
                report(Ending::Success, denial);
                return (next, has_written);
            }
            Err(error) => error,
        };
        let permanent = matches!(error, Error::Returned { permanent: true, .. });
        tracing::warn!(%error, permanent, "reconcile failed");
        let ending = match error {
            Error::Read(_) => Ending::Outage,
            _ if met_outage || is_waiting => Ending::Outage,
            Error::Fault(_) => Ending::Fault,
            Error::Returned { permanent: true, .. } => Ending::PermanentError,
            Error::Returned { .. } => Ending::Error,
        };
        report(ending(error.to_string()), denial);
        if let Some(object) = object {
            self.warn_on(&object, error.to_string()).await;
        }
        (if permanent { Next::AwaitChange } else { Next::Retry }, true)
    }

    /// One reconcile that is neither judged nor repeated.
    pub async fn rehearse(&self, key: &Key) -> Result<(), String> {
        let call = async {
            let object = match self.primary(key).await? {
                Primary::Ignored => return Ok(()),
                Primary::Present(object) => Some(object),
                Primary::Deleted => None,
            };
            self.call(key, object, Turn::default(), Arc::default()).await.map(drop)
        };
        call.await.map_err(|error: Error| error.to_string())
    }

    async fn call(
        &self,
        key: &Key,
        object: Option<Arc<Object>>,
        turn: Turn,
        signals: Arc<Mutex<Signals>>,
    ) -> Result<Next, Error> {
        let guest = &self.revision.guest;
        let export = guest.program.reconcile.ok_or_else(|| returned("it is no controller"))?;
        let (namespace, name) = (json!(key.namespace), json!(key.name));
        let reconciled = self.reconciled(key, object.as_deref());
        let policy = self.tenant.policy(&self.revision.needs, Some(reconciled.subject.clone()));
        let request = format!(
            r#"{{"config":{},"namespace":{namespace},"name":{name},"object":{}}}"#,
            guest.config,
            or_null(&object, &policy)
        );
        let invocation = self.invocation(Some(reconciled), turn, signals);
        tracing::debug!("reconcile started");
        let reply = self.call_recorded(export, key, request, invocation).await;
        tracing::debug!("reconcile finished");
        match parse(&reply?)? {
            Outcome::Done {} => Ok(Next::AwaitChange),
            Outcome::Requeue { after_ms } => Ok(Next::After(Duration::from_millis(after_ms))),
            Outcome::Error { message, permanent } => {
                Err(Error::Returned { message: clip(&message, LONGEST_ERROR).into(), permanent })
            }
        }
    }

    fn measure(&self, result: &Result<Next, Error>, took: Duration) {
        let meters = &self.tenant.meters;
        let label = match result {
            Ok(Next::After(_)) => "requeue_after",
            Ok(_) => "success",
            Err(error) => {
                meters.errors.inc();
                meters.traps.inc_by(matches!(error, Error::Fault(_)).into());
                if matches!(error, Error::Returned { permanent: true, .. }) {
                    &meters.permanent_errors
                } else {
                    &meters.retries
                }
                .inc();
                "error"
            }
        };
        meters.reconciles.with_label_values(&[label]).inc();
        meters.duration.observe(took.as_secs_f64());
    }

    /// It counts as one of the plugin's writes, since the plugin chooses the text.
    async fn warn_on(&self, object: &Object, message: String) {
        self.tenant.pace.wait(self.limits.writes_per_second).await;
        let event = Event { warning: true, reason: "ReconcileFailed".into(), message };
        let regarding = self.reconciled(&object.key, Some(object)).reference;
        if let Err(error) = self.platform.services.cluster.events.record(&self.tenant.name, &regarding, &event).await {
            tracing::debug!(%error, "cannot record the failure as an Event");
        }
    }

    pub(super) fn policy_for(&self, key: &Key, object: Option<&Object>) -> Policy {
        self.tenant.policy(&self.revision.needs, Some(self.reconciled(key, object).subject))
    }

    fn reconciled(&self, key: &Key, object: Option<&Object>) -> Reconciled {
        let resource = &self.views.primary().query.resource;
        let Key { namespace, name } = key.clone();
        let uid = object.map(|object| object.uid.to_string());
        let home = if resource.is_namespace() { Some(name.clone()) } else { namespace.clone() };
        Reconciled {
            subject: Arc::new(Subject { namespace: home, name: name.clone(), uid: uid.clone() }),
            reference: ObjectReference {
                api_version: resource.api_version.clone(),
                kind: resource.kind.clone(),
                namespace,
                name,
                uid,
            },
        }
    }

    /// A preview's writes never reach a watch, so the cache must answer none of its reads.
    pub(super) fn is_previewing(&self) -> bool {
        self.platform.services.cluster.server.preview().is_some()
    }

    pub(super) fn invocation(
        &self,
        reconciled: Option<Reconciled>,
        turn: Turn,
        signals: Arc<Mutex<Signals>>,
    ) -> Invocation {
        let session = Session {
            services: self.platform.services.clone(),
            tenant: self.tenant.clone(),
            needs: self.revision.needs.clone(),
            views: if self.is_previewing() { Arc::new(Views(vec![])) } else { self.views.clone() },
            reconciled,
            signals,
            handles: Default::default(),
        };
        let effects =
            Paced { inner: session, pace: self.tenant.pace.clone(), per_second: self.limits.writes_per_second };
        Invocation { effects: Box::new(Crashing(effects)), allowance: allowance(&self.limits), turn }
    }
}

pub(super) fn or_null(object: &Option<Arc<Object>>, policy: &Policy) -> Arc<str> {
    object.as_ref().map_or_else(|| "null".into(), |object| object.json_for(policy))
}

pub(super) fn returned(message: &str) -> Error {
    Error::Returned { message: clip(message, LONGEST_ERROR).into(), permanent: false }
}

pub(super) fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| returned(&format!("the plugin's reply is invalid: {error}")))
}
