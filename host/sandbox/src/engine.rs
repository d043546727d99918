//! wasmtime's settings.

use crate::slots::SLOTS;
use wasmtime::{
    Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, Strategy,
};

pub const MEMORIES_PER_COMPONENT: u32 = 2;
pub const TABLES_PER_COMPONENT: u32 = 8;
pub const INSTANCES_PER_COMPONENT: u32 = 128;
/// Go puts every function into a table.
const TABLE_ELEMENTS: usize = 500_000;

/// Which of wasmtime's compilers makes the machine code.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compiler {
    /// Cranelift.
    Optimizing,
    /// Winch. It is many times as quick, its code is slower, and it knows fewer proposals.
    Baseline,
}

/// The settings that compiled code depends on. The compiler's process uses them too.
pub fn config(compiler: Compiler) -> Config {
    let mut config = Config::new();
    config.strategy(match compiler {
        Compiler::Optimizing => Strategy::Cranelift,
        Compiler::Baseline => Strategy::Winch,
    });
    // Backtraces name functions, and need no offsets.
    config
        .epoch_interruption(true)
        .native_unwind_info(false)
        .generate_address_map(false);
    config
}

/// The pool is sized so that every invocation that has a slot fits, whatever its component.
pub fn pooled(compiler: Compiler) -> wasmtime::Result<Engine> {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(SLOTS)
        .total_stacks(SLOTS)
        .max_core_instances_per_component(INSTANCES_PER_COMPONENT)
        .total_core_instances(SLOTS * INSTANCES_PER_COMPONENT)
        .max_memories_per_component(MEMORIES_PER_COMPONENT)
        .max_memories_per_module(MEMORIES_PER_COMPONENT)
        .total_memories(SLOTS * MEMORIES_PER_COMPONENT)
        .max_tables_per_component(TABLES_PER_COMPONENT)
        .max_tables_per_module(TABLES_PER_COMPONENT)
        .total_tables(SLOTS * TABLES_PER_COMPONENT)
        .table_elements(TABLE_ELEMENTS)
        .max_component_instance_size(32 << 20)
        .max_core_instance_size(24 << 20)
        .max_unused_warm_slots(16)
        .linear_memory_keep_resident(2 << 20)
        .table_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    let pooling = InstanceAllocationStrategy::Pooling(pool);
    Engine::new(config(compiler).allocation_strategy(pooling)).or_else(|error| {
        tracing::warn!(
            error = format!("{error:#}"),
            "cannot reserve the instance pool, so calls will be slower"
        );
        Engine::new(&config(compiler))
    })
}
