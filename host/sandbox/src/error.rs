//! Why a module cannot be loaded, and why an invocation gives no result.

use oarlock_text::{clip, plain};
use std::time::Duration;

pub const LARGEST_MODULE: usize = 192 << 20;
/// What all host calls of one invocation may carry, in both directions.
pub(crate) const MOST_HOST_CALL_BYTES: usize = 256 << 20;

/// Why a module cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("the module is empty")]
    Empty,
    #[error("the module is larger than {} MiB", LARGEST_MODULE >> 20)]
    TooLarge,
    #[error("the module is not WebAssembly")]
    NotWasm,
    #[error(
        "the module is a core WebAssembly module, not a component: use the file that `oarlock \
         build` leaves"
    )]
    NotComponent,
    #[error("the module is truncated or invalid: {0}")]
    Invalid(String),
    #[error("the module is too costly to compile: {0}")]
    TooCostly(String),
    #[error("the module is too costly to compile: it takes more than {cpu_seconds} s of CPU time")]
    TooSlow { cpu_seconds: u64 },
    #[error("cannot run the compiler: {0}")]
    Compiler(#[from] std::io::Error),
    #[error("the host cannot load the compiled module: {0}")]
    Host(String),
    #[error("the component does not fit a world of oarlock:plugin@0.1: {0}")]
    WrongWorld(String),
}

impl LoadError {
    /// Whether the cause lies with this host, so that the same module may load later.
    pub fn is_host_trouble(&self) -> bool {
        matches!(self, Self::Compiler(_) | Self::Host(_))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot start the sandbox: {0}")]
pub struct StartError(pub(crate) String);

/// Why an invocation gave no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("the plugin trapped: {0}")]
    Trap(String),
    #[error("the plugin exceeded its memory limit of {} MiB (limits.memory)", .0 >> 20)]
    Memory(u64),
    #[error("the plugin exceeded its CPU time limit of {0:?} (limits.cpuTime)")]
    CpuTime(Duration),
    #[error("the plugin exceeded its time limit of {0:?} (limits.timeout)")]
    Timeout(Duration),
    #[error("the plugin did not answer in the time that the API server waits (timeoutSeconds)")]
    Late,
    #[error("the plugin exceeded its limit of {0} host calls (limits.hostCalls)")]
    HostCalls(u32),
    #[error("the plugin's host calls exceeded the limit of {} MiB in all", MOST_HOST_CALL_BYTES >> 20)]
    Bytes,
    /// It says nothing about the plugin.
    #[error("the host cannot run the plugin: {0}")]
    Host(String),
}

/// What the system refused the host, if that is what this error comes from.
pub(crate) fn host_trouble(error: &wasmtime::Error) -> Option<String> {
    let is_host_trouble = error.is::<rustix::io::Errno>()
        || error.is::<std::io::Error>()
        || error.is::<wasmtime::OutOfMemory>()
        || error.is::<wasmtime::PoolConcurrencyLimitError>();
    is_host_trouble.then(|| plain(clip(&format!("{error:#}"), 1024)))
}
