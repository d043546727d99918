//! Brings one plugin to its spec: fetch, verify, compile, describe, check, sync, switch; then judges the result.
//!
//! Until the switch the old revision keeps working, and any failure leaves it in place.

mod backoff;
mod candidate;
mod error;
pub mod fetch;
mod outcomes;
mod probation;
mod renderer;
mod report;
pub mod single_pass;
mod state;

pub use renderer::{Registry, Renderer};
pub use report::announce;

use crate::cluster::Cluster;
use crate::controller::Platform;
use crate::plugin::PluginState;
use backoff::Backoff;
use candidate::{Loader, Role};
use error::Error;
use fetch::{Folder, Sources};
use oarlock_api::{Plugin, PluginStatus};
use state::Rollout;
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::watch;

/// What every rollout shares.
#[derive(Clone)]
pub struct Environment {
    /// For the host's own needs: modules, status and Events on Plugins.
    pub cluster: Arc<Cluster>,
    pub platform: Platform,
    pub renderers: Arc<Registry>,
    pub sources: Sources,
}

impl Environment {
    /// The state of a plugin that starts on this host, with a client of its own.
    pub fn new_plugin(&self, name: &str) -> Arc<PluginState> {
        Arc::new(PluginState::new(name, self.cluster.client(name)))
    }
}

/// A Plugin as its source gives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Desired {
    /// The API server's schema lets some mistakes through.
    pub plugin: Result<Plugin, String>,
    pub labels: BTreeMap<String, String>,
    pub folder: Folder,
    /// Unset for a Plugin from a file.
    pub uid: Option<String>,
    pub generation: i64,
}

/// Runs one plugin until `specs` is closed, then waits for its calls in flight. It goes on from what `status` holds.
pub async fn run(
    environment: Environment,
    plugin: Arc<PluginState>,
    mut specs: watch::Receiver<Desired>,
    status: watch::Sender<PluginStatus>,
) {
    let mut rollout = Rollout::new(environment, plugin, status);
    loop {
        let desired = specs.borrow_and_update().clone();
        tokio::select! {
            changed = specs.changed() => if changed.is_err() { break },
            () = rollout.pursue(&desired) => {}
        }
    }
    rollout.stop().await;
    tracing::info!("plugin stopped");
}

/// For a Plugin that another host runs: keeps its module compiled, and serves it if it is a renderer. Never returns.
pub async fn stand_by(environment: &Environment, name: &str, desired: &Desired) {
    let (mut loader, mut backoff) = (Loader::default(), Backoff::new());
    let Some(spec) = desired
        .plugin
        .as_ref()
        .ok()
        .map(|plugin| &plugin.spec)
        .filter(|spec| !spec.suspend)
    else {
        environment.renderers.set(name, None);
        return std::future::pending().await;
    };
    loop {
        let loaded = loader.load(environment, spec, &desired.folder).await;
        match &loaded {
            Ok(candidate) => {
                let renderer = if let Role::Renderer(renderer) = &candidate.role {
                    Some(renderer.clone())
                } else {
                    None
                };
                environment.renderers.set(name, renderer);
                tracing::info!(revision = candidate.id(), "revision is ready on standby");
            }
            Err(error) => tracing::debug!(%error, "cannot prepare the revision on standby"),
        }
        let retry = loaded.err().filter(Error::is_transient);
        let pause = backoff.next(&retry);
        tokio::select! {
            () = loader.outdated(environment) => backoff.reset(),
            () = tokio::time::sleep(pause), if retry.is_some() => {}
        }
    }
}
