//! Asks the plugin's `map` which primary objects a change concerns.

use super::invoker::{InvokeError, Invoker, json_or_null};
use super::judge::Judge;
use crate::cluster::{Change, Resource};
use crate::plugin::Mishap;
use oarlock_contract::describe::Trigger;
use oarlock_contract::discovery::accepts_version;
use oarlock_contract::reconcile::Key;
use oarlock_sandbox::SchedulingGroup;
use serde_json::json;
use std::sync::Arc;

const MOST_MAPPED_KEYS: usize = 10_000;
/// `map` reads only the cache, so there is little chance in it, and a few rounds are enough.
const EXPERIMENT_ROUNDS: usize = 4;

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
        judge: &dyn Judge,
    ) -> Option<Vec<Arc<Key>>> {
        let watched = &self.invoker.watched;
        match self.invoke_or_compare(watch, change, group, judge).await {
            Ok(keys) => {
                // Keys that name no cached object are dropped, so that a plugin cannot fill the
                // queue with them.
                let is_known = |key: &Key| watched.object(key).is_some();
                Some(keys.into_iter().filter(is_known).map(Arc::new).collect())
            }
            Err(error) => {
                tracing::warn!(%error, "map failed, so every object is reconciled");
                let mishap = || Mishap::Failed(format!("map failed: {error}"));
                watched.plugin.mishaps.report(mishap);
                if error.is_trap() {
                    watched.plugin.meters.traps.inc();
                }
                None
            }
        }
    }

    /// If a revision on trial fails, it and the control take turns at the same change.
    async fn invoke_or_compare(
        &self,
        watch: usize,
        change: &Change,
        group: &SchedulingGroup,
        judge: &dyn Judge,
    ) -> Result<Vec<Key>, InvokeError> {
        let watched = &self.invoker.watched;
        let resource = &watched.views().0[watch].query.resource;
        let mut losses = 0;
        loop {
            let error = match self.invoke(watch, change, group).await {
                Err(error) if !error.is_host_trouble() => error,
                result => return result,
            };
            if losses == EXPERIMENT_ROUNDS {
                judge.lost_in_map(watched.revision_id(), error.to_string());
                return Err(error);
            }
            match judge.control_for(watched.revision_id()) {
                Some(control) if control.mapper.handles(resource, change, group).await => {}
                _ => return Err(error),
            }
            losses += 1;
        }
    }

    /// A revision that does not map this kind has no trouble with its changes.
    async fn handles(&self, resource: &Resource, change: &Change, group: &SchedulingGroup) -> bool {
        let description = &self.invoker.watched.revision.description;
        let found = description.all_watches().enumerate().find(|(_, watch)| {
            matches!(watch.trigger, Some(Trigger::Map {}))
                && accepts_version(&watch.api_version, &resource.api_version)
                && watch.plural == resource.plural
        });
        let Some((place, watch)) = found else {
            return true;
        };
        let visible = self.invoker.watched.visible_part(watch, change);
        let is_hidden = visible.old.is_none() && visible.new.is_none();
        is_hidden || self.invoke(place, &visible, group).await.is_ok()
    }

    async fn invoke(
        &self,
        watch: usize,
        change: &Change,
        group: &SchedulingGroup,
    ) -> Result<Vec<Key>, InvokeError> {
        let watched = &self.invoker.watched;
        let resource = &watched.views().0[watch].query.resource;
        // As the plugin wrote it, which may be a choice of versions.
        let stated = watched.revision.description.all_watches().nth(watch);
        let api_version = stated.map_or(&resource.api_version, |stated| &stated.api_version);
        let policy = watched.policy(None);
        let request = format!(
            r#"{{"config":{},"apiVersion":{},"plural":{},"old":{},"new":{}}}"#,
            watched.revision.guest.config,
            json!(api_version),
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
