//! Initialises a core module once, and saves its state as a new module that starts from there.
//!
//! The module runs with a little of WASI preview 1 and nothing else: it reads its input from stdin,
//! and its clock starts at zero. So one module and one input always give the same snapshot.

mod preview1;

pub use preview1::{MODULE as PREVIEW1, errno_of_missing};

use crate::engine::{self, Compiler};
use oarlock_text::clip;
use preview1::{Environment, Interruption};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use wasmtime::{
    Engine, Instance, Linker, Module, Store, StoreLimitsBuilder, Trap, Val, WasmBacktrace,
};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

/// The export with which WASI has a library initialised.
const INITIALIZE: &str = "_initialize";
const MEMORY: usize = 512 << 20;
const TIME: Duration = Duration::from_secs(120);
const MOST_FRAMES: usize = 12;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the module cannot be initialised ahead of time: {0}")]
    Unfit(String),
    /// With what it printed.
    #[error("{0}")]
    Exited(String),
    #[error(
        "it draws random bytes, which would then be the same in every call, and readable in the module: draw them where they are used{0}"
    )]
    DrawsRandomBytes(String),
    #[error("it did not finish within {TIME:?}{0}")]
    Timeout(String),
    #[error("it trapped: {0}")]
    Trap(String),
}

pub struct Snapshot {
    pub module: Vec<u8>,
    /// What the module printed meanwhile.
    pub output: String,
}

/// Runs the module's initialisation, and then its export `prepare`. It blocks.
pub fn take(module: &[u8], prepare: &str, input: Vec<u8>) -> Result<Snapshot, Error> {
    let unfit = |error: wasmtime::Error| Error::Unfit(format!("{error:#}"));
    let mut wizer = Wizer::new();
    wizer.init_func(prepare);
    let (context, instrumented) = wizer.instrument(module).map_err(unfit)?;
    let (mut store, instance) = instantiate(&instrumented, input).map_err(unfit)?;

    let mut exports = Vec::new();
    for name in [INITIALIZE, prepare] {
        exports.push(
            instance
                .get_typed_func::<(), ()>(&mut store, name)
                .map_err(unfit)?,
        );
    }
    let engine = store.engine().clone();
    let run = || {
        exports
            .iter()
            .try_for_each(|export| export.call(&mut store, ()))
    };
    let ending = within_time(&engine, run);
    let output = store.data().output();
    if let Err(error) = ending {
        return Err(explain(&error, output));
    }

    let mut state = State { store, instance };
    let module = futures::executor::block_on(wizer.snapshot(&context, &mut state));
    Ok(Snapshot {
        module: module.map_err(unfit)?,
        output,
    })
}

fn instantiate(module: &[u8], input: Vec<u8>) -> wasmtime::Result<(Store<Environment>, Instance)> {
    // The code runs once.
    let engine = Engine::new(&engine::config(Compiler::Baseline))?;
    let module = Module::new(&engine, module)?;
    let mut linker = Linker::new(&engine);
    preview1::add_to_linker(&mut linker, &module)?;
    linker.define_unknown_imports_as_traps(&module)?;

    let limits = StoreLimitsBuilder::new().memory_size(MEMORY).build();
    let mut store = Store::new(&engine, Environment::new(input, limits));
    store.limiter(|environment| &mut environment.limits);
    store.set_epoch_deadline(1);
    let instance = linker.instantiate(&mut store, &module)?;
    Ok((store, instance))
}

/// Interrupts the engine's guests if the work takes too long.
fn within_time<T>(engine: &Engine, work: impl FnOnce() -> T) -> T {
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            if finished.recv_timeout(TIME) == Err(RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        });
        let result = work();
        drop(running);
        result
    })
}

fn explain(error: &wasmtime::Error, output: String) -> Error {
    let backtrace = error.downcast_ref::<WasmBacktrace>();
    let frames = backtrace.map(WasmBacktrace::frames).unwrap_or_default();
    let names = frames.iter().filter_map(|frame| frame.func_name());
    let lines = names
        .take(MOST_FRAMES)
        .map(|name| format!("\n  in {}", clip(name, 256)));
    let place = String::from_iter(lines);
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(Interruption::Exit), _) => Error::Exited(output),
        (Some(Interruption::Random), _) => Error::DrawsRandomBytes(place),
        // That is how a panic ends, once it has been printed.
        (None, Some(Trap::UnreachableCodeReached)) if !output.is_empty() => Error::Exited(output),
        (None, Some(Trap::Interrupt)) => Error::Timeout(place),
        (None, _) => Error::Trap(format!("{}{place}\n{output}", error.root_cause())),
    }
}

/// Wizer's own needs features of wasmtime that the host is built without.
struct State {
    store: Store<Environment>,
    instance: Instance,
}

/// Wizer asks only for the exports that it has added, and has refused globals of other types.
impl InstanceState for State {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        let global = self.instance.get_global(&mut self.store, name);
        match global.map(|global| global.get(&mut self.store)) {
            Some(Val::I32(value)) => SnapshotVal::I32(value),
            Some(Val::I64(value)) => SnapshotVal::I64(value),
            Some(Val::F32(bits)) => SnapshotVal::F32(bits),
            Some(Val::F64(bits)) => SnapshotVal::F64(bits),
            Some(Val::V128(value)) => SnapshotVal::V128(value.as_u128()),
            _ => unreachable!("{name} is an exported number"),
        }
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        let memory = self.instance.get_memory(&mut self.store, name);
        contents(memory.map_or(&[], |memory| memory.data(&self.store)));
    }
}
