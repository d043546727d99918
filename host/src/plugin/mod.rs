//! What one plugin keeps across its revisions.

mod meters;
mod metrics;
mod rate_limiter;

pub use meters::{Meters, ReconcileResult};
pub use metrics::{MetricKind, Sample};

use crate::cluster::Client;
use metrics::Metrics;
use oarlock_api::LogLevel;
use oarlock_policy::{Policy, Rules, Subject};
use parking_lot::RwLock;
use rate_limiter::RateLimiter;
use std::sync::Arc;

pub struct PluginState {
    pub name: String,
    pub client: Client,
    /// Read anew for each host call, so that a change reaches invocations in flight.
    pub grants: RwLock<Arc<Rules>>,
    pub log_level: RwLock<Option<LogLevel>>,
    pub write_limiter: RateLimiter,
    /// What the host measures about the plugin.
    pub meters: Arc<Meters>,
    /// What the plugin reports about itself.
    pub metrics: Metrics,
}

impl PluginState {
    /// It has no grants yet.
    pub fn new(name: &str, client: Client) -> Self {
        Self {
            name: name.to_owned(),
            client,
            grants: RwLock::default(),
            log_level: RwLock::default(),
            write_limiter: RateLimiter::default(),
            meters: Arc::new(Meters::new(name)),
            metrics: Metrics::default(),
        }
    }

    /// A revision's needs with the grants as they are now.
    pub fn policy(&self, needs: &Arc<Rules>, subject: Option<Arc<Subject>>) -> Policy {
        Policy {
            needs: needs.clone(),
            grants: self.grants.read().clone(),
            subject,
        }
    }
}
