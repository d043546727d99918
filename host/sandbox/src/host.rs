//! The seam between a guest and the world. The sandbox itself has no effects.

use crate::memory::MemoryMeter;
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::time::Duration;

/// How much a line of a guest's log matters. Recordings store it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Trace,
    Debug,
    Info,
    Warn,
    Error,
}

/// Serves one instance. These are the effects that the sandbox's own WASI needs. The functions that
/// the embedder links get at the same value through [`Instance::host`](crate::Instance::host).
#[async_trait::async_trait]
pub trait Host: Any + Send {
    /// Comes first. The meter is for memory that the host holds on the guest's behalf.
    fn begin(&mut self, meter: MemoryMeter);

    /// Takes a line that is within the bounds of the log.
    async fn log(&mut self, level: Level, message: String);

    /// The time since the Unix epoch. An error traps the guest.
    async fn now(&mut self) -> wasmtime::Result<Duration>;

    /// An error traps the guest.
    async fn random(&mut self, length: usize) -> wasmtime::Result<Vec<u8>>;

    /// Hears the functions that the guest was in when it trapped, the innermost first.
    fn trapped(&mut self, frames: Vec<String>);
}
