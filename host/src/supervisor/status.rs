//! A Plugin's status in the API server, which also records the installation that runs it.

use super::installation::Installation;
use super::resources;
use crate::cluster::{self, LeaseObserver, Request, Resource, Server};
use backon::{ConstantBuilder, Retryable};
use http::Method;
use oarlock_api::{PluginId, PluginStatus, TrialStatus};
use oarlock_contract::kube::Subresource;
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, watch};

/// The usual time from one write of the status to the next.
const WRITE_PERIOD: Duration = Duration::from_secs(1);
/// Jitter adds up to as much again, so that the Plugins of a host do not retry in step.
const RETRY_DELAY: Duration = Duration::from_millis(700);

/// Reads and writes the status of one Plugin. Each operation is retried until it succeeds.
pub struct StatusStore {
    server: Server,
    installation: Arc<Installation>,
    /// The text of its id.
    name: String,
    resource: Resource,
    key: Key,
    uid: String,
}

/// Why one attempt did not succeed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error("the Plugin's status is malformed at {0}: correct or remove that field")]
    Malformed(String),
    #[error("the Plugin was replaced")]
    Replaced,
    #[error("the Plugin's labels are no longer selected")]
    NotSelected,
    #[error("another installation holds the Plugin")]
    HeldByAnother,
}

impl Error {
    /// Whether it is only a wait or a lost race, which is not worth a warning.
    fn is_routine(&self) -> bool {
        match self {
            Self::Cluster(cause) => matches!(
                cause,
                cluster::Error::Conflict(_) | cluster::Error::NotFound(_)
            ),
            Self::Malformed(_) => false,
            Self::Replaced | Self::NotSelected | Self::HeldByAnother => true,
        }
    }
}

/// The installation that a claim waits for. It outlasts one attempt, since a Lease has to be seen
/// unchanged for its duration before it counts as free.
struct OtherHolder {
    name: String,
    lease: LeaseObserver,
}

impl StatusStore {
    pub fn new(server: Server, installation: Arc<Installation>, name: &str, uid: String) -> Self {
        let (resource, key) = cluster::plugin_object(PluginId::parse(name));
        Self {
            server,
            installation,
            name: name.to_owned(),
            resource,
            key,
            uid,
        }
    }

    /// Waits until no other installation runs the Plugin: until that one lets go, or its Lease is
    /// free. Gives the status to go on from.
    pub async fn claim(&self) -> PluginStatus {
        let other_holder = Mutex::new(None);
        let mut retrier = Retrier::new("cannot claim the Plugin");
        retrier.run(|| self.try_claim(&other_holder)).await
    }

    /// Lets go of the Plugin, if this installation holds it.
    pub async fn release(&self) {
        let mut retrier = Retrier::new("cannot let go of the Plugin");
        retrier.run(|| self.try_release()).await;
    }

    pub async fn is_held_here(&self) -> bool {
        let mut retrier = Retrier::new("cannot read the Plugin's status");
        let (_, status) = retrier.run(|| self.read()).await;
        status.holder.is_some() && status.holder == self.installation.name()
    }

    /// Writes each new status, and keeps `stored_trial` in step. It writes at most once a period,
    /// unless a candidate has deleted more: its next delete waits for that.
    pub async fn follow(
        &self,
        mut statuses: watch::Receiver<PluginStatus>,
        stored_trial: &watch::Sender<Option<TrialStatus>>,
    ) {
        let deletions =
            |trial: &Option<TrialStatus>| trial.as_ref().map_or(0, |trial| trial.deleted.len());
        let mut retrier = Retrier::new("cannot write the Plugin's status");
        while statuses.changed().await.is_ok() {
            let write_latest = || {
                let status = statuses.borrow_and_update().clone();
                async move { self.try_write(&status).await.map(|()| status.trial) }
            };
            let trial = retrier.run(write_latest).await;
            let stored = deletions(&trial);
            stored_trial.send_replace(trial);

            let mut upcoming = statuses.clone();
            let urgent = upcoming.wait_for(|status| deletions(&status.trial) > stored);
            let _or_is_due = tokio::time::timeout(WRITE_PERIOD, urgent).await.is_ok();
        }
    }

    async fn try_claim(
        &self,
        other_holder: &Mutex<Option<OtherHolder>>,
    ) -> Result<PluginStatus, Error> {
        let (object, mut status) = self.read().await?;
        // A tenant's own labels have no say.
        if !self.is_tenant() && !self.installation.selects(&resources::labels(&object)) {
            return Err(Error::NotSelected);
        }
        status.host = Some(self.installation.host.clone());
        if status.holder == self.installation.name() {
            return Ok(status);
        }
        if let Some(holder) = &status.holder {
            let mut known = other_holder.lock().await;
            known.take_if(|known| known.name != *holder);
            let other = known.get_or_insert_with(|| self.observe_holder(holder));
            let (lease, is_free) = other.lease.look().await?;
            // Or a tenant that wrote the holder would learn, by the wait, who holds any Lease.
            let is_forged = self.is_tenant() && is_of_another_program(&lease);
            let is_held = !is_free || other.lease.draining().contains(&self.name);
            if is_held && !is_forged {
                return Err(Error::HeldByAnother);
            }
        }
        status.holder = self.installation.name();
        self.replace(&object, &status).await?;
        Ok(status)
    }

    fn observe_holder(&self, holder: &str) -> OtherHolder {
        tracing::info!(holder, "waiting for another installation to let go");
        let (namespace, name) = holder.split_once('/').unwrap_or_default();
        OtherHolder {
            name: holder.to_owned(),
            lease: LeaseObserver::new(self.server.clone(), Key::new(Some(namespace), name)),
        }
    }

    async fn try_release(&self) -> Result<(), Error> {
        let (object, mut status) = self.read().await?;
        if status.holder.is_none() || status.holder != self.installation.name() {
            return Ok(());
        }
        status.holder = None;
        status.host = None;
        status.running = None;
        status.in_flight.clear();
        let message = "no installation has claimed this Plugin: check its labels";
        for condition in ["Ready", "Serving", "Settled", "Reconciling", "Stalled"] {
            status.set_condition(condition, false, "NotSelected", message);
        }
        self.replace(&object, &status).await
    }

    /// Fails if the Plugin was replaced, or another installation has taken it.
    async fn try_write(&self, status: &PluginStatus) -> Result<(), Error> {
        let same_uid = json!({"op": "test", "path": "/metadata/uid", "value": self.uid});
        let mut preconditions = vec![same_uid];
        if let Some(holder) = &status.holder {
            preconditions.push(json!({"op": "test", "path": "/status/holder", "value": holder}));
        }
        self.patch(preconditions, status).await
    }

    /// The whole Plugin, and its status.
    async fn read(&self) -> Result<(Value, PluginStatus), Error> {
        let object = self.server.get(&self.resource, &self.key).await?;
        if object["metadata"]["uid"] != self.uid {
            return Err(Error::Replaced);
        }
        let mut status = match &object["status"] {
            Value::Null => PluginStatus::default(),
            status => serde_path_to_error::deserialize(status)
                .map_err(|error| Error::Malformed(error.path().to_string()))?,
        };
        if self.is_tenant() {
            // It never converts, so only a status that someone forged could name a CRD.
            status.converters.clear();
            if let Some(webhooks) = &mut status.webhooks {
                webhooks.converting.clear();
            }
        }
        Ok((object, status))
    }

    fn is_tenant(&self) -> bool {
        self.resource.namespaced
    }

    /// Fails if the Plugin has changed since `object` was read.
    async fn replace(&self, object: &Value, status: &PluginStatus) -> Result<(), Error> {
        let same_version = json!({
            "op": "replace",
            "path": "/metadata/resourceVersion",
            "value": object["metadata"]["resourceVersion"],
        });
        self.patch(vec![same_version], status).await
    }

    async fn patch(&self, preconditions: Vec<Value>, status: &PluginStatus) -> Result<(), Error> {
        let mut operations = preconditions;
        operations.push(json!({"op": "add", "path": "/status", "value": status}));
        let path = self
            .resource
            .object_path(&self.key, Some(Subresource::Status))?;
        let request = Request::new(Method::PATCH, path)
            .query("fieldManager", "oarlock")
            .body("application/json-patch+json", json!(operations).to_string());
        self.server.send(&request).await?;
        Ok(())
    }
}

/// The API server names a manager after the user agent.
fn is_of_another_program(lease: &Value) -> bool {
    let entries = lease["metadata"]["managedFields"].as_array();
    entries.is_some_and(|entries| entries.iter().all(|entry| entry["manager"] != "oarlock"))
}

/// Retries an operation until it succeeds, and logs a failure only if it differs from the last.
struct Retrier {
    warning: &'static str,
    last_logged: Option<Error>,
}

impl Retrier {
    fn new(warning: &'static str) -> Self {
        Self {
            warning,
            last_logged: None,
        }
    }

    async fn run<T, F>(&mut self, attempt: impl FnMut() -> F) -> T
    where
        F: Future<Output = Result<T, Error>>,
    {
        let backoff = ConstantBuilder::new()
            .with_delay(RETRY_DELAY)
            .with_jitter()
            .without_max_times();
        attempt
            .retry(backoff)
            .notify(|error: &Error, _| self.log(error))
            .await
            .expect("the retries have no limit")
    }

    fn log(&mut self, error: &Error) {
        if error.is_routine() || self.last_logged.as_ref() == Some(error) {
            return;
        }
        tracing::warn!(%error, "{}", self.warning);
        self.last_logged = Some(error.clone());
    }
}
