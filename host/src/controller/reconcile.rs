//! One call of `reconcile` or `map`.

use super::queue::Next;
use super::{Active, Ending, Observer, Report, allowance};
use crate::capability::{Reconciled, Session, Signals};
use crate::cluster::{self, Change, Object, ObjectReference, Query, Seen, Views};
use crate::effect::{Crashing, Paced, clip};
use crate::policy::Subject;
use crate::sandbox::{Fault, Invocation, Turn};
use oarlock_contract::Failure;
use oarlock_contract::kube::Event;
use oarlock_contract::reconcile::{Key, Outcome};
use parking_lot::Mutex;
use serde_json::json;
use std::sync::Arc;
use std::time::{Duration, Instant};

const LONGEST_ERROR: usize = 4096;
const MOST_MAPPED_KEYS: usize = 10_000;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("cannot read the object: {0}")]
    Read(#[from] Failure),
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error("{message}")]
    Returned { message: String, permanent: bool },
}

enum Primary {
    Present(Arc<Object>),
    Deleted,
    /// Outside the watch or the grants, or deleted when the plugin does not ask about that.
    Ignored,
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
        let request = format!(
            r#"{{"config":{},"namespace":{namespace},"name":{name},"object":{}}}"#,
            guest.config,
            or_null(&object)
        );
        let invocation = self.invocation(Some(self.reconciled(key, object.as_deref())), turn, signals);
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

    /// The primary object, never older than the plugin's own writes to it.
    async fn primary(&self, key: &Key) -> Result<Primary, Failure> {
        let (view, description) = (self.views.primary(), &self.revision.description);
        let resource = &view.query.resource;
        if view.peek(key, None).is_none() || resource.object_path(key, None).is_err() {
            return Ok(Primary::Ignored);
        }
        let object = match view.peek(key, Some(&self.tenant.writes)).filter(|_| !self.is_previewing()) {
            Some(cached) => cached,
            None => self.find(key, view.query.clone()).await?,
        };
        if let Some(object) = object {
            return Ok(if self.sees(&description.primary, &object) {
                Primary::Present(object)
            } else {
                Primary::Ignored
            });
        }
        let policy = self.tenant.policy(&self.revision.needs, None);
        if !description.deletions || policy.permit(super::revision::watch_access(&description.primary).on(key)).is_err()
        {
            return Ok(Primary::Ignored);
        }
        // It may only have left a filtered watch, or not have reached the cache yet.
        let unfiltered = Query { metadata_only: true, ..Query::all(resource.clone()) };
        Ok(if self.find(key, unfiltered).await?.is_some() { Primary::Ignored } else { Primary::Deleted })
    }

    /// Lists by name, so that the server applies the watch's selectors.
    async fn find(&self, key: &Key, query: Query) -> Result<Option<Arc<Object>>, Failure> {
        let query = query.of(key);
        let (began, mut found) = (Instant::now(), None);
        cluster::list(&self.platform.services.cluster.server, &query, |json| {
            found = Some(Arc::new(Object::parse(json, &query.resource)?));
            Ok(())
        })
        .await?;
        if let Some(object) = &found {
            self.tenant.writes.observe(&query.resource, key, Seen::from(&**object), began);
        }
        Ok(found)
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

    /// The keys that the plugin's `map` gives for a change, or `None` if it failed.
    pub(super) async fn map(
        &self,
        watch: usize,
        change: &Change,
        turn: Turn,
        observer: &dyn Observer,
    ) -> Option<Vec<Key>> {
        let (guest, resource) = (&self.revision.guest, &self.views.0[watch].query.resource);
        let export = guest.program.map?;
        let request = format!(
            r#"{{"config":{},"apiVersion":{},"plural":{},"old":{},"new":{}}}"#,
            guest.config,
            json!(resource.api_version),
            json!(resource.plural),
            or_null(&change.old),
            or_null(&change.new)
        );
        let keys = async {
            let reply = guest.program.call(export, (request,), self.invocation(None, turn, Arc::default())).await?;
            let keys: Vec<Key> = parse(&reply.map_err(|message| returned(&message))?)?;
            if keys.len() > MOST_MAPPED_KEYS {
                Err(returned(&format!("it gave more than {MOST_MAPPED_KEYS} keys")))
            } else {
                Ok(keys)
            }
        };
        let complain = |error: &Error| {
            tracing::warn!(%error, "map failed, so every object is reconciled");
            if let Error::Fault(fault) = error {
                self.tenant.meters.traps.inc();
                observer.map_faulted(&guest.id, fault.to_string());
            }
        };
        keys.await.inspect_err(complain).ok()
    }

    /// A preview's writes never reach a watch, so the cache must answer none of its reads.
    fn is_previewing(&self) -> bool {
        self.platform.services.cluster.server.preview().is_some()
    }

    fn invocation(&self, reconciled: Option<Reconciled>, turn: Turn, signals: Arc<Mutex<Signals>>) -> Invocation {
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

fn or_null(object: &Option<Arc<Object>>) -> &str {
    object.as_ref().map_or("null", |object| &object.json)
}

fn returned(message: &str) -> Error {
    Error::Returned { message: clip(message, LONGEST_ERROR).into(), permanent: false }
}

fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| returned(&format!("the plugin's reply is invalid: {error}")))
}
