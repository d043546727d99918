//! The Plugin resource: its types, its CRD, and reading it from files.

pub mod crd;
pub mod documents;
mod module;
mod plugin;
mod rollout;
mod signers;
mod status;
mod structural;
mod units;
pub mod yaml;

pub use module::*;
pub use plugin::*;
pub use rollout::*;
pub use signers::*;
pub use status::*;
pub use units::{ByteSize, Span};
