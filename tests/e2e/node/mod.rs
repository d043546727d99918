//! Tests with real pods. `make test-node` runs them inside the cluster that `tests/node/run`
//! starts.

pub mod etcd;
mod identity;
mod install;
mod recordings;
pub mod release;
mod rollout;
mod webhooks;

use crate::support::Kind;
use std::path::PathBuf;

const VOLUMES: Kind = Kind::new("v1", "PersistentVolume", "persistentvolumes");

fn node_folder() -> PathBuf {
    std::env::var_os("OARLOCK_NODE").unwrap().into()
}

fn volume_folder() -> PathBuf {
    node_folder().join("volumes")
}
