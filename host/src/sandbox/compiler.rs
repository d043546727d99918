//! Compiles in a child process, so that a hostile module can exhaust only that, and its memory goes back to the system.

use super::{LoadError, engine};
use crate::effect::clip;
use bytes::Bytes;
use rustix::process::{Resource, Rlimit, setrlimit};
use std::io::{Read, Write};
use std::process::{ExitCode, Stdio};
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Semaphore;

/// The hidden subcommand that runs [`serve`].
pub const SUBCOMMAND: &str = "compile-child";
const MEMORY: u64 = 2 << 30;
const TIME: Duration = Duration::from_secs(180);
const THREADS: usize = 4;
const REFUSED: u8 = 3;

/// Two, so that one slow module does not hold up the rest.
static CHILDREN: Semaphore = Semaphore::const_new(2);

pub(super) async fn compile(wasm: Bytes) -> Result<Vec<u8>, LoadError> {
    let _turn = CHILDREN.acquire().await;
    // On Linux this is the running binary even after an upgrade has replaced its file.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(THREADS);
    let mut child = Command::new(program)
        .arg(SUBCOMMAND)
        .env("RAYON_NUM_THREADS", threads.to_string())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let stdin = child.stdin.take();
    let run = async {
        if let Some(mut stdin) = stdin {
            // If the child died early, its exit status says more than the broken pipe.
            let _ = stdin.write_all(&wasm).await;
        }
        child.wait_with_output().await
    };
    let late = |_| LoadError::TooCostly(format!("it took more than {TIME:?}"));
    let output = tokio::time::timeout(TIME, run).await.map_err(late)??;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(code) if code == i32::from(REFUSED) => {
            Err(LoadError::Invalid(clip(String::from_utf8_lossy(&output.stderr).trim(), 1024).to_owned()))
        }
        _ => Err(LoadError::TooCostly(format!(
            "the compiler, with {} GiB of memory, ended with {}",
            MEMORY >> 30,
            output.status
        ))),
    }
}

/// The child's side: a component on stdin, machine code on stdout.
pub fn serve() -> ExitCode {
    let run = || {
        // These fail only where a stricter limit already holds.
        let _ = setrlimit(Resource::Data, Rlimit { current: Some(MEMORY), maximum: Some(MEMORY) });
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
        let mut wasm = Vec::new();
        std::io::stdin().read_to_end(&mut wasm)?;
        let code = wasmtime::Engine::new(&engine::config())?.precompile_component(&wasm)?;
        let mut stdout = std::io::stdout();
        stdout.write_all(&code)?;
        wasmtime::Result::<()>::Ok(stdout.flush()?)
    };
    run().map_or_else(
        |error| {
            eprintln!("{error:#}");
            ExitCode::from(REFUSED)
        },
        |()| ExitCode::SUCCESS,
    )
}
