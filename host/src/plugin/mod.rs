//! What one plugin keeps across its revisions.

mod applies;
mod failure_events;
mod in_flight;
mod meters;
mod metrics;
mod mishaps;
mod namespaces;
mod queue_key;
mod queue_meters;
mod rivals;
mod state_meters;
mod timers;

pub use applies::Apply;
pub use in_flight::{Reconcile, Summary};
pub use meters::{Factory, Meters};
pub use metrics::{MetricKind, ObjectGauges, Owner, Sample, Scope};
pub use mishaps::Mishap;
pub use queue_key::{QueueId, QueueKey};
pub use queue_meters::{QueueMeters, ReconcileResult};
pub use rivals::Rivalry;
pub use timers::LONGEST_PERIOD;

use crate::cluster::Client;
use crate::rate_limiter::RateLimiter;
use applies::Applies;
use failure_events::FailureEvents;
use in_flight::Reconciles;
use metrics::Metrics;
use mishaps::Mishaps;
use namespaces::Namespaces;
use oarlock_api::{LogLevel, PluginId, TrialStatus};
use oarlock_contract::selector::Selector;
use oarlock_policy::{Ceiling, Policy, Rules, Subject};
use oarlock_sandbox::{Core, SchedulingGroup};
use parking_lot::{Mutex, RwLock};
use prometheus::proto::MetricFamily;
use rivals::Rivalries;
use std::sync::Arc;
use timers::Timers;
use tokio::sync::{Notify, Semaphore, watch};

/// The pool of threads for such work is shared, and has 512.
const MOST_NAME_LOOKUPS: usize = 2;

/// What the Plugin asks to be recorded, and how that goes.
#[derive(Default)]
pub struct RecordingState {
    pub is_on: bool,
    pub keeps_secrets: bool,
    /// Why the latest recording was not kept.
    pub refusal: Option<String>,
}

pub struct PluginState {
    /// The text of its [`PluginId`].
    pub name: String,
    /// Set for a TenantPlugin, unless that comes from a file.
    pub ceiling: Option<Arc<Ceiling>>,
    /// Set with it: the one that all of the tenant's plugins have.
    pub shared_core: Option<Core>,
    /// That of its Plugin, unless that comes from a file.
    pub uid: RwLock<Option<String>>,
    /// The trial as the API server has it in that Plugin's status.
    pub stored_trial: watch::Sender<Option<TrialStatus>>,
    pub client: Client,
    /// Read anew for each host call, so that a change reaches invocations in flight.
    pub grants: RwLock<Arc<Rules>>,
    namespaces: RwLock<Arc<Namespaces>>,
    /// Notified when a namespace has entered or left its selection.
    pub selection_changed: Arc<Notify>,
    log_level: RwLock<Option<LogLevel>>,
    pub recording: RwLock<RecordingState>,
    pub in_flight: Reconciles,
    pub applies: Applies,
    pub rivalries: Rivalries,
    pub timers: Timers,
    pub write_limiter: RateLimiter,
    failure_events: FailureEvents,
    pub mishaps: Mishaps,
    /// These two bound work that cannot be stopped, and so may outlast its invocation.
    pub name_lookups: Arc<Semaphore>,
    pub key_generation: Arc<Semaphore>,
    by_type: Mutex<http::Extensions>,
    /// What the host measures about the plugin.
    pub meters: Arc<Meters>,
    /// What the plugin reports about itself.
    pub metrics: Arc<Metrics>,
}

impl PluginState {
    /// It has no grants yet.
    pub fn new(name: &str, client: Client) -> Self {
        Self {
            name: name.to_owned(),
            ceiling: None,
            shared_core: None,
            uid: RwLock::default(),
            stored_trial: watch::Sender::default(),
            client,
            grants: RwLock::default(),
            namespaces: RwLock::default(),
            selection_changed: Arc::default(),
            name_lookups: Semaphore::new(MOST_NAME_LOOKUPS).into(),
            key_generation: Semaphore::new(1).into(),
            log_level: RwLock::default(),
            recording: RwLock::default(),
            in_flight: Reconciles::default(),
            applies: Applies::default(),
            rivalries: Rivalries::default(),
            timers: Timers::default(),
            write_limiter: RateLimiter::default(),
            failure_events: FailureEvents::default(),
            by_type: Mutex::default(),
            mishaps: Mishaps::default(),
            meters: Arc::new(Meters::new(name)),
            metrics: Arc::default(),
        }
    }

    pub fn id(&self) -> PluginId<'_> {
        PluginId::parse(&self.name)
    }

    /// A new one, for controllers and timers.
    pub fn scheduling_group(&self) -> SchedulingGroup {
        SchedulingGroup::default().sharing(self.shared_core.clone())
    }

    pub fn set_log_level(&self, level: Option<LogLevel>) {
        level.into_iter().for_each(crate::log::expect_level);
        *self.log_level.write() = level;
    }

    /// The log level of its invocations, as a span takes it.
    pub fn log_level_name(&self) -> Option<&'static str> {
        let level = *self.log_level.read();
        level.map(|level| tracing::Level::from(level).as_str())
    }

    /// Tells whether any of this is new. `finds_missing` has it notice listed namespaces that do not
    /// exist.
    pub fn set_grants(
        &self,
        rules: &Rules,
        listed: &[String],
        selector: Option<Selector>,
        finds_missing: bool,
    ) -> bool {
        let mut namespaces = self.namespaces.write();
        let keeps_namespaces = namespaces.are(listed, selector.as_ref());
        if keeps_namespaces && self.grants.read().spec == rules.spec {
            return false;
        }
        if !keeps_namespaces {
            let changed = self.selection_changed.clone();
            let new = Namespaces::follow(
                &self.client,
                listed.to_vec(),
                selector,
                finds_missing,
                changed,
            );
            *namespaces = Arc::new(new);
        }
        *self.grants.write() = Arc::new(rules.serving(namespaces.served()));
        true
    }

    /// What the host measures about the plugin, and what that reports.
    pub fn collect_metrics(&self) -> Vec<MetricFamily> {
        let mut families = self.meters.collect();
        for (queue, meters) in self.meters.queues() {
            meters.set_ages(&self.in_flight.ages(&queue));
            families.extend(meters.collect());
        }
        families.extend(self.metrics.collect(&self.name));
        families
    }

    /// State that a capability keeps for this plugin. There is one of each type, made on first use,
    /// and its clones must share it.
    pub fn shared<T: Clone + Default + Send + Sync + 'static>(&self) -> T {
        self.by_type.lock().get_or_insert_default::<T>().clone()
    }

    pub fn namespaces(&self) -> Arc<Namespaces> {
        self.namespaces.read().clone()
    }

    /// Confines the grants to the namespaces that are selected now.
    pub fn apply_selection(&self) {
        let namespaces = self.namespaces.write();
        let before = self.grants.read().clone();
        let now = before.serving(namespaces.served());
        if now != *before {
            *self.grants.write() = Arc::new(now);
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
