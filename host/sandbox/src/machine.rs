//! What all programs share: the engine, the imports, the threads, the slots and the memory.

use crate::engine::Compiler;
use crate::instance::Instance;
use crate::memory::MemoryBudget;
use crate::schedule::Scheduler;
use crate::slots::Slots;
use crate::world::World;
use crate::{engine, wasi};
use std::sync::Arc;
use wasmtime::Engine;
use wasmtime::component::Linker;

/// Adds the imports that a world has besides WASI.
pub type Link = fn(&mut Linker<Instance>, World) -> wasmtime::Result<()>;

pub struct Machine {
    pub engine: Engine,
    pub scheduler: Scheduler,
    pub slots: Slots,
    pub budget: Arc<MemoryBudget>,
    controller_imports: Linker<Instance>,
    renderer_imports: Linker<Instance>,
}

impl Machine {
    pub fn start(memory_budget: u64, link: Link, compiler: Compiler) -> wasmtime::Result<Self> {
        let engine = engine::pooled(compiler)?;
        let mut renderer_imports = Linker::new(&engine);
        wasi::add_to_linker(&mut renderer_imports)?;
        let mut controller_imports = renderer_imports.clone();
        link(&mut renderer_imports, World::Renderer)?;
        link(&mut controller_imports, World::Controller)?;
        Ok(Self {
            scheduler: Scheduler::start(&engine)?,
            slots: Slots::new(),
            budget: Arc::new(MemoryBudget::new(memory_budget)),
            controller_imports,
            renderer_imports,
            engine,
        })
    }

    pub fn imports(&self, world: World) -> &Linker<Instance> {
        match world {
            World::Controller => &self.controller_imports,
            World::Renderer => &self.renderer_imports,
        }
    }
}
