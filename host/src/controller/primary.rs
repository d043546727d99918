//! Reads the object that a reconcile is about.

use super::revision::watch_access;
use super::watched::Watched;
use crate::cluster::{Client, Error, Lookup, Object, Query, Seen};
use oarlock_contract::reconcile::Key;
use std::sync::Arc;
use std::time::Instant;

pub enum Primary {
    Present(Arc<Object>),
    Deleted,
    /// Outside the watch or the grants, or deleted when the plugin does not ask about that.
    Ignored,
}

/// The primary object, never older than the plugin's own writes to it.
pub async fn read(watched: &Watched, key: &Key) -> Result<Primary, Error> {
    let client = &watched.plugin.client;
    let description = &watched.revision.description;
    let view = watched.views.primary();
    let resource = &view.query.resource;
    if !view.covers(key) || resource.object_path(key, None).is_err() {
        return Ok(Primary::Ignored);
    }
    let lookup = match client.preview() {
        // A preview's writes never reach a watch.
        Some(_) => Lookup::Unknown,
        None => view.peek(key, Some(client.writes())),
    };
    let object = match lookup {
        Lookup::Found(object) => Some(object),
        Lookup::Absent => None,
        Lookup::Unknown => find(client, key, view.query.clone()).await?,
    };
    if let Some(object) = object {
        let is_visible = watched.visibility(&description.primary);
        return Ok(if is_visible(&object) {
            Primary::Present(object)
        } else {
            Primary::Ignored
        });
    }

    if !description.deletions
        || watched
            .policy(None)
            .permit(watch_access(&description.primary).on(key))
            .is_err()
    {
        return Ok(Primary::Ignored);
    }
    // It may only have left a filtered watch, or not have reached the cache yet.
    let unfiltered = Query {
        metadata_only: true,
        ..Query::all(resource.clone())
    };
    let exists = find(client, key, unfiltered).await?.is_some();
    Ok(if exists {
        Primary::Ignored
    } else {
        Primary::Deleted
    })
}

/// Lists by name, so that the server applies the watch's selectors.
async fn find(client: &Client, key: &Key, query: Query) -> Result<Option<Arc<Object>>, Error> {
    let query = query.of(key);
    let began = Instant::now();
    let mut found = None;
    let keep = |json: &[u8]| {
        found = Some(Arc::new(Object::parse(json, &query.resource)?));
        Ok(())
    };
    client.list(&query, keep).await?;
    if let Some(object) = &found {
        client
            .writes()
            .observe(&query.resource, key, Seen::from(&**object), began);
    }
    Ok(found)
}
