//! One call of `map`.

use super::reconcile::{Error, or_null, parse, returned};
use super::{Active, Observer};
use crate::cluster::Change;
use crate::sandbox::Turn;
use oarlock_contract::reconcile::Key;
use serde_json::json;
use std::sync::Arc;

const MOST_MAPPED_KEYS: usize = 10_000;

impl Active {
    /// The keys that the plugin's `map` gives for a change, or `None` if it failed.
    pub(super) async fn map(
        &self,
        watch: usize,
        change: &Change,
        turn: Turn,
        observer: &dyn Observer,
    ) -> Option<Vec<Key>> {
        let (guest, resource) = (&self.revision.guest, &self.views.0[watch].query.resource);
        let export = guest.program.map?;
        let policy = self.tenant.policy(&self.revision.needs, None);
        let request = format!(
            r#"{{"config":{},"apiVersion":{},"plural":{},"old":{},"new":{}}}"#,
            guest.config,
            json!(resource.api_version),
            json!(resource.plural),
            or_null(&change.old, &policy),
            or_null(&change.new, &policy)
        );
        let keys = async {
            let reply = guest.program.call(export, (request,), self.invocation(None, turn, Arc::default())).await?;
            let keys: Vec<Key> = parse(&reply.map_err(|message| returned(&message))?)?;
            if keys.len() > MOST_MAPPED_KEYS {
                Err(returned(&format!("it gave more than {MOST_MAPPED_KEYS} keys")))
            } else {
                Ok(keys)
            }
        };
        let complain = |error: &Error| {
            tracing::warn!(%error, "map failed, so every object is reconciled");
            if let Error::Fault(fault) = error {
                self.tenant.meters.traps.inc();
                observer.map_faulted(&guest.id, fault.to_string());
            }
        };
        keys.await.inspect_err(complain).ok()
    }
}
