//! The state of one instance, and the limits on it.

use super::engine::{INSTANCES_PER_COMPONENT, MEMORIES_PER_COMPONENT, TABLES_PER_COMPONENT};
use super::wasi::Wasi;
use crate::effect::{Call, Effects, Level, Reply, clip};
use oarlock_contract::Failure;
use std::time::Duration;
use wasmtime::{ResourceLimiter, Trap, WasmBacktrace};

/// The most that one host call or one result may carry out of a guest.
pub const LARGEST_ARGUMENT: usize = 8 << 20;
const MOST_BYTES: usize = 256 << 20;
const MOST_LOG_LINES: u32 = 200;
const LONGEST_LOG_LINE: usize = 16 << 10;
const MOST_LOG_BYTES: usize = 256 << 10;
const LONGEST_FAILURE: usize = 8 << 10;
const BACKTRACE_FRAMES: usize = 8;

/// What one call may use.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub memory: u64,
    pub cpu_time: Duration,
    pub timeout: Duration,
    pub host_calls: u32,
}

/// Why a call gave no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("the plugin trapped: {0}")]
    Trap(String),
    #[error("the plugin exceeded its memory limit of {} MiB (limits.memory)", .0 >> 20)]
    Memory(u64),
    #[error("the plugin exceeded its CPU time limit of {0:?} (limits.cpuTime)")]
    CpuTime(Duration),
    #[error("the plugin exceeded its time limit of {0:?} (limits.timeout)")]
    Timeout(Duration),
    #[error("the plugin exceeded its limit of {0} host calls (limits.hostCalls)")]
    HostCalls(u32),
    #[error("the plugin's host calls exceeded the limit of {} MiB in all", MOST_BYTES >> 20)]
    Bytes,
}

pub struct Instance {
    effects: Box<dyn Effects>,
    allowance: Allowance,
    pub wasi: Option<Wasi>,
    memory: u64,
    calls: u32,
    bytes: usize,
    log_lines: u32,
    log_bytes: usize,
    /// A panic's text is logged just before the trap.
    last_words: Option<String>,
}

impl Instance {
    pub fn new(effects: Box<dyn Effects>, allowance: Allowance) -> Self {
        Self {
            effects,
            allowance,
            wasi: None,
            memory: 0,
            calls: 0,
            bytes: 0,
            log_lines: 0,
            log_bytes: 0,
            last_words: None,
        }
    }

    /// `size` is that of the call's arguments. The outer error traps the guest; the inner one is its to handle.
    pub async fn perform(&mut self, call: Result<Call, Failure>, size: usize) -> Result<Result<Reply, Failure>, Fault> {
        self.calls += 1;
        if self.calls > self.allowance.host_calls {
            return Err(Fault::HostCalls(self.allowance.host_calls));
        }
        self.charge(size)?;
        self.last_words = None;
        let reply = match call {
            Ok(call) => self.effects.perform(call).await,
            Err(failure) => Err(failure),
        };
        // A failure's text may quote the arguments.
        let reply =
            reply.map_err(|failure| Failure { message: clip(&failure.message, LONGEST_FAILURE).into(), ..failure });
        self.charge(reply.as_ref().map_or_else(|failure| failure.message.len(), Reply::size))?;
        Ok(reply)
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes += bytes;
        if self.bytes > MOST_BYTES { Err(Fault::Bytes) } else { Ok(()) }
    }

    /// Lines past the bounds are dropped, so that a talkative plugin still does its work.
    pub async fn log(&mut self, level: Level, text: &str) {
        let text = clip(text, LONGEST_LOG_LINE);
        self.last_words = (level == Level::Error).then(|| clip(text, 1024).to_owned());
        if self.is_log_full() {
            return;
        }
        self.log_lines += 1;
        self.log_bytes += text.len();
        let _ = self.effects.perform(Call::Log(level, text.to_owned())).await;
        if self.is_log_full() {
            let notice = "this call has reached its log limit; later lines are dropped";
            let _ = self.effects.perform(Call::Log(Level::Warn, notice.into())).await;
        }
    }

    fn is_log_full(&self) -> bool {
        self.log_lines >= MOST_LOG_LINES || self.log_bytes >= MOST_LOG_BYTES
    }

    /// Logs what the guest wrote to stdout and stderr.
    pub async fn flush(&mut self) {
        let output = self.wasi.take().map(|wasi| wasi.output());
        for (level, text) in output.into_iter().flatten() {
            for line in text.lines() {
                self.log(level, line).await;
            }
        }
    }

    pub fn fault(&mut self, error: &wasmtime::Error) -> Fault {
        if let Some(fault) = error.downcast_ref::<Fault>() {
            return fault.clone();
        }
        let cause = error.downcast_ref::<Trap>().map_or_else(|| error.root_cause().to_string(), Trap::to_string);
        let frames = error.downcast_ref::<WasmBacktrace>().map(WasmBacktrace::frames).unwrap_or_default();
        let names: Vec<&str> = frames.iter().take(BACKTRACE_FRAMES).filter_map(|frame| frame.func_name()).collect();
        tracing::debug!(frames = clip(&names.join(" < "), 4096), "backtrace of the trap");
        Fault::Trap(self.last_words.take().unwrap_or_else(|| clip(&cause, 1024).to_owned()))
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes as u64);
        if self.memory > self.allowance.memory {
            return Err(Fault::Memory(self.allowance.memory).into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for Instance {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        INSTANCES_PER_COMPONENT as usize
    }

    fn tables(&self) -> usize {
        TABLES_PER_COMPONENT as usize
    }

    fn memories(&self) -> usize {
        MEMORIES_PER_COMPONENT as usize
    }
}
