//! Modules with several controllers, with timers, or with a filter.

mod commands;
mod filters;
mod queues;
mod timers;
mod trials;

use crate::support::*;

const HOUR_MS: u64 = 3_600_000;

/// What the probe logs as a reconcile, or a run of a timer, begins.
fn saw() -> Line {
    Line::default().containing("message", r#"{"saw":"#)
}

/// For a controller that has only the objects with a label.
fn selecting(selector: &str) -> Value {
    json!({"primary": {"labelSelector": selector}})
}
