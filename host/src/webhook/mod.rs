//! Admission and conversion webhooks: the server, its certificate, and the registration.
//!
//! Every replica answers, with no Lease: the [`server`] hands a review to the Plugin's
//! [`Endpoint`], whose [`Lineup`] says which revision's [`Responder`] gets it. Replicas tell each
//! other what they can serve through the [`roster`]. Only the leader registers, and only what they
//! all can.

mod address;
mod admission;
mod authority;
mod certificates;
mod conversion;
mod endpoint;
mod evidence;
mod followed;
mod lineup;
mod meters;
mod password;
mod readiness;
mod registrar;
mod registration;
mod responder;
mod review;
mod roster;
mod server;

pub use address::Address;
pub use admission::{Admission, Verdict, Write};
pub use authority::Source as CertificateSource;
pub use conversion::{Batch, Converted};
pub use endpoint::{Endpoint, Question};
pub use evidence::Findings;
pub use lineup::{Lineup, Share, Terms};
pub use registrar::Registrar;
pub use registration::{Leftover, Obstacle, Registration};
pub use responder::Responder;

use crate::cluster::Cluster;
use crate::controller::Platform;
use crate::plugin::PluginState;
use certificates::Certificates;
use oarlock_contract::reconcile::Key;
use parking_lot::RwLock;
use password::Password;
use readiness::Readiness;
use roster::Roster;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

/// Longer than any request may take.
const STOP_PATIENCE: Duration = Duration::from_secs(30);

pub struct Settings {
    pub address: Address,
    pub certificates: CertificateSource,
    /// The host's own, whose writes no hook is asked about.
    pub namespace: Option<String>,
    /// The Lease in which replicas report. Unset for a host that has none beside it.
    pub roster: Option<Key>,
    /// Whether hooks are unregistered when the host stops, as they are for someone who is writing
    /// the plugin. Otherwise a restart must let no write past them.
    pub is_temporary: bool,
}

/// The webhooks of all Plugins on this host.
pub struct Webhooks {
    pub settings: Settings,
    cluster: Arc<Cluster>,
    endpoints: RwLock<BTreeMap<String, Arc<Endpoint>>>,
    certificates: Certificates,
    roster: Roster,
    readiness: Readiness,
    /// Each loop here looks at all that concerns it again when this fires.
    news: News,
}

/// Says that something has changed, and not what.
#[derive(Clone, Default)]
struct News(watch::Sender<()>);

impl News {
    fn announce(&self) {
        self.0.send_replace(());
    }

    fn subscribe(&self) -> watch::Receiver<()> {
        self.0.subscribe()
    }
}

/// The server and the loops around it. They end when this is dropped.
pub struct Serving {
    pub webhooks: Arc<Webhooks>,
    stop: CancellationToken,
    server: AbortOnDropHandle<()>,
    upkeep: AbortOnDropHandle<()>,
}

impl Webhooks {
    /// Requests are answered on the guests' threads, which spares each two wake-ups.
    pub fn start(
        settings: Settings,
        listener: TcpListener,
        cluster: Arc<Cluster>,
        platform: &Platform,
    ) -> std::io::Result<Serving> {
        let news = News::default();
        let webhooks = Arc::new(Self {
            roster: Roster::new(&cluster, settings.roster.clone(), &news),
            settings,
            cluster,
            endpoints: RwLock::default(),
            certificates: Certificates::default(),
            readiness: Readiness::default(),
            news,
        });
        let upkeep = tokio::spawn({
            let webhooks = webhooks.clone();
            async move {
                tokio::join!(certificates::keep(&webhooks), readiness::report(&webhooks));
            }
        });
        let _entered = platform.sandbox.runtime().enter();
        let listener = TcpListener::from_std(listener.into_std()?)?;
        let stop = CancellationToken::new();
        let server = tokio::spawn(server::serve(webhooks.clone(), listener, stop.clone()));
        Ok(Serving {
            webhooks,
            stop,
            server: AbortOnDropHandle::new(server),
            upkeep: AbortOnDropHandle::new(upkeep),
        })
    }

    /// Makes a Plugin's endpoint, in place of any other. Requests wait until it has a lineup.
    pub fn add(&self, plugin: Arc<PluginState>, uid: Option<&str>) -> Arc<Endpoint> {
        let name = plugin.name.clone();
        let password = Password::of_plugin(uid);
        let endpoint = Arc::new(Endpoint::new(plugin, password, self.news.clone()));
        self.endpoints.write().insert(name, endpoint.clone());
        endpoint
    }

    pub fn remove(&self, plugin: &str) {
        self.endpoints.write().remove(plugin);
        self.news.announce();
    }

    pub fn endpoint(&self, plugin: &str) -> Option<Arc<Endpoint>> {
        self.endpoints.read().get(plugin).cloned()
    }

    pub fn endpoints(&self) -> Vec<Arc<Endpoint>> {
        self.endpoints.read().values().cloned().collect()
    }

    /// Whether any Plugin has a revision that is or may become a webhook.
    pub fn are_in_use(&self) -> bool {
        let endpoints = self.endpoints.read();
        (endpoints.values()).any(|endpoint| endpoint.lineup().has_plan)
    }

    /// What each replica has seen of a trial. The error says which of them has yet to begin it.
    pub fn findings(&self, endpoint: &Endpoint, trial: &str) -> Vec<Result<Findings, String>> {
        let own = (self.roster.own_name(), endpoint.service().findings);
        let peers = self.roster.ready_peers().into_iter().map(|peer| {
            let service = peer.plugins.get(&endpoint.plugin.name);
            let findings = service.and_then(|service| service.findings.clone());
            (peer.host.clone(), findings)
        });
        let of_trial = |(host, findings): (String, Option<Findings>)| {
            findings.filter(|found| found.trial == trial).ok_or(host)
        };
        std::iter::once(own).chain(peers).map(of_trial).collect()
    }
}

impl Serving {
    /// Goes on answering until it has been leaving for `delay`, if another replica can take over.
    /// Then it answers the requests in flight, and takes no more.
    pub async fn stop(self, delay: Duration) {
        let leaving_since = self.webhooks.begin_leaving();
        if self.webhooks.settings.roster.is_some() && self.webhooks.are_in_use() {
            tokio::time::sleep_until(leaving_since + delay).await;
        }
        drop(self.upkeep);
        self.stop.cancel();
        let answered = tokio::time::timeout(STOP_PATIENCE, self.server);
        let (_or_are_cut_off, ()) = tokio::join!(answered, self.webhooks.roster.leave());
    }
}
