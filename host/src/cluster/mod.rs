//! The API server: discovery, requests, shared watches and their cache.

mod caller;
mod catalog;
mod clearance;
mod client;
mod config;
mod connection;
mod credentials;
mod discovery;
mod error;
mod events;
mod field_selector;
mod fields;
mod handover;
mod heartbeat;
mod hidden;
mod host_name;
mod identity;
mod index;
mod kubeconfig;
mod lease;
mod lease_guard;
mod list;
pub mod manager;
mod object;
mod outline;
pub mod preview;
mod remarks;
mod request;
mod resource;
mod server;
mod store;
mod transport;
mod update;
mod view;
mod views;
mod watch;
mod writes;

pub use catalog::is_match;
pub use client::Client;
pub use error::Error;
pub use events::{LONGEST_NOTE, ObjectReference};
pub use fields::Fields;
pub use heartbeat::Heartbeat;
pub use host_name::host_name;
pub use kubeconfig::{InlineError, InlineKubeconfig};
pub use lease::{Election, LeaseObserver, leases};
pub use lease_guard::{LeaseGuard, LeaseLost};
pub use list::{Query, list};
#[cfg(test)]
pub use object::fixture;
pub use object::{Object, Part};
pub use remarks::Remarks;
pub use request::Request;
pub use resource::{
    LONGEST_NAME, Resource, namespaces, plugin_object, plugins, secrets, tenant_plugins,
    tenant_policies,
};
pub use server::{Server, Timeouts};
pub use store::{Subscription, Timing};
pub use transport::{Reply, Transport, reply_of};
pub use update::{Change, Update};
pub use view::{Blindness, View, ViewOptions, WatchError};
pub use views::{Cached, Expected, Listing, Lookup, Views};
pub use watch::{CACHE_LIMIT, Membership, Watch, Watches};
pub use writes::{Claim, LONGEST_LAG, Proof, Seen, Writes};

use crate::rate_limiter::RateLimiter;
use clearance::Clearances;
use discovery::Discovery;
use events::Recorder;
use identity::Identity;
use kubeconfig::ConnectError;
use oarlock_api::PluginId;
use oarlock_contract::reconcile::Key;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// The host's own access to its cluster. A plugin gets a [`Client`].
pub struct Cluster {
    /// For plugins' calls. Watches and the Lease have connections of their own, which guests cannot
    /// hold up.
    pub server: Server,
    /// For a standby, which the guard would stop.
    pub unguarded: Server,
    lease_guard: LeaseGuard,
    pub discovery: Arc<Discovery>,
    pub watches: Arc<Watches>,
    pub events: Recorder,
    failure_limiter: Arc<RateLimiter>,
    /// The pod's, or the kubeconfig context's.
    pub namespace: String,
}

impl Cluster {
    /// Uses the given kubeconfig; else `KUBECONFIG` or `~/.kube/config`; else the pod's service
    /// account.
    pub async fn connect(
        file: Option<&Path>,
        context: Option<&str>,
        timeouts: Timeouts,
    ) -> Result<Self, ConnectError> {
        let config = kubeconfig::configure(file, context).await?;
        let lease_guard = LeaseGuard::default();
        let server = Server::new(config.clone(), lease_guard.clone(), timeouts);
        let unguarded = Server::new(config.clone(), LeaseGuard::default(), timeouts);
        let discovery = Arc::new(Discovery::new(server.without_guard()));
        Ok(Self {
            events: Recorder::new(server.clone()),
            watches: Arc::new(Watches::new(unguarded.clone(), discovery.clone())),
            failure_limiter: Arc::new(RateLimiter::even()),
            discovery,
            namespace: config.default_namespace,
            server,
            unguarded,
            lease_guard,
        })
    }

    /// Whether this host holds the Lease, or needs none.
    pub fn is_leading(&self) -> bool {
        self.lease_guard.check().is_ok()
    }

    /// A plugin's own client.
    pub fn client(&self, plugin: &str) -> Client {
        let identity = Arc::new(Identity::within(PluginId::parse(plugin).namespace));
        let runtime = self.watches.runtime.clone();
        let clearances = Clearances::new(self.unguarded.clone(), identity.clone(), runtime);
        Client {
            plugin: plugin.to_owned(),
            server: self.server.acting_as(&identity),
            clearances: Arc::new(clearances),
            discovery: self.discovery.clone(),
            watches: self.watches.clone(),
            events: self.events.another(&identity),
            writes: Arc::default(),
            read_limiter: Arc::default(),
            failure_limiter: self.failure_limiter.clone(),
        }
    }

    /// Moves the connection for plugins' calls to the threads that make them, which spares each two
    /// wake-ups.
    pub fn called_from(mut self, runtime: &tokio::runtime::Handle) -> Self {
        self.server = self.server.on(runtime);
        self
    }

    /// From now on, no write of a plugin is carried out.
    pub fn previewing(mut self) -> (Self, Arc<preview::Preview>) {
        let preview = Arc::<preview::Preview>::default();
        self.server.preview = Some(preview.clone());
        self.events = Recorder::new(self.server.clone());
        (self, preview)
    }

    /// From now on, `server` sends nothing unless this election is won. It has a connection of its
    /// own, on `runtime`.
    pub fn election(
        &self,
        lease: Key,
        duration: Duration,
        runtime: &tokio::runtime::Handle,
    ) -> Election {
        let server = self.unguarded.on(runtime);
        Election::new(server, self.lease_guard.clone(), lease, duration)
    }
}
