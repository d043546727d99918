//! The API server: discovery, requests, shared watches and their cache.

mod discovery;
mod events;
mod list;
mod object;
mod server;
mod store;
mod view;
mod watch;
mod writes;

pub use discovery::Resource;
pub use list::{Query, list};
pub use object::Object;
pub use server::{ConnectError, Request, Server};
pub use store::{Change, Subscription};
pub use view::{View, Views};
pub use watch::Watches;
pub use writes::{Seen, Writes};

use discovery::Discovery;
use events::Recorder;
use std::path::Path;

/// One cluster, shared by all plugins.
pub struct Cluster {
    /// For plugins' calls. Watches have connections of their own, which busy guest threads cannot hold up.
    pub server: Server,
    pub discovery: Discovery,
    pub watches: Watches,
    pub events: Recorder,
}

impl Cluster {
    /// Uses the given kubeconfig; else `KUBECONFIG` or `~/.kube/config`; else the pod's service account.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self, ConnectError> {
        let config = server::configure(kubeconfig, context).await?;
        let (server, control) = (Server::new(config.clone())?, Server::new(config)?);
        Ok(Self {
            discovery: Discovery::new(server.clone()),
            events: Recorder::new(server.clone()),
            watches: Watches::new(control),
            server,
        })
    }
}
