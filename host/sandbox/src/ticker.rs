//! The thread that advances wasmtime's epoch, at which running guests look up.
//!
//! Each tick costs a wake-up, so it ticks fast only while a guest runs for long, and hardly at all while none runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};
use wasmtime::Engine;

/// A guest that runs for long yields this often.
pub const TICK: Duration = Duration::from_millis(2);
/// The first such guest may run this long before it is noticed.
const CALM_TICK: Duration = Duration::from_millis(20);
const IDLE_TICK: Duration = Duration::from_secs(1);
/// A pace is kept for this long after what called for it.
const KEPT_FOR: Duration = Duration::from_millis(200);

#[derive(Clone)]
pub struct Ticker {
    thread: Thread,
    seen: Arc<Seen>,
}

/// Since the last tick.
#[derive(Default)]
struct Seen {
    run: AtomicBool,
    long_run: AtomicBool,
}

impl Ticker {
    /// `held` is dropped on the ticker's thread, once the engine is gone.
    pub fn start(engine: &Engine, held: impl Send + 'static) -> std::io::Result<Self> {
        let (engine, seen) = (engine.weak(), Arc::<Seen>::default());
        let flags = seen.clone();
        let thread = thread::Builder::new().name("epoch".into()).spawn(move || {
            let (_held, mut until) = (held, [Instant::now(); 2]);
            while engine
                .upgrade()
                .map(|engine| engine.increment_epoch())
                .is_some()
            {
                let now = Instant::now();
                for (flag, until) in [&flags.long_run, &flags.run].into_iter().zip(&mut until) {
                    if flag.swap(false, Relaxed) {
                        *until = now + KEPT_FOR;
                    }
                }
                match until.map(|until| now < until) {
                    [true, _] => thread::sleep(TICK),
                    [_, true] => thread::sleep(CALM_TICK),
                    _ => thread::park_timeout(IDLE_TICK),
                }
            }
        })?;
        Ok(Self {
            thread: thread.thread().clone(),
            seen,
        })
    }

    /// A guest is about to run.
    pub fn wake(&self) {
        if !self.seen.run.swap(true, Relaxed) {
            self.thread.unpark();
        }
    }

    /// A guest has run for long.
    pub fn hurry(&self) {
        self.seen.long_run.store(true, Relaxed);
    }
}
