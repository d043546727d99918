//! The fake host's side of the imports.

use super::{STATE, State, with_state};
use crate::telemetry::Level;
use jiff::Timestamp;

pub use super::handles::{etcd_call, http_send, pki, render, secrets};

pub mod kube {
    pub use crate::testing::kube::{
        apply, create, delete, finalize, get, list, patch, record_event,
    };
}

/// Code that only reports can be tested with no fake host.
fn report(note: impl FnOnce(&mut State)) {
    STATE.with_borrow_mut(|state| state.as_mut().map(note));
}

pub fn log(level: Level, message: &str) {
    report(|state| state.logs.push((level, message.to_owned())));
}

pub fn add_to_counter(name: &str, _labels: &[(String, String)], amount: u64) {
    report(|state| *state.metrics.entry(name.to_owned()).or_default() += amount as f64);
}

pub fn set_gauge(name: &str, _labels: &[(String, String)], value: f64) {
    report(|state| _ = state.metrics.insert(name.to_owned(), value));
}

pub fn now() -> Timestamp {
    with_state(|state| state.now)
}

/// Counts up, so that tests repeat exactly.
pub fn random(length: usize) -> Vec<u8> {
    with_state(|state| {
        let next = || {
            state.random = state.random.wrapping_add(1);
            state.random
        };
        std::iter::repeat_with(next).take(length).collect()
    })
}
