//! Tools for those who write plugins.

pub mod accounts;
pub mod control_plane;
mod conversion;
pub mod crds;
pub mod envtest;
mod port;
pub mod project;
pub mod scaffold;
pub mod scenario;
pub mod sources;
pub mod toolchain;
