//! Modules with several controllers, with timers, or with a filter.

mod any_key;
mod commands;
mod filters;
mod guards;
mod queues;
mod timers;
mod trials;

use crate::support::*;

const HOUR_MS: u64 = 3_600_000;

/// What the probe logs as a reconcile, or a run of a timer, begins.
fn saw() -> Line {
    Line::default().containing("message", r#"{"saw":"#)
}

/// The probe's filter goes by this annotation.
fn valued(value: &str) -> Value {
    json!({"metadata": {"annotations": {"value": value}}})
}

/// For a controller that has only the objects with a label.
fn selecting(selector: &str) -> Value {
    json!({"primary": {"labelSelector": selector}})
}
