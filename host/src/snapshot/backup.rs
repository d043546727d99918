//! Stores a snapshot and proves that it is stored; and fetches one again.

use super::check::{Contents, check};
use super::receipt::{self, Receipt};
use super::retention::Series;
use super::storage::{self, Storage};
use super::{Error, Members};
use jiff::Timestamp;
use object_store::path::Path as Key;
use serde::Serialize;
use std::num::NonZeroUsize;
use std::path::Path;

/// In a series it comes between the path and the revision, as with the original etcd-operator.
const SERIES_MARK: &str = "_v";
const MOST_SUGGESTED: usize = 3;

/// One backup to take.
pub struct Backup<'a> {
    pub members: Members,
    pub storage: Storage,
    pub path: &'a str,
    /// Tells our backups from others' at the same path.
    pub owner: &'a str,
    /// Whether the revision and the time follow the path.
    pub is_series: bool,
    /// How many of a series to keep. All, if unset.
    pub keep: Option<NonZeroUsize>,
    /// A file that can hold the snapshot.
    pub scratch: &'a Path,
}

/// A backup that was read back and checked.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    path: String,
    #[serde(flatten)]
    receipt: Receipt,
    /// Why older backups could not be deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    retention_error: Option<String>,
}

impl Backup<'_> {
    pub async fn save(&self) -> Result<Saved, Error> {
        let path = storage::key(self.path, "")?;
        // First, so that etcd sends no snapshot that cannot be stored.
        let exists = self.storage.exists(&path).await?;
        if self.is_series {
            self.save_in_series().await
        } else {
            self.save_once(&path, exists).await
        }
    }

    async fn save_in_series(&self) -> Result<Saved, Error> {
        let series = Series {
            storage: &self.storage,
            start: storage::key(self.path, SERIES_MARK)?,
            owner: self.owner,
            keep: self.keep,
        };
        // Only now may an unchecked snapshot go, which was better than none while etcd was lost.
        let receipt = self.take().await?;
        // Storage that is full may have room after this. The second time reports any failure.
        let _reported_below = series.prune(None).await;

        let time = receipt.taken_at.strftime("%Y-%m-%d-%H:%M:%S");
        let suffix = format!("{SERIES_MARK}{}_{time}", receipt.contents.revision);
        let key = storage::key(self.path, &suffix)?;
        let mut saved = self.store(&key, receipt).await?;
        let pruned = series.prune(Some(&key)).await;
        saved.retention_error = pruned.err().map(|error| error.to_string());
        Ok(saved)
    }

    /// An earlier attempt may have been killed, or its result lost.
    async fn save_once(&self, key: &Key, exists: bool) -> Result<Saved, Error> {
        match (Receipt::read(&self.storage, key).await?, exists) {
            (Some(receipt), true) if receipt.owner == self.owner => {
                return self.confirm(key, receipt).await;
            }
            (_, true) => return Err(Error::Taken(self.storage.name_of(key))),
            (_, false) => self.discard_own(key).await?,
        }
        self.store(key, self.take().await?).await
    }

    async fn discard_own(&self, key: &Key) -> Result<(), Error> {
        match Receipt::read(&self.storage, key).await? {
            Some(receipt) if receipt.owner == self.owner => {
                receipt::discard(&self.storage, key).await
            }
            _ => Ok(()),
        }
    }

    async fn take(&self) -> Result<Receipt, Error> {
        let taken_at = Timestamp::now();
        let taken = self.members.take(self.scratch).await?;
        Ok(Receipt {
            owner: self.owner.into(),
            checked: false,
            taken_at,
            cluster_id: taken.cluster_id,
            etcd_version: taken.etcd_version,
            contents: taken.contents,
        })
    }

    async fn store(&self, key: &Key, receipt: Receipt) -> Result<Saved, Error> {
        if self.storage.exists(key).await? {
            return Err(Error::Taken(self.storage.name_of(key)));
        }
        let other = Receipt::read(&self.storage, key).await?;
        if other.is_some_and(|other| !other.checked) {
            return Err(Error::Busy(self.storage.name_of(&receipt::key_of(key)?)));
        }
        receipt.write(&self.storage, key).await?;
        let stored = async {
            self.storage.upload(self.scratch, key).await?;
            self.confirm(key, receipt).await
        };
        let stored = stored.await;
        if stored.is_err() {
            let _first_error_says_more = self.discard_own(key).await;
        }
        stored
    }

    /// Reads a backup as a restore would, and notes in its receipt that it is good.
    async fn confirm(&self, key: &Key, mut receipt: Receipt) -> Result<Saved, Error> {
        let path = self.storage.name_of(key);
        if fetch(&self.storage, key.as_ref(), self.scratch).await? != receipt.contents {
            return Err(Error::Altered(path));
        }
        receipt.checked = true;
        receipt.write(&self.storage, key).await?;
        Ok(Saved {
            path,
            receipt,
            retention_error: None,
        })
    }
}

/// Downloads a snapshot, and checks it.
pub async fn fetch(storage: &Storage, path: &str, to: &Path) -> Result<Contents, Error> {
    let key = storage::key(path, "")?;
    if storage.download(&key, to).await? {
        return check(to, &storage.name_of(&key));
    }
    Err(Error::Missing {
        path: storage.name_of(&key),
        hint: suggest(storage, &key).await,
    })
}

/// After a disaster, a user may know only the path of a series.
async fn suggest(storage: &Storage, start: &Key) -> String {
    let mut objects = storage.list(start).await.unwrap_or_default();
    objects.retain(|object| !object.location.as_ref().ends_with(receipt::SUFFIX));
    objects.sort_by_key(|object| object.last_modified);
    let newest = objects.iter().rev().take(MOST_SUGGESTED);
    let names = Vec::from_iter(newest.map(|object| storage.name_of(&object.location)));
    if names.is_empty() {
        return String::new();
    }
    format!(". The newest that start so are {}", names.join(", "))
}
