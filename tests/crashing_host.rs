//! The host, but it kills itself once its plugins have made `CRASH_AFTER_WRITES` writes. The last
//! write is carried out, and the plugin never hears of it.

use rustix::process::{Signal, getpid, kill_process};
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static WRITES_LEFT: AtomicU64 = AtomicU64::new(0);

fn main() -> ExitCode {
    // The host runs this program again as its compiler, perhaps with no environment.
    if let Ok(writes) = std::env::var("CRASH_AFTER_WRITES") {
        WRITES_LEFT.store(
            writes.parse().expect("CRASH_AFTER_WRITES is a number"),
            Relaxed,
        );
        oarlock::observe_writes(count_write);
    }
    oarlock::main()
}

fn count_write() {
    if WRITES_LEFT.fetch_sub(1, Relaxed) == 1 {
        kill_process(getpid(), Signal::KILL).expect("a process may signal itself");
    }
}
