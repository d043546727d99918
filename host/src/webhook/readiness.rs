//! When this replica should get requests, and what it tells the others.
//!
//! A new replica must be no worse than those that it replaces, so it waits while another serves what
//! it cannot. But what no replica serves keeps none unready: one bad Plugin would take all others
//! down, and a cache of a converted kind fills only once some replica gets requests.

use super::Webhooks;
use super::roster::{Report, Service};
use oarlock_api::PluginId;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use tokio::sync::watch;
use tokio::time::Instant;

/// How often the roster is looked at while nothing happens, and at most.
const LOOK_PERIOD: Duration = Duration::from_secs(1);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
/// A tenant can keep its hooks loading for ever, and must not keep a replica from all others.
const PATIENCE_WITH_TENANTS: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Readiness {
    /// Each Plugin has its endpoint.
    has_plugins: watch::Sender<bool>,
    /// TenantPlugins are to run here, and have no endpoints yet. The Plugins do not wait for that.
    lacks_tenants: AtomicBool,
    /// It stays ready, since it answers as well as it did whatever happens later.
    has_been_ready: AtomicBool,
    waiting_since: OnceLock<Instant>,
    leaving_since: OnceLock<Instant>,
}

impl Webhooks {
    /// Call it once each Plugin of the source has its endpoint.
    pub fn note_plugins_read(&self) {
        if !self.readiness.has_plugins.send_replace(true) {
            self.news.announce();
        }
    }

    pub fn set_lacks_tenants(&self, is_so: bool) {
        self.readiness.lacks_tenants.store(is_so, SeqCst);
    }

    /// Whether a plugin of this name would have an endpoint, if it existed.
    pub(super) fn would_know(&self, plugin: &str) -> bool {
        !PluginId::parse(plugin).is_tenant() || !self.readiness.lacks_tenants.load(SeqCst)
    }

    pub(super) async fn plugins_read(&self) {
        if !*self.readiness.has_plugins.borrow() {
            let mut has_plugins = self.readiness.has_plugins.subscribe();
            let _cannot_be_closed = has_plugins.wait_for(|is_so| *is_so).await.is_ok();
        }
    }

    /// Whether the leader would have waited for this replica before it registered anything new.
    pub(super) fn is_up_to_date(&self) -> bool {
        *self.readiness.has_plugins.borrow() && self.roster.is_current()
    }

    pub fn is_ready(&self) -> bool {
        self.readiness.has_been_ready.load(SeqCst) && !self.is_leaving()
    }

    /// It goes on answering, but asks the API server to turn to others. Tells since when.
    pub fn begin_leaving(&self) -> Instant {
        *self.readiness.leaving_since.get_or_init(Instant::now)
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.readiness.leaving_since.get().is_some()
    }

    /// What keeps this replica from getting requests, if anything.
    fn awaited(&self) -> Option<String> {
        if !*self.readiness.has_plugins.borrow() {
            return Some("the Plugins".into());
        }
        if !self.roster.has_looked() {
            return Some("the other replicas' reports".into());
        }
        let peers = self.roster.ready_peers();
        let rank = |service: &Service| (service.can_answer, service.is_warm);
        let waited = self
            .readiness
            .waiting_since
            .get_or_init(Instant::now)
            .elapsed();
        let awaits_tenants = !peers.is_empty() && waited < PATIENCE_WITH_TENANTS;
        for endpoint in self.endpoints() {
            if endpoint.plugin.id().is_tenant() && !awaits_tenants {
                continue;
            }
            let name = &endpoint.plugin.name;
            let lineup = endpoint.lineup();
            let own = endpoint.service();
            let is_better = |other: &Service| {
                let has_more = other
                    .revisions
                    .iter()
                    .any(|each| !own.revisions.contains(each));
                rank(other) > rank(&own) || (has_more && lineup.any_problem().is_some())
            };
            // With grants that are not valid, the others go on under earlier ones.
            let should_serve = lineup.has_plan || lineup.terms.is_none();
            let mut services = peers.iter().filter_map(|peer| peer.plugins.get(name));
            let is_worse = should_serve && services.any(is_better);
            if lineup.is_loading || is_worse {
                return Some(format!("the webhooks of {name}"));
            }
        }
        if !self.are_in_use() {
            return None;
        }
        (!self.certificates.is_as_good_as(&peers)).then(|| "a trusted certificate".into())
    }

    fn own_report(&self) -> Report {
        let mut endpoints = self.endpoints();
        endpoints.retain(|endpoint| endpoint.lineup().has_plan);
        let services = (endpoints.iter()).map(|each| (each.plugin.name.clone(), each.service()));
        Report {
            host: self.roster.own_name(),
            is_ready: self.readiness.has_been_ready.load(SeqCst),
            authority: self.certificates.authority_in_use(),
            published: self.certificates.published(),
            plugins: services.collect(),
        }
    }
}

/// Becomes ready when it is time, and keeps this replica's report in the roster. Never returns.
pub async fn report(webhooks: &Webhooks) {
    let mut news = webhooks.news.subscribe();
    let has_been_ready = &webhooks.readiness.has_been_ready;
    let mut logged = None;
    loop {
        if !has_been_ready.load(SeqCst) {
            let awaited = webhooks.awaited();
            has_been_ready.store(awaited.is_none(), SeqCst);
            if awaited != logged {
                match &awaited {
                    Some(awaited) => tracing::info!(awaited, "not ready for webhook requests yet"),
                    None => tracing::info!("ready for webhook requests"),
                }
                logged = awaited;
            }
        }
        if webhooks.roster.exchange(webhooks.own_report()).await {
            webhooks.news.announce();
        }
        let has_failed = webhooks.roster.failure().is_some();
        tokio::time::sleep(if has_failed {
            LOOK_PERIOD
        } else {
            SHORTEST_PAUSE
        })
        .await;
        let _or_is_due = tokio::time::timeout(LOOK_PERIOD, news.changed()).await;
    }
}
