//! Kubernetes Events. Repeats become a series.
//!
//! kube's `Recorder` is not used because it merges Events that differ only in their text, and keeps
//! the first text.

use super::error::Error;
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use http::Method;
use jiff::Timestamp;
use oarlock_contract::kube::Event;
use oarlock_contract::reconcile::Key;
use oarlock_text::clip;
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A repeat within this time is counted, and stored when the time is up.
const QUIET: Duration = Duration::from_secs(10);
const MOST_SERIES: usize = 4096;

/// The object that an Event is about.
#[derive(Clone, Hash, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectReference {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// Without it, `kubectl describe` does not show the Event.
    pub uid: Option<String>,
}

struct Series {
    key: Key,
    count: u32,
    seen_at: Timestamp,
    sent_at: Instant,
    /// Some repeats are not stored yet, and a write of them is planned.
    is_unsent: bool,
}

enum Occurrence {
    First,
    /// A repeat whose count will be stored later.
    Counted,
    /// A repeat whose count is to be stored now.
    Due,
}

#[derive(Clone)]
pub struct Recorder {
    runtime: tokio::runtime::Handle,
    server: Server,
    resource: Resource,
    instance: String,
    hasher: RandomState,
    series: Arc<Mutex<HashMap<u64, Series>>>,
}

impl Recorder {
    pub fn new(server: Server) -> Self {
        let resource = Resource::namespaced("events.k8s.io/v1", "events", "Event");
        let runtime = tokio::runtime::Handle::current();
        let instance = super::host_name::host_name();
        Self {
            runtime,
            server,
            resource,
            instance,
            hasher: RandomState::new(),
            series: Arc::default(),
        }
    }

    pub async fn record(
        &self,
        plugin: &str,
        regarding: &ObjectReference,
        event: &Event,
    ) -> Result<(), Error> {
        let note = clip(&event.message, 1024);
        let id = self
            .hasher
            .hash_one((plugin, regarding, event.warning, &event.reason, note));
        let now = Timestamp::now();
        let namespace = Some(regarding.namespace.as_deref().unwrap_or("default"));

        match self.count_repeat(id, now) {
            Occurrence::First => {}
            Occurrence::Counted => return Ok(()),
            Occurrence::Due => match self.store_count(id).await {
                // The Event has expired, so a new one is made.
                Err(Error::NotFound(_)) => {}
                result => return result,
            },
        }

        let key = Key::new(
            namespace,
            &format!("{plugin}.{:x}{:04x}", now.as_nanosecond(), id & 0xffff),
        );
        let body = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {"name": key.name},
            "eventTime": format!("{now:.6}"),
            "type": if event.warning { "Warning" } else { "Normal" },
            "action": "Reconcile",
            "reason": clip(&event.reason, 128),
            "note": note,
            "regarding": regarding,
            "reportingController": format!("{}/{plugin}", oarlock_api::GROUP),
            "reportingInstance": clip(&self.instance, 128),
        });
        let request = Request::new(Method::POST, self.resource.parent_path(&key)?);
        self.server
            .send(&request.body("application/json", body.to_string()))
            .await?;
        let mut series = self.series.lock();
        if series.len() >= MOST_SERIES {
            series.retain(|_, series| series.is_unsent);
        }
        series.insert(
            id,
            Series {
                key,
                count: 1,
                seen_at: now,
                sent_at: Instant::now(),
                is_unsent: false,
            },
        );
        Ok(())
    }

    fn count_repeat(&self, id: u64, now: Timestamp) -> Occurrence {
        let mut all = self.series.lock();
        let Some(series) = all.get_mut(&id) else {
            return Occurrence::First;
        };
        series.count = series.count.saturating_add(1);
        series.seen_at = now;
        if series.is_unsent {
            return Occurrence::Counted;
        }
        series.is_unsent = true;
        let quiet_left = QUIET.saturating_sub(series.sent_at.elapsed());
        if quiet_left.is_zero() {
            return Occurrence::Due;
        }
        self.runtime
            .spawn(self.clone().store_count_after(quiet_left, id));
        Occurrence::Counted
    }

    async fn store_count_after(self, pause: Duration, id: u64) {
        tokio::time::sleep(pause).await;
        if let Err(error) = self.store_count(id).await {
            tracing::debug!(%error, "cannot store the count of an Event");
        }
    }

    /// Ends the series if its Event has expired.
    async fn store_count(&self, id: u64) -> Result<(), Error> {
        let (key, patch) = {
            let mut all = self.series.lock();
            let Some(series) = all.get_mut(&id) else {
                return Ok(());
            };
            series.sent_at = Instant::now();
            series.is_unsent = false;
            let time = format!("{:.6}", series.seen_at);
            (
                series.key.clone(),
                json!({"series": {"count": series.count, "lastObservedTime": time}}).to_string(),
            )
        };
        let request = Request::new(Method::PATCH, self.resource.object_path(&key, None)?);
        let result = self
            .server
            .send(&request.body("application/merge-patch+json", patch))
            .await;
        if matches!(result, Err(Error::NotFound(_))) {
            self.series.lock().remove(&id);
        }
        result.map(drop)
    }
}
