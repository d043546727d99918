//! Runs untrusted WebAssembly: compiles it, limits it, and turns its imports into [`crate::effect::Call`]s.

mod admission;
mod bindings;
mod cache;
pub mod compiler;
mod engine;
mod instance;
mod program;
mod schedule;
mod ticker;
mod wasi;

pub use instance::{Allowance, Fault};
pub use program::{Export, Invocation, Program, World};
pub use schedule::Turn;

use admission::Admission;
use bytes::Bytes;
use cache::Cache;
use parking_lot::Mutex;
use schedule::Scheduler;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use wasmtime::component::Component;

pub const LARGEST_MODULE: usize = 64 << 20;

pub struct Options {
    pub cache_dir: PathBuf,
    /// The sum of the memory limits of the calls that may run at once.
    pub memory_budget: u64,
    /// Whether programs keep their module's bytes.
    pub keeps_modules: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the module is empty")]
    Empty,
    #[error("the module is larger than {} MiB", LARGEST_MODULE >> 20)]
    TooLarge,
    #[error("the module is not WebAssembly")]
    NotWasm,
    #[error("the module is a core WebAssembly module, not a component: use the file that `oarlock build` leaves")]
    NotComponent,
    #[error("the module is truncated or invalid: {0}")]
    Invalid(String),
    #[error("the module is too costly to compile: {0}")]
    TooCostly(String),
    #[error("cannot run the compiler: {0}")]
    Compiler(#[from] std::io::Error),
    #[error("the component does not fit a world of oarlock:plugin@0.1: {0}")]
    WrongWorld(String),
}

#[derive(Debug, thiserror::Error)]
#[error("cannot start the sandbox: {0}")]
pub struct StartError(String);

/// What all programs share.
struct Machine {
    engine: wasmtime::Engine,
    linkers: bindings::Linkers,
    scheduler: Scheduler,
    admission: Admission,
}

type Slot = Arc<tokio::sync::Mutex<Weak<Program>>>;

pub struct Sandbox {
    machine: Arc<Machine>,
    cache: Cache,
    keeps_modules: bool,
    /// By digest, so that Plugins with one module share its code and compile it once.
    programs: Mutex<HashMap<String, Slot>>,
}

/// The SHA-256 of some bytes, in hex.
pub fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

impl Sandbox {
    pub fn new(options: Options) -> Result<Self, StartError> {
        let start = || {
            let engine = engine::pooled()?;
            let machine = Machine {
                linkers: bindings::Linkers::new(&engine)?,
                scheduler: Scheduler::start(&engine)?,
                admission: Admission::new(options.memory_budget),
                engine,
            };
            let cache = Cache::open(&options.cache_dir, &machine.engine);
            wasmtime::Result::<_>::Ok(Self {
                machine: Arc::new(machine),
                cache,
                keeps_modules: options.keeps_modules,
                programs: Mutex::default(),
            })
        };
        start().map_err(|error| StartError(format!("{error:#}")))
    }

    /// Compiles, type-checks and pre-links a component. `digest` must be that of `wasm`.
    pub async fn load(&self, wasm: Bytes, digest: &str) -> Result<Arc<Program>, LoadError> {
        match *wasm {
            [] => return Err(LoadError::Empty),
            _ if wasm.len() > LARGEST_MODULE => return Err(LoadError::TooLarge),
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => return Err(LoadError::NotComponent),
            [0, b'a', b's', b'm', ..] => {}
            _ => return Err(LoadError::NotWasm),
        }
        let kept = self.keeps_modules.then(|| wasm.clone());
        let program = self.share_program(digest, self.cache.component(&self.machine.engine, wasm, digest)).await?;
        kept.into_iter().for_each(|wasm| _ = program.module.set(wasm));
        Ok(program)
    }

    /// A module that was compiled before, if it is still loaded or in the cache.
    pub async fn load_compiled(&self, digest: &str) -> Option<Arc<Program>> {
        hex::decode(digest).ok()?;
        let cached = async { self.cache.lookup(&self.machine.engine, digest).await.ok_or(LoadError::Empty) };
        self.share_program(digest, cached).await.ok()
    }

    async fn share_program(
        &self,
        digest: &str,
        component: impl Future<Output = Result<Component, LoadError>>,
    ) -> Result<Arc<Program>, LoadError> {
        let slot = {
            let mut programs = self.programs.lock();
            programs.retain(|_, slot| {
                Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|program| program.strong_count() > 0)
            });
            programs.entry(digest.to_owned()).or_default().clone()
        };
        let mut shared = slot.lock().await;
        if let Some(program) = shared.upgrade() {
            return Ok(program);
        }
        let program = Arc::new(Program::link(self.machine.clone(), &component.await?)?);
        *shared = Arc::downgrade(&program);
        Ok(program)
    }

    /// The guests' threads, which are apart from watches and probes.
    pub fn runtime(&self) -> &tokio::runtime::Handle {
        self.machine.scheduler.fast_lane()
    }

    /// How many calls with this memory limit one plugin may have at once: 0 if even one is too much.
    pub fn share(&self, memory: u64) -> usize {
        self.machine.admission.share(memory)
    }
}
