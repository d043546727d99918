//! The parts of the host that every rollout shares.

use super::fetch::Sources;
use super::renderer::Registry;
use crate::cluster::Cluster;
use crate::controller::Platform;
use crate::plugin::PluginState;
use crate::webhook::{Endpoint, Webhooks};
use std::sync::Arc;

#[derive(Clone)]
pub struct Environment {
    /// For the host's own needs: modules, status and Events on Plugins.
    pub cluster: Arc<Cluster>,
    pub platform: Platform,
    pub renderers: Arc<Registry>,
    pub sources: Sources,
    /// Unset if this host serves none.
    pub webhooks: Option<Arc<Webhooks>>,
    /// Whether a revision is held for its deletes. Someone who is writing the plugin wants no holds.
    pub holds: bool,
}

impl Environment {
    /// The state of a plugin that starts on this host, with a client of its own.
    pub fn new_plugin(&self, name: &str) -> Arc<PluginState> {
        let mut plugin = PluginState::new(name, self.cluster.client(name));
        // Its hooks and its controllers report into the same series.
        if let Some(endpoint) = self.endpoint(name) {
            plugin.metrics = endpoint.plugin.metrics.clone();
        }
        Arc::new(plugin)
    }

    pub fn endpoint(&self, plugin: &str) -> Option<Arc<Endpoint>> {
        self.webhooks.as_ref()?.endpoint(plugin)
    }
}
