//! Deletes the backups of a series that are no longer wanted.

use super::Error;
use super::receipt::{self, Receipt};
use super::storage::{self, Storage};
use object_store::path::Path as Key;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::num::NonZeroUsize;

const LARGEST_RECEIPT: u64 = 64 << 10;
/// Of a series that grows without end, only so many are read. Each attempt tidies after the last.
const MOST_RECENT: usize = 8;

/// A backup with one of our receipts.
struct Stored {
    key: Key,
    receipt: Receipt,
    is_present: bool,
}

/// One owner's backups under one path.
pub struct Series<'a> {
    pub storage: &'a Storage,
    /// What their names start with.
    pub start: Key,
    pub owner: &'a str,
    /// How many good ones to keep. All, if unset.
    pub keep: Option<NonZeroUsize>,
}

impl Series<'_> {
    /// Deletes what killed attempts have left, and the oldest good backups beyond `keep`. `newest`
    /// has just been checked, and stays whatever the clocks say.
    pub async fn prune(&self, newest: Option<&Key>) -> Result<(), Error> {
        let keep = self.keep.map_or(usize::MAX, NonZeroUsize::get);
        for key in unwanted(self.find().await?, newest, keep) {
            receipt::discard(self.storage, &key).await?;
        }
        Ok(())
    }

    /// Leaves out a snapshot that someone has replaced since we wrote it.
    async fn find(&self) -> Result<Vec<Stored>, Error> {
        let objects = self.storage.list(&self.start).await?;
        let by_key: HashMap<_, _> = objects
            .iter()
            .map(|object| (&object.location, object))
            .collect();
        let mut receipts = Vec::new();
        for object in objects
            .iter()
            .filter(|object| object.size <= LARGEST_RECEIPT)
        {
            if let Some(path) = object.location.as_ref().strip_suffix(receipt::SUFFIX) {
                receipts.push((storage::key(path, "")?, object.last_modified));
            }
        }
        if self.keep.is_none() {
            receipts.sort_by_key(|(_, written)| Reverse(*written));
            receipts.truncate(MOST_RECENT);
        }

        let mut found = Vec::new();
        for (key, written) in receipts {
            let receipt = Receipt::read(self.storage, &key).await?;
            let Some(receipt) = receipt.filter(|receipt| receipt.owner == self.owner) else {
                continue;
            };
            let snapshot = by_key.get(&key);
            let is_replaced = snapshot.is_some_and(|snapshot| {
                snapshot.size != receipt.contents.size
                    || (receipt.checked && snapshot.last_modified > written)
            });
            if !is_replaced {
                found.push(Stored {
                    is_present: snapshot.is_some(),
                    key,
                    receipt,
                });
            }
        }
        Ok(found)
    }
}

/// The newest backup of each cluster ID stays too. Otherwise a cluster that has started anew, and
/// empty, would push out all that is left of the old one.
fn unwanted(mut stored: Vec<Stored>, newest: Option<&Key>, keep: usize) -> Vec<Key> {
    stored.sort_by_key(|backup| {
        (
            Some(&backup.key) != newest,
            Reverse(backup.receipt.taken_at),
        )
    });
    let mut clusters = HashSet::new();
    let mut good = 0;
    let mut unwanted = Vec::new();
    for backup in stored {
        if backup.receipt.checked && backup.is_present {
            good += 1;
            let is_newest_of_cluster = clusters.insert(backup.receipt.cluster_id);
            if good <= keep || is_newest_of_cluster {
                continue;
            }
        }
        if Some(&backup.key) != newest {
            unwanted.push(backup.key);
        }
    }
    unwanted
}

#[cfg(test)]
mod tests {
    use super::*;
    use jiff::Timestamp;

    #[test]
    fn only_good_backups_count_and_the_newest_of_each_cluster_stays() {
        // The clock has gone back before the last.
        let history = [
            ("old cluster, older", "a", 1, true, true),
            ("old cluster, newest", "a", 2, true, true),
            ("third", "b", 4, true, true),
            ("second", "b", 5, true, true),
            ("never read back", "b", 6, false, true),
            ("deleted by hand", "b", 7, true, false),
            ("just written", "b", 3, true, true),
        ];
        let stored = history.map(|(name, cluster, second, checked, is_present)| Stored {
            key: name.into(),
            receipt: Receipt {
                checked,
                cluster_id: cluster.into(),
                taken_at: Timestamp::from_second(second).unwrap(),
                ..Receipt::default()
            },
            is_present,
        });
        assert_eq!(
            unwanted(stored.into(), Some(&"just written".into()), 2),
            [
                "deleted by hand",
                "never read back",
                "third",
                "old cluster, older"
            ]
            .map(Key::from)
        );
    }
}
