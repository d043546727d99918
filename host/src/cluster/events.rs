//! Kubernetes Events. Repeats become a series.
//!
//! kube's `Recorder` is not used because it merges Events that differ only in their text, and keeps the first text.

use super::{Request, Resource, Server};
use crate::effect::clip;
use http::Method;
use jiff::Timestamp;
use oarlock_contract::kube::{Event, ObjectReference};
use oarlock_contract::reconcile::Key;
use oarlock_contract::{Failure, reason};
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

/// A repeat within this time is counted, and stored with the next one.
const QUIET: Duration = Duration::from_secs(10);
const MOST_SERIES: usize = 4096;

struct Series {
    name: String,
    count: u32,
    sent_at: Instant,
}

pub struct Recorder {
    server: Server,
    resource: Resource,
    instance: String,
    hasher: RandomState,
    series: Mutex<HashMap<u64, Series>>,
}

impl Recorder {
    pub fn new(server: Server) -> Self {
        let resource = Resource::namespaced("events.k8s.io/v1", "events", "Event");
        Self { server, resource, instance: super::host_name(), hasher: RandomState::new(), series: Mutex::default() }
    }

    pub async fn record(&self, plugin: &str, regarding: &ObjectReference, event: &Event) -> Result<(), Failure> {
        let note = clip(&event.message, 1024);
        let id = self.hasher.hash_one((plugin, regarding, event.warning, &event.reason, note));
        let now = Timestamp::now();
        let time = format!("{now:.6}");
        let namespace = Some(regarding.namespace.as_deref().unwrap_or("default"));

        let repeat = match self.series.lock().get_mut(&id) {
            Some(series) => {
                series.count = series.count.saturating_add(1);
                if series.sent_at.elapsed() < QUIET {
                    return Ok(());
                }
                series.sent_at = Instant::now();
                Some((Key::new(namespace, &series.name), series.count))
            }
            None => None,
        };
        if let Some((key, count)) = repeat {
            let patch = json!({"series": {"count": count, "lastObservedTime": time}}).to_string();
            let request = Request::new(Method::PATCH, self.resource.object_path(&key, None)?);
            match self.server.send(&request.body("application/merge-patch+json", patch)).await {
                Err(expired) if expired.is(reason::NOT_FOUND) => {}
                result => return result.map(drop),
            }
        }

        let key = Key::new(namespace, &format!("{plugin}.{:x}{:04x}", now.as_nanosecond(), id & 0xffff));
        let body = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {"name": key.name},
            "eventTime": time,
            "type": if event.warning { "Warning" } else { "Normal" },
            "action": "Reconcile",
            "reason": clip(&event.reason, 128),
            "note": note,
            "regarding": regarding,
            "reportingController": format!("{}/{plugin}", crate::api::GROUP),
            "reportingInstance": clip(&self.instance, 128),
        });
        let request = Request::new(Method::POST, self.resource.parent_path(&key)?);
        self.server.send(&request.body("application/json", body.to_string())).await?;
        let mut series = self.series.lock();
        if series.len() >= MOST_SERIES {
            series.clear();
        }
        series.insert(id, Series { name: key.name, count: 1, sent_at: Instant::now() });
        Ok(())
    }
}
