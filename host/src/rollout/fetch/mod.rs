//! Gets a module's bytes and verifies them, before anything compiles them.

mod allowed;
mod budget;
mod config_map;
mod download;
mod error;
mod file;
mod follow;
mod link;
pub mod login;
pub mod oci;
mod reference;
mod registry;
mod request_error;
mod signature;
mod sources;
mod transfer;
mod transport_error;

pub use allowed::check_source;
pub use config_map::config_maps;
pub use error::Error;
pub use file::{Folder, read_module};
pub use follow::Follower;
pub use reference::{credential_in, parse_reference};
pub use registry::Access;
#[cfg(test)]
pub use signature::SignatureError;
pub use sources::{Fetched, Sources, pull};
