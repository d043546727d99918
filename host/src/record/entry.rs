//! How a host call appears in a recording. Each capability says so for its own.

use oarlock_sandbox::Level;
use serde::Serialize;
use serde_json::Value;

/// What a recording and a replay make of one host call.
pub enum Entry {
    /// It is not recorded, and in a replay it succeeds.
    Omitted,
    /// It is recorded for people. Another build may log otherwise and still do the same.
    Log { level: Level, message: String },
    /// It is recorded with its reply. Another build may look at the clock more or less often.
    Clock,
    /// It is recorded with its reply, and a replay must make the same one.
    Call { masked: Value, exposure: Exposure },
}

/// How a recorded host call could give a secret away, even when it is masked.
#[derive(Clone, Copy, PartialEq)]
pub enum Exposure {
    None,
    /// Its reply is a value from a handle.
    RevealsValue,
    /// Its reply is random bytes, from which the plugin may make a password.
    DrawsRandomBytes,
    /// It puts a value of the plugin's own where secrets are kept.
    StoresOwnValue,
}

impl Entry {
    /// `masked` must hold no secret. Its JSON is part of the recording format, so it may only gain.
    pub fn call(masked: &impl Serialize, exposure: Exposure) -> Self {
        Self::Call {
            masked: serde_json::to_value(masked).unwrap_or_default(),
            exposure,
        }
    }
}
