//! What the tests share. Objects, Plugin documents and log lines are all `serde_json::Value`.
//!
//! Tests share one API server, so each works in namespaces of its own and confines its Plugins to
//! them.

mod access;
mod accounts;
mod api;
mod audit;
mod cluster;
mod command;
mod control_plane;
pub mod crash;
mod daemon;
pub mod etcd;
mod folder;
pub mod gateway;
mod host;
pub mod https;
pub mod kind;
mod log;
mod object;
pub mod openssl;
pub mod pki;
pub mod probe;
pub mod prometheus;
pub mod proxy;
pub mod relay;
mod roles;
pub mod s3;
mod wait;

pub use access::{Access, account_user};
pub use accounts::Account;
pub use api::{Api, Attempt};
pub use cluster::Cluster;
pub use command::{COMPILE_CACHE, dist, oarlock, printed_plugin, stdout_of};
pub use daemon::Daemon;
pub use folder::Folder;
pub use host::Host;
pub use kind::Kind;
pub use log::{Line, Log, line};
pub use object::*;
pub use roles::ServiceAccount;
pub use serde_json::{Value, json};
pub use wait::{ensure, eventually, patiently, wait_as_long_as};
