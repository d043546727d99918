//! Drives the `probe` guest, which runs scripts of host calls and misbehaviours. Its steps are
//! listed in `tests/guests/probe/src/step.rs`. It reconciles ServiceAccounts, since no test has
//! another use for those.

mod calls;
mod document;
mod rig;

pub use calls::{Calls, WithOptions, record_event};
pub use document::{Probe, module, watch};
pub use rig::{DENIED, DRIVER, OK, Rig, reports};
