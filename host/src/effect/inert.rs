use super::{Call, Effects, Reply};
use oarlock_contract::Failure;
use std::time::Duration;

/// No capabilities. The clock and the random bytes are zero, since language runtimes read them as they start.
pub struct Inert {
    pub keep_log: bool,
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
            Call::Now => Ok(Reply::Time(Duration::ZERO)),
            Call::Random(length) => Ok(Reply::Bytes(vec![0; length])),
            _ => Err(Failure::denied("this export runs with no capabilities")),
        }
    }
}
