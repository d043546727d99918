//! One call of `reconcile` or `map`.

use super::queue::Next;
use super::{Active, allowance};
use crate::capability::{Reconciled, Session};
use crate::cluster::{self, Change, Object, Query, Seen};
use crate::effect::{Paced, clip};
use crate::policy::Subject;
use crate::sandbox::{Fault, Invocation, Turn};
use oarlock_contract::Failure;
use oarlock_contract::kube::ObjectReference;
use oarlock_contract::reconcile::{Key, Outcome};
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
    pub(super) async fn reconcile(&self, key: &Key, turn: Turn) -> Next {
        match self.try_reconcile(key, turn).await {
            Ok(next) => next,
            Err(error) => {
                let permanent = matches!(error, Error::Returned { permanent: true, .. });
                tracing::warn!(%error, permanent, "reconcile failed");
                if permanent { Next::AwaitChange } else { Next::Retry }
            }
        }
    }

    async fn try_reconcile(&self, key: &Key, turn: Turn) -> Result<Next, Error> {
        let guest = &self.revision.guest;
        let (object, export) = match (self.primary(key).await?, guest.program.reconcile) {
            (Primary::Present(object), Some(export)) => (Some(object), export),
            (Primary::Deleted, Some(export)) => (None, export),
            _ => return Ok(Next::AwaitChange),
        };
        let request = format!(
            r#"{{"config":{},"namespace":{},"name":{},"object":{}}}"#,
            guest.config,
            json!(key.namespace),
            json!(key.name),
            or_null(&object)
        );
        let invocation = self.invocation(Some(self.reconciled(key, object.as_deref())), turn);
        tracing::debug!("reconcile started");
        let reply = guest.program.call(export, (request,), invocation).await;
        tracing::debug!("reconcile finished");
        match parse(&reply?)? {
            Outcome::Done {} => Ok(Next::AwaitChange),
            Outcome::Requeue { after_ms } => Ok(Next::After(Duration::from_millis(after_ms))),
            Outcome::Error { message, permanent } => {
                Err(Error::Returned { message: clip(&message, LONGEST_ERROR).into(), permanent })
            }
        }
    }

    /// The primary object, never older than the plugin's own writes to it.
    async fn primary(&self, key: &Key) -> Result<Primary, Failure> {
        let (view, description) = (self.views.primary(), &self.revision.description);
        let resource = &view.query.resource;
        if view.peek(key, None).is_none() || resource.object_path(key, None).is_err() {
            return Ok(Primary::Ignored);
        }
        let object = match view.peek(key, Some(&self.tenant.writes)) {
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
        let unfiltered =
            Query { labels: Default::default(), fields: String::new(), metadata_only: true, ..view.query.clone() };
        Ok(if self.find(key, unfiltered).await?.is_some() { Primary::Ignored } else { Primary::Deleted })
    }

    /// Lists by name, so that the server applies the watch's selectors.
    async fn find(&self, key: &Key, mut query: Query) -> Result<Option<Arc<Object>>, Failure> {
        let name = key.name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        query.fields = format!("metadata.name={name},{}", query.fields).trim_end_matches(',').to_owned();
        query.namespace = key.namespace.clone();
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
    pub(super) async fn map(&self, watch: usize, change: &Change, turn: Turn) -> Option<Vec<Key>> {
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
            let reply = guest.program.call(export, (request,), self.invocation(None, turn)).await?;
            let keys: Vec<Key> = parse(&reply.map_err(|message| returned(&message))?)?;
            if keys.len() > MOST_MAPPED_KEYS {
                Err(returned(&format!("it gave more than {MOST_MAPPED_KEYS} keys")))
            } else {
                Ok(keys)
            }
        };
        keys.await.inspect_err(|error| tracing::warn!(%error, "map failed, so every object is reconciled")).ok()
    }

    fn invocation(&self, reconciled: Option<Reconciled>, turn: Turn) -> Invocation {
        let session = Session {
            services: self.platform.services.clone(),
            tenant: self.tenant.clone(),
            needs: self.revision.needs.clone(),
            views: self.views.clone(),
            reconciled,
            handles: Default::default(),
        };
        let effects =
            Paced { inner: session, pace: self.tenant.pace.clone(), per_second: self.limits.writes_per_second };
        Invocation { effects: Box::new(effects), allowance: allowance(&self.limits), turn }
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
