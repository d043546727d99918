//! Effects for the exports that have no capabilities: `describe`, and a renderer's `render`.

use super::{Call, Effects, Reply};
use oarlock_contract::Failure;
use std::time::{Duration, SystemTime};

/// Only the log, the clock and random bytes.
pub struct Inert {
    pub keep_log: bool,
    /// The clock and the random bytes are zero. A description must be the same on every host, and language runtimes read
    /// both as they start.
    pub is_repeatable: bool,
}

#[async_trait::async_trait]
impl Effects for Inert {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure> {
        match call {
            Call::Log { level, message } if self.keep_log => {
                level.log(&message);
                Ok(Reply::Nothing)
            }
            Call::Log { .. } | Call::Metric(_) => Ok(Reply::Nothing),
            Call::Now if self.is_repeatable => Ok(Reply::Time(Duration::ZERO)),
            Call::Random(length) if self.is_repeatable => Ok(Reply::Bytes(vec![0; length])),
            Call::Now => Ok(now()),
            Call::Random(length) => random(length),
            _ => Err(Failure::denied("this export runs with no capabilities")),
        }
    }
}

pub fn now() -> Reply {
    Reply::Time(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

pub fn random(length: usize) -> Result<Reply, Failure> {
    let mut bytes = vec![0; length];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Failure::unavailable("the system has no random bytes"))?;
    Ok(Reply::Bytes(bytes))
}
