//! One controller plugin at work: its triggers, its queue and its loop.

mod active;
mod outcome;
mod queue;
mod reconcile;
mod revision;
mod runner;
mod trigger;

pub use active::{Active, NotReady};
pub use outcome::{Ending, Observer, Report};
pub use revision::{DescribeError, Guest, Revision, allowance};
pub use runner::Runner;

use crate::capability::Services;
use crate::sandbox::Sandbox;
use std::sync::Arc;

/// What every plugin runs on.
#[derive(Clone)]
pub struct Platform {
    pub services: Arc<Services>,
    pub sandbox: Arc<Sandbox>,
}
