//! What an update needs beyond the steps of every write. It replaces a whole object, of which the
//! plugin may not see all, or may not change all.

use super::objects::{Objects, changed};
use crate::capability::error::Error;
use crate::cluster::{self, Object};
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::Subresource;
use oarlock_policy::body::Body;
use serde_json::Value;

/// Adds what has to stay as it is to a body that is pinned to `current`.
pub async fn complete(
    objects: &Objects<'_>,
    current: &Object,
    body: &mut Body,
) -> Result<(), Error> {
    match objects.address.subresource {
        // Its metadata is not the object's.
        Some(Subresource::Scale) => {}
        Some(_) => body.keep_metadata(&current.value())?,
        None if objects.resource.is_secret() => keep_hidden(objects, current, body).await?,
        None => {}
    }
    Ok(())
}

async fn keep_hidden(
    objects: &Objects<'_>,
    current: &Object,
    body: &mut Body,
) -> Result<(), Error> {
    let Object { key, meta, .. } = current;
    // Only the server has the values.
    let found = objects.fetch(key).await?;
    let (stored, json) = found.ok_or_else(|| objects.not_found(key))?;
    if stored.version != current.version {
        return Err(changed(key));
    }
    let stored: Value = serde_json::from_slice(&json).map_err(cluster::Error::from)?;

    let policy = objects.policy;
    let read = objects.address.access(Verb::Get).on(key);
    body.keep_hidden(
        &stored,
        |name| policy.reveals(read, Some(meta), Some(name)),
        |name| policy.reveals_annotation(key, meta, name),
    )?;
    Ok(())
}
