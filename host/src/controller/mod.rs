//! One controller plugin at work: its triggers, its queue and its loop.

mod active;
mod brake;
mod mapping;
mod outcome;
mod primary;
mod queue;
#[cfg(test)]
mod queue_property;
mod reconcile;
mod recording;
mod revision;
mod runner;
mod trigger;

pub use active::{Active, NotReady};
pub use outcome::{Ending, Observer, Report};
pub use revision::{DescribeError, Guest, Revision, allowance};
pub use runner::Runner;

use crate::capability::Services;
use crate::record::Archive;
use crate::sandbox::Sandbox;
use std::sync::Arc;

/// What every plugin runs on.
#[derive(Clone)]
pub struct Platform {
    pub services: Arc<Services>,
    pub sandbox: Arc<Sandbox>,
    /// Where reconciles are recorded, if they are.
    pub archive: Option<Arc<Archive>>,
}
