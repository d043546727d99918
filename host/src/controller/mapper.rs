//! Asks the plugin's `map` which primary objects a change concerns.

use super::invoker::{InvokeError, Invoker, json_or_null};
use super::outcome::Observer;
use crate::cluster::Change;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::SchedulingGroup;
use serde_json::json;
use std::sync::Arc;

const MOST_MAPPED_KEYS: usize = 10_000;

pub struct Mapper {
    pub invoker: Invoker,
}

impl Mapper {
    pub fn new(invoker: Invoker) -> Self {
        Self { invoker }
    }

    /// `watch` is a place in the description. Gives `None` if `map` failed.
    pub async fn map(
        &self,
        watch: usize,
        change: &Change,
        group: &SchedulingGroup,
        observer: &dyn Observer,
    ) -> Option<Vec<Arc<Key>>> {
        let watched = &self.invoker.watched;
        match self.invoke(watch, change, group).await {
            Ok(keys) => {
                // Keys that name no cached object are dropped, so that a plugin cannot fill the
                // queue with them.
                let is_known =
                    |key: &Key| watched.views.primary().peek(key, None).found().is_some();
                Some(keys.into_iter().filter(is_known).map(Arc::new).collect())
            }
            Err(error) => {
                tracing::warn!(%error, "map failed, so every object is reconciled");
                if let InvokeError::Fault(fault) = error {
                    watched.plugin.meters.traps.inc();
                    observer.map_faulted(&watched.revision.guest.id, fault.to_string());
                }
                None
            }
        }
    }

    async fn invoke(
        &self,
        watch: usize,
        change: &Change,
        group: &SchedulingGroup,
    ) -> Result<Vec<Key>, InvokeError> {
        let watched = &self.invoker.watched;
        let resource = &watched.views.0[watch].query.resource;
        let policy = watched.policy(None);
        let request = format!(
            r#"{{"config":{},"apiVersion":{},"plural":{},"old":{},"new":{}}}"#,
            watched.revision.guest.config,
            json!(resource.api_version),
            json!(resource.plural),
            json_or_null(change.old.as_deref(), &policy),
            json_or_null(change.new.as_deref(), &policy)
        );
        let keys = self.invoker.map(request, group).await?;
        if keys.len() > MOST_MAPPED_KEYS {
            return Err(InvokeError::returned(
                &format!("it gave more than {MOST_MAPPED_KEYS} keys"),
                false,
            ));
        }
        Ok(keys)
    }
}
