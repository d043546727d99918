//! Kubernetes Events. Repeats become a series.
//!
//! kube's `Recorder` is not used because it merges Events that differ only in their text, and keeps
//! the first text.

use super::caller::Caller;
use super::error::Error;
use super::identity::Identity;
use super::request::Request;
use super::resource::Resource;
use super::server::Server;
use crate::rate_limiter::RateLimiter;
use http::Method;
use jiff::Timestamp;
use oarlock_api::{API_VERSION, GROUP, PluginId};
use oarlock_contract::kube::{Event, group_of};
use oarlock_contract::reconcile::Key;
use oarlock_text::clip;
use parking_lot::Mutex;
use serde_json::json;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::num::NonZeroU32;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

/// The API server refuses an Event with a longer message.
pub const LONGEST_NOTE: usize = 1024;
/// A repeat within this time is counted, and stored when the time is up.
const QUIET: Duration = Duration::from_secs(10);
/// A series that has not been stored for this long ends, since its Event may have expired.
const LONGEST_SILENCE: Duration = Duration::from_secs(30 * 60);
/// For the counts that are stored later. Thousands of series then take minutes, which is well
/// within the hour for which the server keeps an Event.
const COUNTS_PER_SECOND: NonZeroU32 = NonZeroU32::new(20).unwrap();
/// Of about 200 bytes each. Beyond this, the half that has not been seen for longest is forgotten.
const MOST_SERIES: usize = 1 << 17;

/// The object that an Event is about.
#[derive(Clone, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ObjectReference {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// Without it, `kubectl describe` does not show the Event.
    pub uid: Option<String>,
}

impl ObjectReference {
    pub fn to_plugin(plugin: PluginId, uid: Option<String>) -> Self {
        Self {
            api_version: API_VERSION.into(),
            kind: plugin.kind().into(),
            namespace: plugin.namespace.map(str::to_owned),
            name: plugin.name.to_owned(),
            uid,
        }
    }

    /// Where its Events are stored.
    pub fn event_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    /// Whatever the version and the UID.
    pub fn is_same_object(&self, other: &Self) -> bool {
        group_of(&self.api_version) == group_of(&other.api_version)
            && self.kind == other.kind
            && self.namespace == other.namespace
            && self.name == other.name
    }
}

struct Series {
    key: Key,
    caller: Arc<Caller>,
    count: u32,
    seen_at: Timestamp,
    sent_at: Instant,
    /// Some repeats are not stored yet, and a write of them is planned.
    is_unsent: bool,
}

impl Series {
    fn is_over(&self) -> bool {
        !self.is_unsent && self.sent_at.elapsed() > LONGEST_SILENCE
    }
}

enum Occurrence {
    First,
    /// A repeat whose count will be stored later.
    Counted,
    /// A repeat whose count is to be stored now.
    Due,
}

/// The Events of one plugin, or those of the host itself.
#[derive(Clone)]
pub struct Recorder {
    shared: Arc<Shared>,
    caller: Arc<Caller>,
}

struct Shared {
    runtime: tokio::runtime::Handle,
    server: Server,
    resource: Resource,
    instance: String,
    hasher: RandomState,
    series: Mutex<HashMap<u64, Series>>,
    count_limiter: Arc<RateLimiter>,
}

impl Recorder {
    pub fn new(server: Server) -> Self {
        Self::on(tokio::runtime::Handle::current(), server)
    }

    /// One with series and a pace of its own.
    pub(super) fn another(&self, identity: &Arc<Identity>) -> Self {
        let server = self.shared.server.acting_as(identity);
        Self::on(self.shared.runtime.clone(), server)
    }

    /// One with the same series.
    pub(super) fn for_caller(&self, caller: &Arc<Caller>) -> Self {
        Self {
            shared: self.shared.clone(),
            caller: caller.clone(),
        }
    }

    fn on(runtime: tokio::runtime::Handle, server: Server) -> Self {
        let caller = server.caller.clone();
        let shared = Arc::new(Shared {
            runtime,
            server,
            resource: Resource::namespaced("events.k8s.io/v1", "events", "Event"),
            instance: super::host_name::host_name(),
            hasher: RandomState::new(),
            series: Mutex::default(),
            count_limiter: Arc::default(),
        });
        Self { shared, caller }
    }

    pub async fn record(
        &self,
        plugin: &str,
        regarding: &ObjectReference,
        event: &Event,
    ) -> Result<(), Error> {
        self.shared
            .record(&self.caller, plugin, regarding, event)
            .await
    }

    /// If the Event is a repeat, has its count stored later. Tells whether it is.
    pub(super) fn repeat(&self, plugin: &str, regarding: &ObjectReference, event: &Event) -> bool {
        let id = self.shared.id_of(&self.caller, plugin, regarding, event);
        match self.shared.count_repeat(id, Timestamp::now()) {
            Occurrence::First => return false,
            Occurrence::Counted => {}
            Occurrence::Due => self.shared.store_count_after(Duration::ZERO, id),
        }
        true
    }
}

/// The part after the slash has at most 63 characters, so a tenant's namespace has no room there.
fn reporting_controller(plugin: PluginId) -> String {
    let prefix = if plugin.is_tenant() { "tenants." } else { "" };
    format!("{prefix}{GROUP}/{}", plugin.name)
}

fn note_of(event: &Event) -> &str {
    clip(&event.message, LONGEST_NOTE)
}

impl Shared {
    fn id_of(
        &self,
        caller: &Caller,
        plugin: &str,
        regarding: &ObjectReference,
        event: &Event,
    ) -> u64 {
        let identity = (
            plugin,
            &caller.part,
            regarding,
            event.warning,
            &event.reason,
            &event.action,
            note_of(event),
        );
        self.hasher.hash_one(identity)
    }

    async fn record(
        self: &Arc<Self>,
        caller: &Arc<Caller>,
        plugin: &str,
        regarding: &ObjectReference,
        event: &Event,
    ) -> Result<(), Error> {
        let id = self.id_of(caller, plugin, regarding, event);
        let now = Timestamp::now();
        let namespace = Some(regarding.event_namespace());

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
        let action = event.action.as_deref().or(caller.part.as_deref());
        let body = json!({
            "apiVersion": self.resource.api_version,
            "kind": self.resource.kind,
            "metadata": {"name": key.name},
            "eventTime": format!("{now:.6}"),
            "type": if event.warning { "Warning" } else { "Normal" },
            "action": action.unwrap_or("Reconcile"),
            "reason": clip(&event.reason, 128),
            "note": note_of(event),
            "regarding": regarding,
            "reportingController": reporting_controller(PluginId::parse(plugin)),
            "reportingInstance": clip(&self.instance, 128),
        });
        let request = Request::new(Method::POST, self.resource.parent_path(&key)?);
        self.server
            .for_caller(caller)
            .send(&request.body("application/json", body.to_string()))
            .await?;
        let mut series = self.series.lock();
        if series.len() == series.capacity() {
            series.retain(|_, series| !series.is_over());
        }
        if series.len() >= MOST_SERIES {
            forget_older_half(&mut series);
        }
        series.insert(
            id,
            Series {
                key,
                caller: caller.clone(),
                count: 1,
                seen_at: now,
                sent_at: Instant::now(),
                is_unsent: false,
            },
        );
        Ok(())
    }

    fn count_repeat(self: &Arc<Self>, id: u64, now: Timestamp) -> Occurrence {
        let mut all = self.series.lock();
        let Some(series) = all.get_mut(&id).filter(|series| !series.is_over()) else {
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
        self.store_count_after(quiet_left, id);
        Occurrence::Counted
    }

    /// Nothing is stored for a plugin that has gone meanwhile.
    fn store_count_after(self: &Arc<Self>, pause: Duration, id: u64) {
        let recorder = Arc::downgrade(self);
        let limiter = self.count_limiter.clone();
        self.runtime.spawn(async move {
            tokio::time::sleep(pause).await;
            limiter.wait(COUNTS_PER_SECOND).await;
            // Boxed, so that a count that waits is small.
            if let Some(recorder) = Weak::upgrade(&recorder)
                && let Err(error) = Box::pin(recorder.store_count(id)).await
            {
                tracing::debug!(%error, "cannot store the count of an Event");
            }
        });
    }

    /// Ends the series if its Event has expired.
    async fn store_count(&self, id: u64) -> Result<(), Error> {
        let (key, server, patch) = {
            let mut all = self.series.lock();
            let Some(series) = all.get_mut(&id) else {
                return Ok(());
            };
            series.sent_at = Instant::now();
            series.is_unsent = false;
            let time = format!("{:.6}", series.seen_at);
            (
                series.key.clone(),
                self.server.for_caller(&series.caller),
                json!({"series": {"count": series.count, "lastObservedTime": time}}).to_string(),
            )
        };
        let request = Request::new(Method::PATCH, self.resource.object_path(&key, None)?);
        let result = server
            .send(&request.body("application/merge-patch+json", patch))
            .await;
        if matches!(result, Err(Error::NotFound(_))) {
            self.series.lock().remove(&id);
        }
        result.map(drop)
    }
}

fn forget_older_half(all: &mut HashMap<u64, Series>) {
    let mut times = Vec::from_iter(all.values().map(|series| series.seen_at));
    let (_, median, _) = times.select_nth_unstable(all.len() / 2);
    all.retain(|_, series| series.seen_at > *median);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::{LeaseGuard, Reply, Transport, reply_of};
    use bytes::Bytes;
    use http_body_util::Full;

    /// Takes every request, and keeps its method.
    struct Listener(Arc<Mutex<Vec<Method>>>);

    #[async_trait::async_trait]
    impl Transport for Listener {
        async fn send(
            &self,
            request: http::Request<Bytes>,
            _: &LeaseGuard,
        ) -> Result<Reply, tower::BoxError> {
            self.0.lock().push(request.method().clone());
            Ok(reply_of(http::Response::new(Full::<Bytes>::from("{}"))))
        }
    }

    #[tokio::test]
    async fn a_repeat_after_a_long_silence_is_a_new_event() {
        let methods = Arc::<Mutex<Vec<Method>>>::default();
        let recorder = Recorder::new(Server::over(Listener(methods.clone())));
        let regarding = ObjectReference::to_plugin(PluginId::parse("a"), None);
        let event = serde_json::from_value(json!({"reason": "Tired", "message": "of it"})).unwrap();
        let pass = |time| {
            for series in recorder.shared.series.lock().values_mut() {
                series.sent_at -= time;
            }
        };

        recorder.record("a", &regarding, &event).await.unwrap();
        pass(QUIET);
        recorder.record("a", &regarding, &event).await.unwrap();
        pass(LONGEST_SILENCE + QUIET);
        assert!(!recorder.repeat("a", &regarding, &event));
        recorder.record("a", &regarding, &event).await.unwrap();
        assert_eq!(*methods.lock(), [Method::POST, Method::PATCH, Method::POST]);
    }
}
