//! The threads that guests run on.
//!
//! A call starts in the fast lane. One that uses more than a slice of CPU moves to the slow lane, whose threads have a
//! lower priority, and where the calls of one plugin take groups. That plugin's calls then start there, until one of
//! them needs less than a slice.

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

/// Shared by the calls of one plugin.
#[derive(Clone)]
pub struct SchedulingGroup {
    /// The plugin gets at most one core in the slow lane.
    core: Arc<Semaphore>,
    starts_slow: Arc<AtomicBool>,
    /// One of its calls at a time is admitted apart from the further calls of all plugins.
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

/// The processor time of one call.
#[derive(Clone, Default)]
pub struct CpuTime(Arc<Nanoseconds>);

#[derive(Default)]
struct Nanoseconds {
    used: AtomicU64,
    /// The thread's clock when the call last resumed.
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

    /// Since the latest yield. Only the call itself can ask.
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
        let (fast_handle, slow_handle) = (fast.handle().clone(), slow.handle().clone());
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

    /// Runs a call, as a rule on the caller's thread at first, and adds the processor time that it takes to `used`.
    pub async fn run<T: Send + 'static>(
        &self,
        call: impl Future<Output = T> + Send + 'static,
        used: CpuTime,
        group: &SchedulingGroup,
    ) -> Result<T, JoinError> {
        let mut call = Box::pin(call);
        let early = poll_fn(|cx| match self.poll_timed(call.as_mut(), &used, cx) {
            Poll::Pending if used.get() > SLICE => Poll::Ready(None),
            poll => poll.map(Some),
        });
        if !group.starts_slow.load(Relaxed) {
            if let Some(output) = early.await {
                return Ok(output);
            }
            group.starts_slow.store(true, Relaxed);
        }
        let (scheduler, starts_slow) = (self.clone(), group.starts_slow.clone());
        let mut core = PollSemaphore::new(group.core.clone());
        let rest = poll_fn(move |cx| {
            let _turn = ready!(core.poll_acquire(cx));
            let output = ready!(scheduler.poll_timed(call.as_mut(), &used, cx));
            starts_slow.store(used.get() + used.unbroken() > SLICE, Relaxed);
            Poll::Ready(output)
        });
        AbortOnDropHandle::new(self.slow.spawn(rest.in_current_span())).await
    }

    fn poll_timed<F: Future>(
        &self,
        call: Pin<&mut F>,
        used: &CpuTime,
        cx: &mut Context,
    ) -> Poll<F::Output> {
        self.ticker.wake();
        used.0.resumed_at.store(thread_cpu_nanos(), Relaxed);
        let poll = call.poll(cx);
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
    async fn after_a_long_call_a_plugin_starts_in_the_slow_lane_until_one_is_short() {
        let engine = Engine::default();
        let (scheduler, group) = (
            Scheduler::start(&engine).unwrap(),
            SchedulingGroup::default(),
        );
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
            let call = async move {
                let is_slow = std::thread::current().name() == Some("guest-slow");
                while clock.unbroken() < work {}
                tokio::task::yield_now().await;
                is_slow
            };
            starts.push(scheduler.run(call, used, &group).await.unwrap());
        }
        assert_eq!(starts, [false, false, true, true, false]);
    }
}
