//! One instance's WASI state: no files, environment or sockets, and its output kept for the log.

use crate::host::Level;
use bytes::Bytes;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wasmtime::component::ResourceTable;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{HostMonotonicClock, WasiCtx, WasiCtxView};

const KEPT_OUTPUT: usize = 64 << 10;
const MOST_RESOURCES: usize = 1024;
/// Code with no loop or function call between its WASI calls never yields. No compiler writes this
/// much of it.
pub const LONGEST_RUN: Duration = Duration::from_millis(200);

/// Made on first use, since most invocations need none of it.
pub struct Wasi {
    ctx: WasiCtx,
    table: ResourceTable,
    stdout: Capture,
    stderr: Capture,
    stopwatch: Stopwatch,
    pub is_cut_off: bool,
}

impl Wasi {
    pub fn new() -> Self {
        let stdout = Capture::default();
        let stderr = Capture::default();
        let stopwatch = Stopwatch(Arc::new(Mutex::new((0, Instant::now()))));
        let ctx = WasiCtx::builder()
            .monotonic_clock(stopwatch.clone())
            .stdout(stdout.clone())
            .stderr(stderr.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .insecure_random_seed(0)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_RESOURCES);
        Self {
            ctx,
            table,
            stdout,
            stderr,
            stopwatch,
            is_cut_off: false,
        }
    }

    /// wasmtime-wasi's functions cannot be made to yield. With no resources, the costly ones trap.
    pub fn cut_off(&mut self) {
        self.ctx = WasiCtx::builder().allow_tcp(false).allow_udp(false).build();
        self.table = ResourceTable::new();
        self.table.set_max_capacity(0);
        self.is_cut_off = true;
    }

    pub fn view(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.ctx,
            table: &mut self.table,
        }
    }

    /// Moves the monotonic clock forward, never back, and gives its reading.
    pub fn advance_clock_to(&self, nanoseconds: u64) -> u64 {
        self.stopwatch.advance_to(nanoseconds)
    }

    pub fn output(&self) -> [(Level, String); 2] {
        [(Level::Info, &self.stdout), (Level::Warn, &self.stderr)].map(|(level, capture)| {
            (
                level,
                String::from_utf8_lossy(&capture.0.lock()).into_owned(),
            )
        })
    }
}

/// Runs on from the monotonic time that the guest last read, since the guest sets its deadlines by
/// that.
#[derive(Clone)]
struct Stopwatch(Arc<Mutex<(u64, Instant)>>);

impl Stopwatch {
    fn advance_to(&self, nanoseconds: u64) -> u64 {
        let mut reading = self.0.lock();
        *reading = (reading.0.max(nanoseconds), Instant::now());
        reading.0
    }
}

impl HostMonotonicClock for Stopwatch {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        let (nanoseconds, read_at) = *self.0.lock();
        nanoseconds.saturating_add(read_at.elapsed().as_nanos() as u64)
    }
}

/// Keeps the start of a stream and drops the rest. A full pipe would fail the guest instead.
#[derive(Clone, Default)]
struct Capture(Arc<Mutex<Vec<u8>>>);

impl IsTerminal for Capture {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Capture {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    /// Only WASI 0.3 asks for this, and it is not linked.
    fn async_stream(&self) -> Box<dyn tokio::io::AsyncWrite + Send + Sync> {
        Box::new(tokio::io::sink())
    }
}

#[async_trait::async_trait]
impl Pollable for Capture {
    async fn ready(&mut self) {}
}

impl OutputStream for Capture {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        let mut kept = self.0.lock();
        let room = KEPT_OUTPUT - kept.len();
        kept.extend_from_slice(&bytes[..bytes.len().min(room)]);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(KEPT_OUTPUT)
    }
}
