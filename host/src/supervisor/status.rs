//! A Plugin's status in the API server, which also records the installation that runs it.

use super::{Supervisor, resources};
use crate::cluster::Error;
use crate::cluster::{Cluster, LeaseObserver, Request};
use http::Method;
use oarlock_api::PluginStatus;
use oarlock_contract::kube::Subresource;
use oarlock_contract::reconcile::Key;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;

/// At most one write in this time.
const PERIOD: Duration = Duration::from_secs(1);

pub struct StatusStore {
    pub supervisor: Arc<Supervisor>,
    pub name: String,
    pub uid: String,
}

impl StatusStore {
    /// Waits until no other installation runs the Plugin: until that one lets go, or its Lease is free.
    pub async fn claim(&self) -> PluginStatus {
        let (mut tries, mut rival) = (Tries::new("cannot claim the Plugin"), None);
        loop {
            if let Some(status) = tries.settle(self.try_claim(&mut rival).await).await {
                return status;
            }
        }
    }

    async fn try_claim(
        &self,
        rival: &mut Option<(String, LeaseObserver)>,
    ) -> Result<Option<PluginStatus>, Error> {
        let (object, status) = self.read().await?;
        if !self
            .supervisor
            .selector
            .matches(|key| object["metadata"]["labels"][key].as_str())
        {
            return Ok(None);
        }
        if status.holder == self.installation() {
            return Ok(Some(status));
        }
        if let Some(holder) = &status.holder {
            let (namespace, name) = holder.split_once('/').unwrap_or_default();
            let known = rival
                .take()
                .filter(|(known, _)| known == holder)
                .unwrap_or_else(|| {
                    tracing::info!(holder, "waiting for another installation to let go");
                    (
                        holder.clone(),
                        LeaseObserver::new(
                            self.cluster().server.clone(),
                            Key::new(Some(namespace), name),
                        ),
                    )
                });
            let (_, is_free) = rival.insert(known).1.look().await?;
            if !is_free {
                return Ok(None);
            }
        }
        let status = PluginStatus {
            holder: self.installation(),
            ..status
        };
        self.replace(&object, &status).await.map(|()| Some(status))
    }

    /// Lets go of the Plugin, if this installation holds it.
    pub async fn release(&self) {
        let mut tries = Tries::new("cannot let go of the Plugin");
        while tries
            .settle(self.try_release().await.map(Some))
            .await
            .is_none()
        {}
    }

    async fn try_release(&self) -> Result<(), Error> {
        let (object, mut status) = self.read().await?;
        if status
            .holder
            .take()
            .is_none_or(|holder| Some(holder) != self.installation())
        {
            return Ok(());
        }
        status.running = None;
        for condition in ["Ready", "Serving", "Settled"] {
            status.set_condition(
                condition,
                false,
                "NotSelected",
                "no installation has claimed this Plugin: check its labels",
            );
        }
        self.replace(&object, &status).await
    }

    /// Writes each new status, though not more often than once a period.
    pub async fn follow(&self, mut reports: watch::Receiver<PluginStatus>) {
        let mut tries = Tries::new("cannot write the Plugin's status");
        while reports.changed().await.is_ok() {
            let status = reports.borrow_and_update().clone();
            let mut patch = vec![json!({"op": "test", "path": "/metadata/uid", "value": self.uid})];
            patch.extend(
                status
                    .holder
                    .iter()
                    .map(|holder| json!({"op": "test", "path": "/status/holder", "value": holder})),
            );
            match tries
                .settle(self.patch(patch, &status).await.map(Some))
                .await
            {
                Some(()) => tokio::time::sleep(PERIOD).await,
                None => reports.mark_changed(),
            }
        }
    }

    fn installation(&self) -> Option<String> {
        self.supervisor.lease.as_ref().map(Key::to_string)
    }

    async fn read(&self) -> Result<(Value, PluginStatus), Error> {
        let object = self
            .cluster()
            .server
            .get(&resources::plugins(), &Key::new(None, &self.name))
            .await?;
        if object["metadata"]["uid"] != self.uid {
            return Err(Error::not_found("the Plugin was replaced"));
        }
        let status = PluginStatus::read(&object["status"]);
        Ok((object, status))
    }

    /// Fails if the Plugin has changed since `object` was read.
    async fn replace(&self, object: &Value, status: &PluginStatus) -> Result<(), Error> {
        let pin = json!({"op": "replace", "path": "/metadata/resourceVersion", "value": object["metadata"]["resourceVersion"]});
        self.patch(vec![pin], status).await
    }

    async fn patch(&self, mut operations: Vec<Value>, status: &PluginStatus) -> Result<(), Error> {
        operations.push(json!({"op": "add", "path": "/status", "value": status}));
        let path = resources::plugins()
            .object_path(&Key::new(None, &self.name), Some(Subresource::Status))?;
        let request = Request::new(Method::PATCH, path)
            .body("application/json-patch+json", json!(operations).to_string());
        self.cluster()
            .server
            .send(&request.query("fieldManager", "oarlock"))
            .await
            .map(drop)
    }

    fn cluster(&self) -> &Cluster {
        &self.supervisor.environment.cluster
    }
}

/// Paces the tries at one thing, and logs each failure when it first shows, unless it is a lost race.
struct Tries {
    complaint: &'static str,
    reported: Option<Error>,
}

impl Tries {
    fn new(complaint: &'static str) -> Self {
        Self {
            complaint,
            reported: None,
        }
    }

    /// Gives the result if there is one, and else waits until the next try is due.
    async fn settle<T>(&mut self, outcome: Result<Option<T>, Error>) -> Option<T> {
        match outcome {
            Ok(Some(result)) => return Some(result),
            Err(error)
                if matches!(error, Error::Conflict(_)) || matches!(error, Error::NotFound(_)) => {}
            Err(error) if self.reported.replace(error.clone()).as_ref() != Some(&error) => {
                tracing::warn!(%error, "{}", self.complaint)
            }
            _ => {}
        }
        tokio::time::sleep(PERIOD).await;
        None
    }
}
