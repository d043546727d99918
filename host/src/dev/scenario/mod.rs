//! What `oarlock test` works with: scenarios as their files give them, a cluster that is reset for
//! each, and a host that tells when its plugins are idle.

pub mod answers;
pub mod checks;
pub mod format;
pub mod host;
pub mod manifest;
mod marker;
pub mod objects;
pub mod pattern;
mod roles;
mod snapshot;
pub mod suite;
pub mod test_cluster;
mod webhooks;
pub mod witness;
