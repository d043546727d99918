//! The ways in which a hook fails.

use crate::Config;
use oarlock_sdk::{Error, Result};
use std::hint::black_box;

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fault {
    Trap,
    Spin,
    Hog,
    Error,
}

/// Fails if the configuration or the order says so.
pub fn obey(config: &Config, order: &str) -> Result<()> {
    let tag = &config.tag;
    let ordered = match order.strip_prefix("fail-") {
        Some(target) => (target == tag).then_some(Fault::Trap),
        None => serde_json::from_value(order.into()).ok(),
    };
    match config.fault.or(ordered) {
        None => Ok(()),
        Some(Fault::Trap) => panic!("told to trap"),
        Some(Fault::Spin) => loop {
            black_box(tag);
        },
        Some(Fault::Hog) => loop {
            black_box(vec![1_u8; 16 << 20].leak());
        },
        Some(Fault::Error) => Err(Error::new("told to fail")),
    }
}
