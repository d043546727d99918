//! One controller plugin at work: from a change in a watch, through the queue, to an invocation of
//! `reconcile`.

mod active;
mod activity;
mod deletions;
mod finalizer_owner;
mod inbox;
mod invoker;
mod judge;
mod mapper;
mod primary;
mod queue;
#[cfg(test)]
mod queue_property;
mod reconciler;
mod revision;
mod runner;
mod scope;
mod throttle;
mod trigger;
mod watch_set;
mod watched;

pub use active::{Active, NotReady};
pub use activity::Activity;
pub use invoker::Platform;
pub use judge::{Assignment, Ending, Judge, Purpose, Report, Touch};
pub use revision::{DescribeError, Guest, Revision, allowance, revision_name};
pub use runner::Runner;
pub use watched::{Health, Watched};
