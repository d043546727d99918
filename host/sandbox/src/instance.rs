//! The state of one instance, and the limits on it.

use crate::cpu_time::CpuTime;
use crate::engine::{INSTANCES_PER_COMPONENT, MEMORIES_PER_COMPONENT, TABLES_PER_COMPONENT};
use crate::error::{Fault, MOST_HOST_CALL_BYTES, host_trouble};
use crate::host::{Host, Level};
use crate::memory::MemoryMeter;
use crate::ticker::TICK;
use crate::wasi_context::{self, Wasi};
use oarlock_text::{clip, plain};
use std::any::Any;
use std::time::Duration;
use wasmtime::{FrameInfo, ResourceLimiterAsync, Trap, WasmBacktrace};

/// The most that one host call or one result may carry out of a guest.
pub const LARGEST_ARGUMENT: usize = 8 << 20;
const MOST_LOG_LINES: u32 = 200;
const LONGEST_LOG_LINE: usize = 16 << 10;
const MOST_LOG_BYTES: usize = 256 << 10;

/// What one invocation may use.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub memory: u64,
    pub cpu_time: Duration,
    pub timeout: Duration,
    pub host_calls: u32,
}

#[derive(Default)]
struct LogVolume {
    lines: u32,
    bytes: usize,
}

impl LogVolume {
    fn is_full(&self) -> bool {
        self.lines >= MOST_LOG_LINES || self.bytes >= MOST_LOG_BYTES
    }
}

/// What the host keeps about a guest while it runs.
pub struct Instance {
    pub(crate) host: Box<dyn Host>,
    allowance: Allowance,
    pub(crate) cpu: CpuTime,
    pub(crate) wasi: Option<Wasi>,
    memory: u64,
    /// The allowance, with what does not count against it.
    most_memory: u64,
    meter: MemoryMeter,
    host_calls: u32,
    bytes: usize,
    log: LogVolume,
    /// Counted apart, so that lines which are usually hidden never crowd out a warning.
    debug_log: LogVolume,
    /// A panic's text is logged just before the trap.
    last_words: Option<String>,
}

impl Instance {
    pub(crate) fn new(
        mut host: Box<dyn Host>,
        allowance: Allowance,
        most_memory: u64,
        meter: MemoryMeter,
    ) -> Self {
        host.begin(meter.clone());
        Self {
            host,
            allowance,
            cpu: CpuTime::default(),
            wasi: None,
            memory: 0,
            most_memory,
            meter,
            host_calls: 0,
            bytes: 0,
            log: LogVolume::default(),
            debug_log: LogVolume::default(),
            last_words: None,
        }
    }

    /// The value that serves this instance, if it has this type.
    pub fn host<H: Host>(&mut self) -> Option<&mut H> {
        let host: &mut dyn Any = &mut *self.host;
        host.downcast_mut()
    }

    pub fn meter(&self) -> &MemoryMeter {
        &self.meter
    }

    /// Counts a host call and its arguments against the limits.
    pub async fn begin_host_call(&mut self, argument_bytes: usize) -> Result<(), Fault> {
        self.give_way().await?;
        self.host_calls += 1;
        if self.host_calls > self.allowance.host_calls {
            return Err(Fault::HostCalls(self.allowance.host_calls));
        }
        self.last_words = None;
        self.charge(argument_bytes)
    }

    /// Epochs are checked only at loops and function entries, so a run of host calls would never
    /// yield by itself.
    pub async fn give_way(&mut self) -> Result<(), Fault> {
        if self.cpu.unbroken() > TICK {
            tokio::task::yield_now().await;
        }
        self.check_cpu_time()
    }

    pub(crate) fn check_cpu_time(&self) -> Result<(), Fault> {
        if self.cpu.get() > self.allowance.cpu_time {
            Err(Fault::CpuTime(self.allowance.cpu_time))
        } else {
            Ok(())
        }
    }

    /// Counts bytes that a host call carries against the limit.
    pub fn charge(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes += bytes;
        if self.bytes > MOST_HOST_CALL_BYTES {
            Err(Fault::Bytes)
        } else {
            Ok(())
        }
    }

    /// Lines past the bounds are dropped, so that a talkative plugin still does its work.
    pub async fn log(&mut self, level: Level, text: &str) {
        let text = clip(text, LONGEST_LOG_LINE);
        self.last_words = (level == Level::Error).then(|| clip(text, 1024).to_owned());
        let (volume, notice_level, dropped) = match level {
            Level::Trace | Level::Debug => {
                (&mut self.debug_log, Level::Debug, "debug and trace lines")
            }
            Level::Info | Level::Warn | Level::Error => (&mut self.log, Level::Warn, "lines"),
        };
        if volume.is_full() {
            return;
        }
        volume.lines += 1;
        volume.bytes += text.len();
        self.host.log(level, text.to_owned()).await;
        if volume.is_full() {
            let message =
                format!("this call has reached its log limit; later {dropped} are dropped");
            self.host.log(notice_level, message).await;
        }
    }

    /// Logs what the guest wrote to stdout and stderr.
    pub(crate) async fn flush(&mut self) {
        let output = self.wasi.take().map(|wasi| wasi.output());
        for (level, text) in output.into_iter().flatten() {
            for line in text.lines() {
                self.log(level, line).await;
            }
        }
    }

    pub(crate) fn fault(&mut self, error: &wasmtime::Error) -> Fault {
        let frames = error
            .downcast_ref::<WasmBacktrace>()
            .map(WasmBacktrace::frames)
            .unwrap_or_default();
        let names = Vec::from_iter(frames.iter().map(function_name));
        tracing::debug!(
            frames = clip(&names.join(" < "), 4096),
            "backtrace of the trap"
        );
        self.host.trapped(names);
        if let Some(fault) = error.downcast_ref::<Fault>() {
            return fault.clone();
        }
        // Once the guest runs, such an error may come from a host call that it has provoked.
        if frames.is_empty()
            && let Some(cause) = host_trouble(error)
        {
            return Fault::Host(cause);
        }
        if self.wasi.as_ref().is_some_and(|wasi| wasi.is_cut_off) {
            // If it broke both, its own limit is the one to name.
            if self.cpu.get() + self.cpu.unbroken() > self.allowance.cpu_time {
                return Fault::CpuTime(self.allowance.cpu_time);
            }
            return Fault::Trap(format!(
                "it made WASI calls for {:?} without a pause",
                wasi_context::LONGEST_RUN
            ));
        }
        let cause = error
            .downcast_ref::<Trap>()
            .map_or_else(|| error.root_cause().to_string(), Trap::to_string);
        // wasmtime does not export this error's type.
        if cause.contains("fuel allocated for hostcalls") {
            return Fault::Trap(format!(
                "an argument or result is larger than {} MiB",
                LARGEST_ARGUMENT >> 20
            ));
        }

        Fault::Trap(plain(clip(&self.last_words.take().unwrap_or(cause), 1024)))
    }

    /// Growth past a memory's or table's own maximum just fails, and costs nothing.
    async fn grow(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
        unit: usize,
    ) -> wasmtime::Result<bool> {
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        let bytes = desired.saturating_sub(current).saturating_mul(unit);
        self.memory = self.memory.saturating_add(bytes as u64);
        if self.memory > self.most_memory {
            return Err(Fault::Memory(self.allowance.memory).into());
        }
        self.meter.grow_guest_to(self.memory).await?;
        Ok(true)
    }
}

fn function_name(frame: &FrameInfo) -> String {
    let Some(name) = frame.func_name() else {
        return format!("function {}", frame.func_index());
    };
    format!("{:#}", rustc_demangle::demangle(clip(name, 1024)))
}

#[async_trait::async_trait]
impl ResourceLimiterAsync for Instance {
    async fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, 1).await
    }

    /// The guest would take the system's refusal for its own lack of memory, and trap.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        match host_trouble(&error) {
            Some(cause) => Err(Fault::Host(cause).into()),
            None => Ok(()),
        }
    }

    async fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(current, desired, maximum, size_of::<usize>())
            .await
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc::{Sender, channel};

    struct Levels(Sender<Level>);

    #[async_trait::async_trait]
    impl Host for Levels {
        fn begin(&mut self, _: MemoryMeter) {}

        async fn log(&mut self, level: Level, _: String) {
            self.0.send(level).unwrap();
        }

        async fn now(&mut self) -> wasmtime::Result<Duration> {
            unreachable!()
        }

        async fn random(&mut self, _: usize) -> wasmtime::Result<Vec<u8>> {
            unreachable!()
        }

        fn trapped(&mut self, _: Vec<String>) {}
    }

    #[tokio::test]
    async fn debug_lines_are_bounded_and_leave_room_for_an_error() {
        let (sender, logged) = channel();
        let allowance = Allowance {
            memory: 0,
            cpu_time: Duration::ZERO,
            timeout: Duration::ZERO,
            host_calls: 0,
        };
        let mut instance = Instance::new(
            Box::new(Levels(sender)),
            allowance,
            0,
            MemoryMeter::default(),
        );
        for level in [Level::Trace; 300]
            .into_iter()
            .chain([Level::Debug, Level::Error])
        {
            instance.log(level, "text").await;
        }
        let notice = Level::Debug;
        assert_eq!(
            Vec::from_iter(logged.try_iter()),
            [&[Level::Trace; 200][..], &[notice, Level::Error]].concat()
        );
    }
}
