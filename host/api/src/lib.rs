//! Oarlock's resources: their types, their CRDs, and reading Plugins from files.

mod account;
pub mod crd;
pub mod documents;
mod id;
mod module;
mod plugin;
mod rollout;
mod signers;
mod status;
mod structural;
mod tenant;
mod units;
pub mod yaml;

pub use account::ServiceAccount;
pub use id::PluginId;
pub use module::*;
pub use plugin::*;
pub use rollout::*;
pub use signers::*;
pub use status::*;
pub use tenant::*;
pub use units::{ByteSize, Span};
