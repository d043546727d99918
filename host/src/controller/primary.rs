//! The object that a reconcile is about.

use super::Active;
use super::revision::watch_access;
use crate::cluster::{self, Object, Query, Seen};
use oarlock_contract::Failure;
use oarlock_contract::reconcile::Key;
use std::sync::Arc;
use std::time::Instant;

pub enum Primary {
    Present(Arc<Object>),
    Deleted,
    /// Outside the watch or the grants, or deleted when the plugin does not ask about that.
    Ignored,
}

impl Active {
    /// The primary object, never older than the plugin's own writes to it.
    pub(super) async fn primary(&self, key: &Key) -> Result<Primary, Failure> {
        let (view, description) = (self.views.primary(), &self.revision.description);
        let resource = &view.query.resource;
        if view.peek(key, None).is_none() || resource.object_path(key, None).is_err() {
            return Ok(Primary::Ignored);
        }
        let object = match view.peek(key, Some(&self.tenant.writes)).filter(|_| !self.is_previewing()) {
            Some(cached) => cached,
            None => self.find(key, view.query.clone()).await?,
        };
        if let Some(object) = object {
            return Ok(if self.sight(&description.primary)(&object) {
                Primary::Present(object)
            } else {
                Primary::Ignored
            });
        }
        let policy = self.tenant.policy(&self.revision.needs, None);
        if !description.deletions || policy.permit(watch_access(&description.primary).on(key)).is_err() {
            return Ok(Primary::Ignored);
        }
        // It may only have left a filtered watch, or not have reached the cache yet.
        let unfiltered = Query { metadata_only: true, ..Query::all(resource.clone()) };
        Ok(if self.find(key, unfiltered).await?.is_some() { Primary::Ignored } else { Primary::Deleted })
    }

    /// Lists by name, so that the server applies the watch's selectors.
    async fn find(&self, key: &Key, query: Query) -> Result<Option<Arc<Object>>, Failure> {
        let query = query.of(key);
        let (began, mut found) = (Instant::now(), None);
        cluster::list(&self.platform.services.cluster.server, &query, |json| {
            found = Some(Arc::new(Object::parse(json, &query.resource)?));
            Ok(())
        })
        .await?;
        if let Some(object) = &found {
            self.tenant.writes.observe(&query.resource, key, Seen::from(&**object), began);
        }
        Ok(found)
    }
}
