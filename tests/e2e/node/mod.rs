//! Tests with real pods. `make test-node` runs them inside the cluster that `tests/node/run`
//! starts.

mod etcd;
mod install;
mod release;
mod rollout;
