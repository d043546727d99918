//! The threads that guests run on.
//!
//! There are two lanes, each a runtime with a thread for every core. An invocation starts in the
//! fast lane, as part of its caller's task. A guest yields at the ticks of the epoch, and the
//! thread's CPU clock is read around each poll, so waiting costs it nothing. Once it has used more
//! than a slice it moves to the slow lane, whose threads have a lower priority. There the
//! invocations of one plugin share one permit, held only during a poll: a plugin gets at most one
//! core, and one that waits for the network holds none. That plugin's invocations then start in the
//! slow lane, until one of them needs less than a slice. So a plugin that spins delays the others
//! by one slice, or by one tick if that is longer, and not again.

use super::ticker::{TICK, Ticker};
use rustix::time::{ClockId, clock_gettime};
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::time::Duration;
use tokio::runtime::{Builder, Handle};
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tokio_util::sync::PollSemaphore;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use wasmtime::Engine;

const SLICE: Duration = Duration::from_millis(4);
/// A guest that has run this long yields at the next tick.
const LONG_RUN: Duration = TICK.checked_div(2).unwrap();

/// Shared by the invocations of one plugin.
#[derive(Clone)]
pub struct SchedulingGroup {
    /// The plugin gets at most one core in the slow lane.
    core: Arc<Semaphore>,
    starts_slow: Arc<AtomicBool>,
    /// One of its invocations at a time gets its memory apart from the further invocations of all
    /// plugins.
    pub(super) first_invocation: Arc<Semaphore>,
}

impl Default for SchedulingGroup {
    fn default() -> Self {
        Self {
            core: Arc::new(Semaphore::new(1)),
            starts_slow: Arc::default(),
            first_invocation: Arc::new(Semaphore::new(1)),
        }
    }
}

/// The processor time of one invocation.
#[derive(Clone, Default)]
pub struct CpuTime(Arc<Nanoseconds>);

#[derive(Default)]
struct Nanoseconds {
    used: AtomicU64,
    /// The thread's clock when the invocation last resumed.
    resumed_at: AtomicU64,
}

impl CpuTime {
    /// Up to the latest yield.
    pub fn get(&self) -> Duration {
        Duration::from_nanos(self.0.used.load(Relaxed))
    }

    pub fn is_long_run(&self) -> bool {
        self.unbroken() > LONG_RUN
    }

    /// Since the latest yield. Only the invocation itself can ask.
    pub fn unbroken(&self) -> Duration {
        Duration::from_nanos(thread_cpu_nanos().saturating_sub(self.0.resumed_at.load(Relaxed)))
    }
}

#[derive(Clone)]
pub struct Scheduler {
    fast: Handle,
    slow: Handle,
    ticker: Ticker,
}

impl Scheduler {
    pub fn start(engine: &Engine) -> std::io::Result<Self> {
        let fast = Builder::new_multi_thread()
            .thread_name("guest")
            .enable_all()
            .build()?;
        let slow = Builder::new_multi_thread()
            .thread_name("guest-slow")
            .on_thread_start(lower_priority)
            .enable_all()
            .build()?;
        let fast_handle = fast.handle().clone();
        let slow_handle = slow.handle().clone();
        // The ticker holds them, because a runtime cannot be dropped from async code.
        Ok(Self {
            fast: fast_handle,
            slow: slow_handle,
            ticker: Ticker::start(engine, (fast, slow))?,
        })
    }

    pub fn fast_lane(&self) -> &Handle {
        &self.fast
    }

    /// Runs an invocation, as a rule on the caller's thread at first, and adds the processor time
    /// that it takes to `used`.
    pub async fn run<T: Send + 'static>(
        &self,
        invocation: impl Future<Output = T> + Send + 'static,
        used: CpuTime,
        group: &SchedulingGroup,
    ) -> Result<T, JoinError> {
        let mut invocation = Box::pin(invocation);
        let early = poll_fn(|cx| match self.poll_timed(invocation.as_mut(), &used, cx) {
            Poll::Pending if used.get() > SLICE => Poll::Ready(None),
            poll => poll.map(Some),
        });
        if !group.starts_slow.load(Relaxed) {
            if let Some(output) = early.await {
                return Ok(output);
            }
            group.starts_slow.store(true, Relaxed);
        }
        let scheduler = self.clone();
        let starts_slow = group.starts_slow.clone();
        let mut core = PollSemaphore::new(group.core.clone());
        let rest = poll_fn(move |cx| {
            let _core = ready!(core.poll_acquire(cx));
            let output = ready!(scheduler.poll_timed(invocation.as_mut(), &used, cx));
            starts_slow.store(used.get() + used.unbroken() > SLICE, Relaxed);
            Poll::Ready(output)
        });
        AbortOnDropHandle::new(self.slow.spawn(rest.in_current_span())).await
    }

    fn poll_timed<F: Future>(
        &self,
        invocation: Pin<&mut F>,
        used: &CpuTime,
        cx: &mut Context,
    ) -> Poll<F::Output> {
        self.ticker.wake();
        used.0.resumed_at.store(thread_cpu_nanos(), Relaxed);
        let poll = invocation.poll(cx);
        if poll.is_pending() {
            let run = used.unbroken();
            used.0.used.fetch_add(run.as_nanos() as u64, Relaxed);
            if run > LONG_RUN {
                self.ticker.hurry();
            }
        }
        poll
    }
}

fn thread_cpu_nanos() -> u64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec.cast_unsigned() * 1_000_000_000 + time.tv_nsec.cast_unsigned()
}

/// Only Linux has a priority per thread. Without it, the slow lane still keeps the fast one free.
pub fn lower_priority() {
    if cfg!(target_os = "linux") {
        let _ = rustix::process::nice(5);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn after_a_long_invocation_a_plugin_starts_in_the_slow_lane_until_one_is_short() {
        let engine = Engine::default();
        let scheduler = Scheduler::start(&engine).unwrap();
        let group = SchedulingGroup::default();
        let mut starts = Vec::new();
        for work in [
            Duration::ZERO,
            SLICE * 2,
            SLICE * 2,
            Duration::ZERO,
            Duration::ZERO,
        ] {
            let used = CpuTime::default();
            let clock = used.clone();
            let invocation = async move {
                let is_slow = std::thread::current().name() == Some("guest-slow");
                while clock.unbroken() < work {}
                tokio::task::yield_now().await;
                is_slow
            };
            starts.push(scheduler.run(invocation, used, &group).await.unwrap());
        }
        assert_eq!(starts, [false, false, true, true, false]);
    }
}
