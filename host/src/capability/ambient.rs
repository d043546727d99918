//! The log, the clock and random bytes, which the sandbox's own WASI asks for. They are host calls
//! like any other, so that a replay sees the same.

use super::dispatcher::Dispatcher;
use super::telemetry::{self, Telemetry};
use super::wasi::{self, Wasi};
use super::wire::wrong_reply;
use crate::record::{Moment, Reply};
use oarlock_sandbox::{Host, Level, MemoryMeter};
use std::time::Duration;

#[async_trait::async_trait]
impl Host for Dispatcher {
    fn begin(&mut self, meter: MemoryMeter) {
        if let Self::Live { invocation, .. } = self
            && let Ok(session) = invocation.session_mut()
        {
            session.memory = meter;
        }
    }

    async fn log(&mut self, level: Level, message: String) {
        let _cannot_fail = self
            .dispatch::<Telemetry>(telemetry::Call::Log { level, message })
            .await;
    }

    async fn now(&mut self) -> wasmtime::Result<Duration> {
        match self.dispatch::<Wasi>(wasi::Call::Now).await? {
            Reply::Time(time) => Ok(time),
            _ => Err(wrong_reply()),
        }
    }

    async fn random(&mut self, length: usize) -> wasmtime::Result<Vec<u8>> {
        match self.dispatch::<Wasi>(wasi::Call::Random(length)).await? {
            Reply::Bytes(bytes) => Ok(bytes),
            _ => Err(wrong_reply()),
        }
    }

    fn trapped(&mut self, frames: Vec<String>) {
        if let Self::Replay(player) = self {
            player.report(Moment::Backtrace(frames));
        }
    }
}
