//! Loads modules, each once however many Plugins use it.

use crate::cache::Cache;
use crate::compiler::Effort;
use crate::engine::Compiler;
use crate::error::{LARGEST_MODULE, LoadError, StartError};
use crate::machine::{Link, Machine};
use crate::module_store::ModuleStore;
use crate::program::Program;
use bytes::Bytes;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use wasmtime::component::Component;

pub struct Options {
    pub cache_dir: PathBuf,
    /// The memory that all invocations may use together.
    pub memory_budget: u64,
    /// Whether programs keep their module's bytes.
    pub keeps_modules: bool,
    pub link: Link,
    pub compiler: Compiler,
}

type Slot = Arc<tokio::sync::Mutex<Weak<Program>>>;

pub struct Sandbox {
    machine: Arc<Machine>,
    cache: Cache,
    modules: ModuleStore,
    keeps_modules: bool,
    /// By digest, so that Plugins with one module share its code and compile it once.
    programs: Mutex<HashMap<String, Slot>>,
}

impl Sandbox {
    pub fn new(options: Options) -> Result<Self, StartError> {
        let machine = Machine::start(options.memory_budget, options.link, options.compiler);
        let machine = machine.map_err(|error| StartError(format!("{error:#}")))?;
        Ok(Self {
            cache: Cache::open(&options.cache_dir, &machine.engine, options.compiler),
            modules: ModuleStore::open(&options.cache_dir),
            machine: Arc::new(machine),
            keeps_modules: options.keeps_modules,
            programs: Mutex::default(),
        })
    }

    /// Compiles, type-checks and pre-links a component. `digest` must be that of `wasm`.
    pub async fn load(&self, wasm: Bytes, digest: &str) -> Result<Arc<Program>, LoadError> {
        self.load_within(wasm, digest, Effort::FULL).await
    }

    /// The same, with a bound on the compiler.
    pub async fn load_within(
        &self,
        wasm: Bytes,
        digest: &str,
        effort: Effort,
    ) -> Result<Arc<Program>, LoadError> {
        check_component(&wasm)?;
        let kept = self.keeps_modules.then(|| wasm.clone());
        let program = self
            .share_program(
                digest,
                self.cache
                    .component(&self.machine.engine, wasm, digest, effort),
            )
            .await?;
        if let Some(wasm) = kept {
            program.module.get_or_init(|| wasm);
        }
        Ok(program)
    }

    /// Keeps a module's bytes on disk for [`Self::stored_module`], as far as there is room.
    pub async fn store_module(&self, wasm: Bytes, digest: &str) {
        self.modules.put(wasm, digest).await;
    }

    pub async fn stored_module(&self, digest: &str) -> Option<Bytes> {
        self.modules.get(digest).await
    }

    /// A module that was compiled before, if it is still loaded or in the cache.
    pub async fn load_compiled(&self, digest: &str) -> Option<Arc<Program>> {
        hex::decode(digest).ok()?;
        let cached = async {
            self.cache
                .lookup(&self.machine.engine, digest)
                .await
                .ok_or(LoadError::Empty)
        };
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
                Arc::strong_count(slot) > 1
                    || slot
                        .try_lock()
                        .is_ok_and(|program| program.strong_count() > 0)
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

    /// The runtime of each lane.
    pub fn lanes(&self) -> [tokio::runtime::Handle; 2] {
        self.machine.scheduler.lanes()
    }

    /// The highest memory limit that an invocation may have.
    pub fn largest_memory_limit(&self) -> u64 {
        self.machine.budget.largest_allowance()
    }

    /// What all invocations use now.
    pub fn memory_in_use(&self) -> u64 {
        self.machine.budget.used()
    }
}

/// Refuses what its size or its first bytes show to be no component.
pub fn check_component(wasm: &[u8]) -> Result<(), LoadError> {
    match wasm {
        [] => Err(LoadError::Empty),
        _ if wasm.len() > LARGEST_MODULE => Err(LoadError::TooLarge),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => Err(LoadError::NotComponent),
        [0, b'a', b's', b'm', ..] => Ok(()),
        _ => Err(LoadError::NotWasm),
    }
}
