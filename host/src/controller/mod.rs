//! One controller plugin at work: from a change in a watch, through the queue, to an invocation of
//! `reconcile`.

mod active;
mod inbox;
mod invoker;
mod mapper;
mod outcome;
mod primary;
mod queue;
#[cfg(test)]
mod queue_property;
mod reconciler;
mod revision;
mod runner;
mod throttle;
mod trigger;
mod watched;

pub use active::{Active, NotReady};
pub use invoker::Platform;
pub use outcome::{Ending, Observer, Report};
pub use revision::{DescribeError, Guest, Revision, allowance};
pub use runner::Runner;
