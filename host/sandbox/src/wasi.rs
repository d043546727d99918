//! Links enough WASI for ordinary toolchains. The clocks and random bytes come from the
//! [`Host`](crate::Host).

use crate::instance::Instance;
use crate::wasi_context::{LONGEST_RUN, Wasi};
use std::time::Duration;
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::{WasiCtxView, WasiView};

/// The version that wasmtime-wasi links. Guests that import an older 0.2 get it too.
const VERSION: &str = "0.2.12";
const MOST_RANDOM_BYTES: u64 = 64 << 10;

impl WasiView for Instance {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(Wasi::new);
        if !wasi.is_cut_off && self.cpu.unbroken() > LONGEST_RUN {
            wasi.cut_off();
        }
        wasi.view()
    }
}

pub fn add_to_linker(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    add_clock_and_random(linker.allow_shadowing(true))
}

/// These are effects like any other, so that a replay sees the same. They replace wasmtime-wasi's
/// own.
fn add_clock_and_random(linker: &mut Linker<Instance>) -> wasmtime::Result<()> {
    type Store<'a> = StoreContextMut<'a, Instance>;

    let mut clock = linker.instance(&format!("wasi:clocks/wall-clock@{VERSION}"))?;
    clock.func_wrap("resolution", |_, ()| {
        Ok((Datetime {
            seconds: 0,
            nanoseconds: 1,
        },))
    })?;
    clock.func_wrap_async("now", |mut store: Store, ()| {
        Box::new(async move {
            let time = now(store.data_mut()).await?;
            Ok((Datetime {
                seconds: time.as_secs(),
                nanoseconds: time.subsec_nanos(),
            },))
        })
    })?;

    let mut monotonic = linker.instance(&format!("wasi:clocks/monotonic-clock@{VERSION}"))?;
    monotonic.func_wrap_async("now", |mut store: Store, ()| {
        Box::new(async move {
            let nanoseconds = u64::try_from(now(store.data_mut()).await?.as_nanos())?;
            Ok((store
                .data_mut()
                .wasi
                .get_or_insert_with(Wasi::new)
                .advance_clock_to(nanoseconds),))
        })
    })?;

    for (interface, prefix) in [
        ("random", "get-random"),
        ("insecure", "get-insecure-random"),
    ] {
        let mut random = linker.instance(&format!("wasi:random/{interface}@{VERSION}"))?;
        random.func_wrap_async(
            &format!("{prefix}-bytes"),
            |mut store: Store, (length,): (u64,)| {
                Box::new(async move { Ok((random_bytes(store.data_mut(), length).await?,)) })
            },
        )?;
        random.func_wrap_async(&format!("{prefix}-u64"), |mut store: Store, ()| {
            Box::new(async move {
                Ok((u64::from_le_bytes(
                    random_bytes(store.data_mut(), 8).await?[..].try_into()?,
                ),))
            })
        })?;
    }
    Ok(())
}

async fn now(instance: &mut Instance) -> wasmtime::Result<Duration> {
    instance.begin_host_call(0).await?;
    instance.host.now().await
}

async fn random_bytes(instance: &mut Instance, length: u64) -> wasmtime::Result<Vec<u8>> {
    wasmtime::ensure!(
        length <= MOST_RANDOM_BYTES,
        "it asked for more than {MOST_RANDOM_BYTES} random bytes at once"
    );
    instance.begin_host_call(0).await?;
    let bytes = instance.host.random(length as usize).await?;
    instance.charge(bytes.len())?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_clock_that_is_replaced_is_the_one_that_wasmtime_links() {
        let mut linker = Linker::new(&wasmtime::Engine::default());
        wasmtime_wasi::p2::add_to_linker_async(&mut linker).unwrap();
        let error =
            add_clock_and_random(&mut linker).expect_err("VERSION must be that of wasmtime-wasi");
        assert!(error.to_string().contains("defined twice"), "{error}");
    }
}
