//! Enough WASI for ordinary toolchains: no files, environment or sockets.

use super::instance::Instance;
use crate::effect::{Call, Level, Reply};
use bytes::Bytes;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{HostMonotonicClock, WasiCtx, WasiCtxView, WasiView};

/// The version that wasmtime-wasi links. Guests that import an older 0.2 get it too.
const VERSION: &str = "0.2.12";
const KEPT_OUTPUT: usize = 64 << 10;
const MOST_RANDOM_BYTES: u64 = 64 << 10;
const MOST_RESOURCES: usize = 1024;
/// Code with no loop or function call between its WASI calls never yields. No compiler writes this much of it.
pub const LONGEST_RUN: Duration = Duration::from_millis(200);

/// Made on first use, since most calls need none of it.
pub struct Wasi {
    ctx: WasiCtx,
    table: ResourceTable,
    stdout: Capture,
    stderr: Capture,
    stopwatch: Stopwatch,
    pub is_cut_off: bool,
}

impl Wasi {
    fn new() -> Self {
        let (stdout, stderr) = (Capture::default(), Capture::default());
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
        Self { ctx, table, stdout, stderr, stopwatch, is_cut_off: false }
    }

    /// wasmtime-wasi's functions cannot be made to yield. With no resources, the costly ones trap.
    fn cut_off(&mut self) {
        self.ctx = WasiCtx::builder().allow_tcp(false).allow_udp(false).build();
        self.table = ResourceTable::new();
        self.table.set_max_capacity(0);
        self.is_cut_off = true;
    }

    pub fn output(&self) -> [(Level, String); 2] {
        [(Level::Info, &self.stdout), (Level::Warn, &self.stderr)]
            .map(|(level, capture)| (level, String::from_utf8_lossy(&capture.0.lock()).into_owned()))
    }
}

impl WasiView for Instance {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(Wasi::new);
        if !wasi.is_cut_off && self.cpu.unbroken() > LONGEST_RUN {
            wasi.cut_off();
        }
        WasiCtxView { ctx: &mut wasi.ctx, table: &mut wasi.table }
    }
}

pub fn add_to_linker(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    add_clock_and_random(linker.allow_shadowing(true))
}

/// These are effects like any other, so that a replay sees the same. They replace wasmtime-wasi's own.
fn add_clock_and_random(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
    type Store<'a> = StoreContextMut<'a, Instance>;

    let mut clock = linker.instance(&format!("wasi:clocks/wall-clock@{VERSION}"))?;
    clock.func_wrap("resolution", |_, ()| Ok((Datetime { seconds: 0, nanoseconds: 1 },)))?;
    clock.func_wrap_async("now", |mut store: Store, ()| {
        Box::new(async move {
            let time = now(store.data_mut()).await?;
            Ok((Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() },))
        })
    })?;

    let mut monotonic = linker.instance(&format!("wasi:clocks/monotonic-clock@{VERSION}"))?;
    monotonic.func_wrap_async("now", |mut store: Store, ()| {
        Box::new(async move {
            let nanoseconds = u64::try_from(now(store.data_mut()).await?.as_nanos())?;
            Ok((store.data_mut().wasi.get_or_insert_with(Wasi::new).stopwatch.advance_to(nanoseconds),))
        })
    })?;

    for (interface, prefix) in [("random", "get-random"), ("insecure", "get-insecure-random")] {
        let mut random = linker.instance(&format!("wasi:random/{interface}@{VERSION}"))?;
        random.func_wrap_async(&format!("{prefix}-bytes"), |mut store: Store, (length,): (u64,)| {
            Box::new(async move { Ok((random_bytes(store.data_mut(), length).await?,)) })
        })?;
        random.func_wrap_async(&format!("{prefix}-u64"), |mut store: Store, ()| {
            Box::new(async move { Ok((u64::from_le_bytes(random_bytes(store.data_mut(), 8).await?[..].try_into()?),)) })
        })?;
    }
    Ok(())
}

async fn now(instance: &mut Instance) -> wasmtime::Result<Duration> {
    match instance.perform(Ok(Call::Now), 0).await?? {
        Reply::Time(time) => Ok(time),
        _ => Err(super::bindings::mismatch()),
    }
}

/// Runs on from the monotonic time that the guest last read, since the guest sets its deadlines by that.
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

async fn random_bytes(instance: &mut Instance, length: u64) -> wasmtime::Result<Vec<u8>> {
    wasmtime::ensure!(length <= MOST_RANDOM_BYTES, "it asked for more than {MOST_RANDOM_BYTES} random bytes at once");
    match instance.perform(Ok(Call::Random(length as usize)), 0).await?? {
        Reply::Bytes(bytes) => Ok(bytes),
        _ => Err(super::bindings::mismatch()),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_that_is_replaced_is_the_one_that_wasmtime_links() {
        let mut linker = Linker::new(&wasmtime::Engine::default());
        wasmtime_wasi::p2::add_to_linker_async(&mut linker).unwrap();
        let error = add_clock_and_random(&mut linker).expect_err("VERSION must be that of wasmtime-wasi");
        assert!(error.to_string().contains("defined twice"), "{error}");
    }
}
