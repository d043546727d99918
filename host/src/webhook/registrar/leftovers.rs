//! Keeps hooks that no registrar looks after any more from blocking writes.

use super::applied::delete;
use super::configuration::{self, PLUGIN_LABEL};
use crate::cluster::{self, Error, Object, Query};
use crate::webhook::Webhooks;
use crate::webhook::address::{Address, Route};
use oarlock_contract::reconcile::Key;
use serde_json::json;
use std::sync::Arc;

/// Nothing can be made to go with either its Plugin or the chart, so the hooks of a Plugin that
/// outlives the chart are switched off by a condition instead: that one of two accounts may
/// still patch the replicas' Lease. The first is the host's, which has just done so. The second is
/// named after the Lease and does not exist: the chart binds it, so that the permission
/// outlasts a change of the host's account or role.
pub async fn while_installed(webhooks: &Webhooks) -> Result<Option<String>, Error> {
    let settings = &webhooks.settings;
    let (Address::Service { .. }, Some(lease)) = (&settings.address, &settings.roster) else {
        return Ok(None);
    };
    let user = webhooks.cluster.server.user().await?;
    let account = user.username.strip_prefix("system:serviceaccount:");
    let Some((namespace, name)) = account.and_then(|account| account.split_once(':')) else {
        return Ok(None);
    };
    let of_host = may_patch(&Key::new(Some(namespace), name), lease);
    let of_marker = may_patch(lease, lease);
    Ok(Some(format!("{of_host} || {of_marker}")))
}

/// CEL that holds unless the service account is known not to be allowed that.
fn may_patch(account: &Key, lease: &Key) -> String {
    format!(
        "[authorizer.serviceAccount({}, {}).group('coordination.k8s.io').resource('leases')\
         .namespace({}).name({}).check('patch')].all(check, check.allowed() || check.errored())",
        json!(account.namespace),
        json!(account.name),
        json!(lease.namespace),
        json!(lease.name),
    )
}

impl Webhooks {
    /// Deletes the configurations that lead here, and whose Plugin's file was removed while no host
    /// ran. Those have no owner to go with.
    pub async fn remove_orphans(self: Arc<Self>) {
        self.plugins_read().await;
        let is_gone = |plugin: &str| self.endpoint(plugin).is_none();
        self.remove_hooks_of(is_gone).await;
    }

    /// Deletes the configurations that lead here and have no owner, if their plugin is gone.
    pub async fn remove_hooks_of(&self, is_gone: impl Fn(&str) -> bool) {
        // A host that may not look still allows what such a hook is asked about.
        if let Err(error) = self.try_to_remove_orphans(is_gone).await {
            tracing::debug!(%error, "cannot look for hooks that were left behind");
        }
    }

    async fn try_to_remove_orphans(&self, is_gone: impl Fn(&str) -> bool) -> Result<(), Error> {
        for mutating in [false, true] {
            let query = Query {
                labels: PLUGIN_LABEL.parse().unwrap_or_default(),
                ..Query::all(configuration::resource(mutating).into())
            };
            let mut orphans = Vec::new();
            let find = |json: &[u8]| {
                let object = Object::parse(json, &query.resource)?;
                let document = object.value();
                let config = &document["webhooks"][0]["clientConfig"];
                let route = Route::in_client_config(config);
                let is_orphan = route.is_some_and(|route| is_gone(route.plugin));
                if is_orphan && object.meta.owners.is_empty() && self.settings.address.is_in(config)
                {
                    orphans.push(query.resource.object_path(&object.key, None)?);
                }
                Ok(())
            };
            cluster::list(&self.cluster.server, &query, find).await?;
            for path in orphans {
                delete(&self.cluster.server, path).await?;
            }
        }
        Ok(())
    }
}
