//! The part of WASI preview 1 that a module has while it is initialised.

use std::io::{Cursor, Read};
use wasmtime::{Caller, Extern, ExternType, Linker, Memory, Module, Result, StoreLimits, Val};

pub const MODULE: &str = "wasi_snapshot_preview1";
/// Libraries expect a program to have a name.
const ARGUMENTS: &[u8] = b"plugin\0";
const KEPT_OUTPUT: usize = 64 << 10;
const WALL_CLOCK: u32 = 0;
const SUCCESS: i32 = 0;
const BAD_DESCRIPTOR: i32 = 8;
const NO_SUCH_FILE: i32 = 44;
/// Where a subscription to a clock has its timeout.
const TIMEOUT_OFFSET: u32 = 24;
const EVENT_SIZE: usize = 32;

/// What a function that a plugin lacks returns: there are no files, and no descriptors for them.
pub fn errno_of_missing(function: &str) -> i32 {
    match function.starts_with("path_") {
        true => NO_SUCH_FILE,
        false => BAD_DESCRIPTOR,
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Interruption {
    #[error("it exited")]
    Exit,
    #[error("it drew random bytes")]
    Random,
}

pub struct Environment {
    pub limits: StoreLimits,
    input: Cursor<Vec<u8>>,
    output: Vec<u8>,
    /// The monotonic clock, which only sleeping moves. The wall clock stays at zero.
    nanoseconds: u64,
    is_runtime_seeded: bool,
}

impl Environment {
    pub fn new(input: Vec<u8>, limits: StoreLimits) -> Self {
        Self {
            limits,
            input: Cursor::new(input),
            output: Vec::new(),
            // Go takes zero for a broken clock.
            nanoseconds: 1,
            is_runtime_seeded: false,
        }
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.output).trim_end().to_owned()
    }
}

type Guest<'a> = Caller<'a, Environment>;

pub fn add_to_linker(linker: &mut Linker<Environment>, module: &Module) -> Result<()> {
    linker.allow_shadowing(true);
    for import in module.imports().filter(|import| import.module() == MODULE) {
        if let ExternType::Func(signature) = import.ty() {
            let errno = errno_of_missing(import.name());
            linker.func_new(MODULE, import.name(), signature, move |_, _, results| {
                results.fill(Val::I32(errno));
                Ok(())
            })?;
        }
    }
    linker
        .func_wrap(MODULE, "args_sizes_get", args_sizes_get)?
        .func_wrap(MODULE, "args_get", args_get)?
        .func_wrap(MODULE, "environ_sizes_get", environ_sizes_get)?
        .func_wrap(MODULE, "clock_time_get", clock_time_get)?
        .func_wrap(MODULE, "random_get", random_get)?
        .func_wrap(MODULE, "fd_read", fd_read)?
        .func_wrap(MODULE, "fd_write", fd_write)?
        .func_wrap(MODULE, "poll_oneoff", poll_oneoff)?
        .func_wrap(MODULE, "sched_yield", || SUCCESS)?
        .func_wrap(MODULE, "proc_exit", proc_exit)?;
    Ok(())
}

fn args_sizes_get(mut guest: Guest, count: u32, size: u32) -> Result<i32> {
    write(&mut guest, count, &1u32.to_le_bytes())?;
    write(&mut guest, size, &(ARGUMENTS.len() as u32).to_le_bytes())
}

fn args_get(mut guest: Guest, pointers: u32, buffer: u32) -> Result<i32> {
    write(&mut guest, pointers, &buffer.to_le_bytes())?;
    write(&mut guest, buffer, ARGUMENTS)
}

fn environ_sizes_get(mut guest: Guest, count: u32, size: u32) -> Result<i32> {
    write(&mut guest, count, &0u32.to_le_bytes())?;
    write(&mut guest, size, &0u32.to_le_bytes())
}

fn clock_time_get(mut guest: Guest, clock: u32, _precision: u64, time: u32) -> Result<i32> {
    let nanoseconds = match clock {
        WALL_CLOCK => 0,
        _ => guest.data().nanoseconds,
    };
    write(&mut guest, time, &nanoseconds.to_le_bytes())
}

/// A language's runtime seeds itself first of all, and its SDK does so again in each call. Any
/// later draw may be for a key.
fn random_get(mut guest: Guest, buffer: u32, length: u32) -> Result<i32> {
    if std::mem::replace(&mut guest.data_mut().is_runtime_seeded, true) {
        return Err(Interruption::Random.into());
    }
    let (bytes, _) = slice(&mut guest, buffer, length)?;
    bytes.fill(1);
    Ok(SUCCESS)
}

/// Like `fd_write`, it uses only the first buffer, as WASI allows.
fn fd_read(
    mut guest: Guest,
    _descriptor: u32,
    buffers: u32,
    _count: u32,
    done: u32,
) -> Result<i32> {
    let (bytes, environment) = first_buffer(&mut guest, buffers)?;
    let length = environment.input.read(bytes)? as u32;
    write(&mut guest, done, &length.to_le_bytes())
}

fn fd_write(
    mut guest: Guest,
    _descriptor: u32,
    buffers: u32,
    _count: u32,
    done: u32,
) -> Result<i32> {
    let (bytes, environment) = first_buffer(&mut guest, buffers)?;
    let room = KEPT_OUTPUT - environment.output.len();
    environment.output.extend(bytes.iter().take(room));
    let length = bytes.len() as u32;
    write(&mut guest, done, &length.to_le_bytes())
}

/// With no descriptors to wait for, the first subscription is to the clock.
fn poll_oneoff(
    mut guest: Guest,
    subscriptions: u32,
    events: u32,
    _count: u32,
    done: u32,
) -> Result<i32> {
    let timeout = read(&mut guest, subscriptions.saturating_add(TIMEOUT_OFFSET))?;
    let clock = &mut guest.data_mut().nanoseconds;
    *clock = clock.saturating_add(u64::from_le_bytes(timeout));
    write(&mut guest, events, &[0; EVENT_SIZE])?;
    write(&mut guest, done, &1u32.to_le_bytes())
}

fn proc_exit(_code: u32) -> Result<()> {
    Err(Interruption::Exit.into())
}

fn first_buffer<'a>(
    guest: &'a mut Guest,
    buffers: u32,
) -> Result<(&'a mut [u8], &'a mut Environment)> {
    let address = u32::from_le_bytes(read(guest, buffers)?);
    let length = u32::from_le_bytes(read(guest, buffers.saturating_add(4))?);
    slice(guest, address, length)
}

fn slice<'a>(
    guest: &'a mut Guest,
    address: u32,
    length: u32,
) -> Result<(&'a mut [u8], &'a mut Environment)> {
    let (memory, environment) = memory(guest)?.data_and_store_mut(guest);
    let start = address as usize;
    let bytes = memory.get_mut(start..start + length as usize);
    let bytes = bytes.ok_or_else(|| wasmtime::format_err!("a buffer is out of bounds"))?;
    Ok((bytes, environment))
}

fn read<const LENGTH: usize>(guest: &mut Guest, address: u32) -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    memory(guest)?.read(guest, address as usize, &mut bytes)?;
    Ok(bytes)
}

fn write(guest: &mut Guest, address: u32, bytes: &[u8]) -> Result<i32> {
    memory(guest)?.write(guest, address as usize, bytes)?;
    Ok(SUCCESS)
}

fn memory(guest: &mut Guest) -> Result<Memory> {
    let memory = guest.get_export("memory").and_then(Extern::into_memory);
    memory.ok_or_else(|| wasmtime::format_err!("it exports no memory"))
}
