//! The parts of the host that every rollout shares.

use super::desired::Desired;
use super::fetch::Sources;
use super::receipts::{Receipt, Receipts};
use super::renderer::Registry;
use super::shares::{Share, Shares};
use crate::cluster::Cluster;
use crate::controller::Platform;
use crate::plugin::PluginState;
use crate::webhook::{Endpoint, Webhooks};
use oarlock_api::{Limits, Module, Pinned, PluginId};
use oarlock_policy::Ceiling;
use oarlock_sandbox::Core;
use std::sync::Arc;

#[derive(Clone)]
pub struct Environment {
    /// For the host's own needs: modules, status and Events on Plugins.
    pub cluster: Arc<Cluster>,
    pub platform: Platform,
    pub renderers: Arc<Registry>,
    pub sources: Sources,
    /// Set, like the ceiling of `sources`, once it is narrowed to a TenantPlugin.
    pub tenant: Option<Arc<Tenant>>,
    pub shares: Arc<Shares>,
    /// Unset if this host serves none.
    pub webhooks: Option<Arc<Webhooks>>,
    /// Whether a revision is held for its deletes. Someone who is writing the plugin wants no holds.
    pub holds: bool,
}

/// What one TenantPlugin keeps on this host, whatever becomes of its ceiling.
pub struct Tenant {
    receipts: Receipts,
    pub share: Arc<Share>,
}

impl Environment {
    /// The same, with ConfigMaps, pull Secrets and copies in the plugin's namespace if it has one.
    pub fn at_home(&self, plugin: PluginId) -> Self {
        let mut environment = self.clone();
        environment.sources.home = plugin.namespace.map(str::to_owned);
        environment
    }

    /// The same under the plugin's ceiling too. Narrowing it again keeps the receipts.
    pub fn for_plugin(&self, name: &str, desired: &Desired) -> Self {
        let mut environment = self.at_home(PluginId::parse(name));
        environment.sources.ceiling = desired.ceiling.clone();
        if let (Some(_), Some(uid)) = (&desired.ceiling, &desired.uid) {
            environment.tenant.get_or_insert_with(|| {
                Arc::new(Tenant {
                    receipts: Receipts::new(uid),
                    share: self.shares.of(environment.sources.own_namespace()),
                })
            });
        }
        environment
    }

    pub fn ceiling(&self) -> Option<&Ceiling> {
        self.sources.ceiling.as_deref()
    }

    pub fn shared_core(&self) -> Option<Core> {
        Some(self.tenant.as_ref()?.share.core.clone())
    }

    /// A revision may have been pinned under a higher ceiling.
    pub fn limits_of(&self, pinned: &Pinned) -> Limits {
        let limits = pinned.limits.unwrap_or_default();
        match self.ceiling() {
            Some(ceiling) => ceiling.spec.limits.cap(limits),
            None => limits,
        }
    }

    /// Gives none unless the plugin is a tenant's.
    pub(super) fn receipt_for(&self, module: &Module) -> Option<Receipt> {
        let receipts = &self.tenant.as_ref()?.receipts;
        Some(receipts.needed_for(module, self.ceiling()?))
    }

    /// Call it only for a pinned module that has been verified.
    pub(super) fn note_fetched(&self, module: &Module) {
        if let Some((tenant, receipt)) = self.tenant.as_ref().zip(self.receipt_for(module)) {
            tenant.receipts.note(receipt);
        }
    }

    /// Whether the module may be looked up by its digest, among those of all plugins.
    pub(super) fn may_look_up(&self, module: &Module) -> bool {
        let needed = self.tenant.as_ref().zip(self.receipt_for(module));
        needed.is_none_or(|(tenant, receipt)| tenant.receipts.has(&receipt))
    }

    /// The state of a plugin that starts on this host, with a client of its own.
    pub fn new_plugin(&self, name: &str) -> Arc<PluginState> {
        let mut plugin = PluginState::new(name, self.cluster.client(name));
        plugin.ceiling = self.sources.ceiling.clone();
        plugin.shared_core = self.shared_core();
        if plugin.ceiling.is_some() {
            // A spec that is refused leaves it with no account, while calls may be under way.
            plugin.client.never_act_as_host();
        }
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
