//! Enough WASI for ordinary toolchains: no files, environment or sockets.

use super::instance::Instance;
use crate::effect::{Call, Level, Reply};
use bytes::Bytes;
use parking_lot::Mutex;
use std::sync::Arc;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

/// The version that wasmtime-wasi links. Guests that import an older 0.2 get it too.
const VERSION: &str = "0.2.12";
const KEPT_OUTPUT: usize = 64 << 10;
const MOST_RANDOM_BYTES: u64 = 64 << 10;
const MOST_RESOURCES: usize = 1024;

/// Made on first use, since most calls need none of it.
pub struct Wasi {
    ctx: WasiCtx,
    table: ResourceTable,
    stdout: Capture,
    stderr: Capture,
}

impl Wasi {
    fn new() -> Self {
        let (stdout, stderr) = (Capture::default(), Capture::default());
        let ctx = WasiCtx::builder()
            .stdout(stdout.clone())
            .stderr(stderr.clone())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false)
            .max_random_size(MOST_RANDOM_BYTES)
            .insecure_random_seed(0)
            .build();
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_RESOURCES);
        Self { ctx, table, stdout, stderr }
    }

    pub fn output(&self) -> [(Level, String); 2] {
        [(Level::Info, &self.stdout), (Level::Warn, &self.stderr)]
            .map(|(level, capture)| (level, String::from_utf8_lossy(&capture.0.lock()).into_owned()))
    }
}

impl WasiView for Instance {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Wasi { ctx, table, .. } = self.wasi.get_or_insert_with(Wasi::new);
        WasiCtxView { ctx, table }
    }
}

pub fn add_to_linker(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    add_clock_and_random(linker.allow_shadowing(true))
}

/// These two are effects like any other, so they replace wasmtime-wasi's own.
fn add_clock_and_random(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
    type Store<'a> = StoreContextMut<'a, Instance>;

    let mut clock = linker.instance(&format!("wasi:clocks/wall-clock@{VERSION}"))?;
    clock.func_wrap("resolution", |_, ()| Ok((Datetime { seconds: 0, nanoseconds: 1 },)))?;
    clock.func_wrap_async("now", |mut store: Store, ()| {
        Box::new(async move {
            match store.data_mut().perform(Ok(Call::Now), 0).await?? {
                Reply::Time(time) => Ok((Datetime { seconds: time.as_secs(), nanoseconds: time.subsec_nanos() },)),
                _ => Err(super::bindings::mismatch()),
            }
        })
    })?;

    let mut random = linker.instance(&format!("wasi:random/random@{VERSION}"))?;
    random.func_wrap_async("get-random-bytes", |mut store: Store, (length,): (u64,)| {
        Box::new(async move { Ok((random_bytes(store.data_mut(), length).await?,)) })
    })?;
    random.func_wrap_async("get-random-u64", |mut store: Store, ()| {
        Box::new(async move { Ok((u64::from_le_bytes(random_bytes(store.data_mut(), 8).await?[..].try_into()?),)) })
    })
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
