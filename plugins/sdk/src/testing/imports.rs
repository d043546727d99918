//! The fake host's side of the imports.

use super::state::{STATE, State, with_state};
use crate::telemetry::Level;
use jiff::Timestamp;

pub use super::servers::{etcd_call, http_send, render};
pub(crate) use super::{kube, pki, secrets};

/// Code that only reports can be tested with no fake host.
fn report(note: impl FnOnce(&mut State)) {
    STATE.with_borrow_mut(|state| {
        if let Some(state) = state {
            note(state);
        }
    });
}

pub fn log(level: Level, message: &str) {
    report(|state| state.logs.push((level, message.to_owned())));
}

pub fn add_to_counter(name: &str, _labels: &[(String, String)], amount: u64) {
    report(|state| *state.metrics.entry(name.to_owned()).or_default() += amount as f64);
}

pub fn set_gauge(name: &str, _labels: &[(String, String)], value: f64) {
    report(|state| {
        state.metrics.insert(name.to_owned(), value);
    });
}

pub fn now() -> Timestamp {
    with_state(|state| state.now)
}

/// Counts up, so that tests repeat exactly.
pub fn random(length: usize) -> Vec<u8> {
    with_state(|state| {
        let mut bytes = Vec::with_capacity(length);
        for _ in 0..length {
            state.last_random_byte = state.last_random_byte.wrapping_add(1);
            bytes.push(state.last_random_byte);
        }
        bytes
    })
}
