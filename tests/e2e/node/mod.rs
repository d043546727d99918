//! Tests with real pods. `make test-node` runs them inside the cluster that `tests/node/run`
//! starts.

mod etcd;
mod install;
mod recordings;
mod release;
mod rollout;

use crate::support::Kind;
use std::path::{Path, PathBuf};

const VOLUMES: Kind = Kind::new("v1", "PersistentVolume", "persistentvolumes");

fn volume_folder() -> PathBuf {
    Path::new(&std::env::var_os("OARLOCK_NODE").unwrap()).join("volumes")
}
