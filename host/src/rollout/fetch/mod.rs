//! Gets a module's bytes and verifies them, before anything compiles them.

mod config_map;
mod cosign;
mod docker_config;
mod download;
mod error;
mod file;
mod follow;
pub mod oci;
mod registry;
mod sources;
mod transfer;

pub use config_map::config_maps;
pub use error::Error;
#[cfg(test)]
pub use error::SignatureError;
pub use file::{Folder, read_module};
pub use follow::Follower;
pub use sources::Sources;
