//! The small file beside each backup, which says who wrote it and whether it was read back.
//!
//! It is written before the snapshot and deleted after it. So whatever an attempt leaves when it is
//! killed can be told from what others have stored.

use super::storage::{self, Storage};
use super::{Contents, Error};
use jiff::Timestamp;
use object_store::path::Path as Key;
use serde::{Deserialize, Serialize};

/// Follows the snapshot's name.
pub const SUFFIX: &str = ".oarlock.json";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    pub owner: String,
    pub checked: bool,
    pub taken_at: Timestamp,
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    pub etcd_version: String,
    #[serde(flatten)]
    pub contents: Contents,
}

impl Receipt {
    /// Unset unless the snapshot has one.
    pub async fn read(storage: &Storage, snapshot: &Key) -> Result<Option<Self>, Error> {
        let bytes = storage.read(&key_of(snapshot)?).await?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    pub async fn write(&self, storage: &Storage, snapshot: &Key) -> Result<(), Error> {
        let text = format!("{:#}\n", serde_json::json!(self));
        storage.write(&key_of(snapshot)?, text.into()).await
    }
}

pub fn key_of(snapshot: &Key) -> Result<Key, Error> {
    storage::key(snapshot.as_ref(), SUFFIX)
}

/// Deletes a snapshot, and then its receipt.
pub async fn discard(storage: &Storage, snapshot: &Key) -> Result<(), Error> {
    storage.delete(snapshot).await?;
    storage.delete(&key_of(snapshot)?).await
}
