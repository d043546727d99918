//! Performs a plugin's calls, each after asking `policy`. One module per WIT interface.

mod etcd;
mod http;
mod kube;
mod meters;
mod net;
mod pki;
mod render;
mod secrets;
mod telemetry;

pub use meters::Meters;
pub use net::Redirect;
pub use pki::material::certificates;
pub use render::{RenderFailure, Renderers};

use crate::api::LogLevel;
use crate::cluster::{Cluster, ObjectReference, Views, Writes};
use crate::effect::{self, Call, Effects, Pace, Reply, clip};
use crate::policy::{Policy, Rules, Subject};
use oarlock_contract::{Failure, reason};
use parking_lot::{Mutex, RwLock};
use std::sync::Arc;

/// Per call, so that a flood of denied calls cannot fill the log.
const MOST_LOGGED_DENIALS: u32 = 32;

/// What all plugins share.
pub struct Services {
    pub cluster: Cluster,
    renderers: Arc<dyn Renderers>,
    redirects: Vec<Redirect>,
    etcd: net::Pool<etcd_client::Client>,
    http: net::Pool<http::Client>,
}

impl Services {
    pub fn new(cluster: Cluster, renderers: Arc<dyn Renderers>, redirects: Vec<Redirect>) -> Self {
        Self { cluster, renderers, redirects, etcd: net::Pool::start(), http: net::Pool::start() }
    }
}

/// What one plugin keeps across its revisions.
pub struct Tenant {
    pub name: String,
    /// Read anew for each call, so that a change reaches calls in flight.
    pub grants: RwLock<Arc<Rules>>,
    pub log_level: RwLock<Option<LogLevel>>,
    pub meters: Meters,
    pub writes: Writes,
    pub pace: Arc<Pace>,
    pub metrics: telemetry::Metrics,
}

impl Tenant {
    pub fn new(name: String) -> Self {
        Self {
            meters: Meters::new(&name),
            log_level: RwLock::default(),
            name,
            grants: RwLock::default(),
            writes: Writes::default(),
            pace: Arc::default(),
            metrics: Default::default(),
        }
    }

    pub fn policy(&self, needs: &Arc<Rules>, subject: Option<Arc<Subject>>) -> Policy {
        Policy { needs: needs.clone(), grants: self.grants.read().clone(), subject }
    }
}

/// The capabilities of one instance.
pub struct Session {
    pub services: Arc<Services>,
    pub tenant: Arc<Tenant>,
    pub needs: Arc<Rules>,
    pub views: Arc<Views>,
    /// Unset in `map`, which may only read the cache.
    pub reconciled: Option<Reconciled>,
    pub handles: secrets::Handles,
    pub signals: Arc<Mutex<Signals>>,
}

/// What a session leaves behind for those who judge its outcome.
#[derive(Default)]
pub struct Signals {
    pub met_outage: bool,
    /// It has written to an object.
    pub has_written: bool,
    /// A host call has begun and not ended: if time ran out, it may have been the server's fault.
    pub is_waiting: bool,
    pub denial: Option<String>,
    pub denials: u32,
}

pub struct Reconciled {
    pub subject: Arc<Subject>,
    pub reference: ObjectReference,
}

#[async_trait::async_trait]
impl Effects for Session {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure> {
        self.tenant.meters.calls.with_label_values(&[call.interface()]).inc();
        self.signals.lock().is_waiting = true;
        let writes_object = matches!(call, Call::Kube { .. }) && call.is_write();
        let result = self.dispatch(call).await;
        let mut signals = self.signals.lock();
        signals.is_waiting = false;
        signals.has_written |= writes_object && result.is_ok();
        match &result {
            Err(failure) if failure.is(reason::UNAVAILABLE) => signals.met_outage = true,
            Err(failure) if failure.is(reason::DENIED) => {
                self.tenant.meters.denials.inc();
                let error = clip(&failure.message, 2048);
                (signals.denial, signals.denials) = (Some(effect::plain(error)), signals.denials + 1);
                if signals.denials <= MOST_LOGGED_DENIALS {
                    tracing::warn!(error, "call denied");
                }
            }
            _ => {}
        }
        result
    }
}

impl Session {
    async fn dispatch(&mut self, call: Call) -> Result<Reply, Failure> {
        let policy = self.tenant.policy(&self.needs, self.reconciled.as_ref().map(|object| object.subject.clone()));
        let suits_map =
            matches!(call, Call::Kube { .. } | Call::Log { .. } | Call::Metric(_) | Call::Now | Call::Random(_));
        if self.reconciled.is_none() && (call.is_write() || !suits_map) {
            return Err(only_the_cache());
        }
        match call {
            Call::Kube { collection, request } => kube::perform(self, &policy, &collection, request).await,
            Call::Event(event) => kube::record_event(self, &policy, &event).await,
            Call::Secrets(call) => secrets::perform(self, &policy, call).await,
            Call::Pki(call) => pki::perform(&mut self.handles, &policy, call).await,
            Call::Etcd { connection, request } => etcd::perform(self, &policy, &connection, &request).await,
            Call::Http { request, body } => http::perform(self, &policy, &request, body).await,
            Call::Render { renderer, input, options } => {
                render::perform(self, &policy, &renderer, &input, &options).await
            }
            Call::Log { level, message } => {
                level.log(&message);
                Ok(Reply::Nothing)
            }
            Call::Metric(sample) => {
                self.tenant.metrics.record(sample);
                Ok(Reply::Nothing)
            }
            Call::Now => Ok(effect::now()),
            Call::Random(length) => effect::random(length),
        }
    }
}

fn only_the_cache() -> Failure {
    Failure::denied("`map` may only read what the plugin's watches hold in the cache")
}
