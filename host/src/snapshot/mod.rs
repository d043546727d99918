//! Takes, stores, checks and fetches snapshots of etcd, for `oarlock snapshot`.
//!
//! That command runs in a pod of its own, beside the data and with the credentials mounted. So
//! neither passes through a plugin, or through a host that runs plugins.

mod aws;
mod backup;
mod bolt;
mod check;
mod etcd;
mod receipt;
mod retention;
mod storage;

pub use aws::Bucket;
pub use backup::{Backup, fetch};
pub use check::{Contents, copy_database};
pub use etcd::Members;
pub use storage::Storage;

use std::io;
use std::path::PathBuf;

/// Each is shown in a resource's status, so none quotes a credential or a key of etcd.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Settings(String),
    #[error("cannot take a snapshot: {0}")]
    Etcd(String),
    #[error("cannot {action} {path}: {cause}")]
    Storage {
        action: &'static str,
        path: String,
        cause: String,
    },
    #[error("there is no {path}{hint}")]
    Missing { path: String, hint: String },
    #[error("{0} exists already, and a backup never replaces anything: choose another path")]
    Taken(String),
    #[error(
        "another backup has begun at this path: choose another, or delete {0} if that one is dead"
    )]
    Busy(String),
    #[error("{name} is no sound snapshot")]
    Unsound { name: String, source: check::Fault },
    #[error("{0} reads back as other bytes than were written")]
    Altered(String),
}

impl Error {
    fn file(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::File {
            path: path.into(),
            source,
        }
    }
}
