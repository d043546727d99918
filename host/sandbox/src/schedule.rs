//! The threads that guests run on.
//!
//! There are two lanes, each a runtime with a thread for every core. An invocation starts in the
//! fast lane, as part of its caller's task. A guest yields at the ticks of the epoch, and
//! only its polls are charged to it, so waiting costs it nothing. Once it has used more
//! than a slice it moves to the slow lane, whose threads have a lower priority. There the
//! invocations of one plugin share one permit, held only during a poll: a plugin gets at most one
//! core, and one that waits for the network holds none. *Heavy* invocations also share a permit for
//! each core, so however many plugins spin, only a few of them are ahead of an invocation that
//! needs a few slices.
//!
//! An invocation counts as having used what that plugin's recent ones did, which fades with each
//! quick one. So a plugin that spins delays the others by one slice, or by one tick if that is
//! longer, and not again. An invocation that waits for long moves to the slow lane too, since those
//! of many plugins that hang on one server all wake up together.

use super::cpu_time::CpuTime;
use super::group::SchedulingGroup;
use super::ticker::{TICK, Ticker};

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};
use tokio::runtime::{Builder, Handle};
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;
use wasmtime::Engine;

const SLICE: Duration = Duration::from_millis(4);
const LONG_WAIT: Duration = Duration::from_secs(1);
const HEAVY: Duration = Duration::from_millis(200);
/// A guest that has run this long yields at the next tick.
pub const LONG_RUN: Duration = TICK.checked_div(2).unwrap();

#[derive(Clone)]
pub struct Scheduler {
    fast: Handle,
    slow: Handle,
    heavy_cores: Arc<Semaphore>,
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
            // A task that has yielded goes on only after the next look at timers and sockets,
            // and then goes first. So with a look before every task, no other would ever run.
            .event_interval(4)
            .enable_all()
            .build()?;
        let fast_handle = fast.handle().clone();
        let slow_handle = slow.handle().clone();
        let cores = slow.metrics().num_workers();
        // The ticker holds them, because a runtime cannot be dropped from async code.
        Ok(Self {
            fast: fast_handle,
            slow: slow_handle,
            heavy_cores: Arc::new(Semaphore::new(cores)),
            ticker: Ticker::start(engine, (fast, slow))?,
        })
    }

    pub fn fast_lane(&self) -> &Handle {
        &self.fast
    }

    pub fn lanes(&self) -> [Handle; 2] {
        [self.fast.clone(), self.slow.clone()]
    }

    /// Runs an invocation, as a rule on the caller's thread at first, and adds the processor time
    /// that it takes to `used`.
    pub async fn run<T: Send + 'static>(
        &self,
        mut invocation: Pin<Box<impl Future<Output = T> + Send + 'static>>,
        used: CpuTime,
        group: &SchedulingGroup,
    ) -> Result<T, JoinError> {
        let began = Instant::now();
        if recent_cpu(group) <= SLICE {
            let early = poll_fn(|cx| match self.poll_timed(invocation.as_mut(), &used, cx) {
                Poll::Pending if used.get() > SLICE => Poll::Ready(None),
                poll => poll.map(Some),
            });
            if let Ok(Some(output)) = tokio::time::timeout(LONG_WAIT, early).await {
                note_end(group, &used, began);
                return Ok(output);
            }
        }
        let rest = self
            .clone()
            .run_slowly(invocation, used, began, group.clone());
        AbortOnDropHandle::new(self.slow.spawn(rest.in_current_span())).await
    }

    async fn run_slowly<F: Future>(
        self,
        mut invocation: Pin<Box<F>>,
        used: CpuTime,
        began: Instant,
        group: SchedulingGroup,
    ) -> F::Output {
        loop {
            group
                .recent_cpu
                .fetch_max(used.get().as_nanos() as u64, Relaxed);
            let own_core = group.core.0.acquire().await;
            let mut heavy_core = None;
            if recent_cpu(&group) > HEAVY {
                heavy_core = Some(self.heavy_cores.acquire().await);
            }
            let poll_once =
                poll_fn(|cx| Poll::Ready(self.poll_timed(invocation.as_mut(), &used, cx)));
            if let Poll::Ready(output) = poll_once.await {
                note_end(&group, &used, began);
                return output;
            }
            drop(heavy_core);
            drop(own_core);
            // The invocation has this task's waker.
            futures::pending!();
        }
    }

    fn poll_timed<F: Future>(
        &self,
        invocation: Pin<&mut F>,
        used: &CpuTime,
        cx: &mut Context,
    ) -> Poll<F::Output> {
        self.ticker.wake();
        let (poll, run) = used.charge(|| invocation.poll(cx));
        if poll.is_pending() && run > LONG_RUN {
            self.ticker.hurry();
        }
        poll
    }
}

fn recent_cpu(group: &SchedulingGroup) -> Duration {
    Duration::from_nanos(group.recent_cpu.load(Relaxed))
}

fn note_end(group: &SchedulingGroup, used: &CpuTime, began: Instant) {
    let faded = recent_cpu(group) / 4;
    let mut recent = used.get().max(faded);
    if began.elapsed() > LONG_WAIT {
        recent = recent.max(SLICE * 2);
    }
    group.recent_cpu.store(recent.as_nanos() as u64, Relaxed);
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
    use std::sync::atomic::AtomicU64;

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
            starts.push(
                scheduler
                    .run(Box::pin(invocation), used, &group)
                    .await
                    .unwrap(),
            );
        }
        assert_eq!(starts, [false, false, true, true, false]);
    }

    #[tokio::test]
    async fn a_long_wait_ends_in_the_slow_lane_where_the_next_invocation_starts() {
        let engine = Engine::default();
        let scheduler = Scheduler::start(&engine).unwrap();
        let group = SchedulingGroup::default();
        let is_slow = || std::thread::current().name() == Some("guest-slow");
        let waiting = std::future::poll_fn(move |_| {
            if is_slow() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        });
        let moved = scheduler.run(Box::pin(waiting), CpuTime::default(), &group);
        tokio::time::timeout(LONG_WAIT * 60, moved)
            .await
            .unwrap()
            .unwrap();
        let next = scheduler.run(
            Box::pin(async move { is_slow() }),
            CpuTime::default(),
            &group,
        );
        assert!(next.await.unwrap());
    }

    #[tokio::test]
    async fn however_many_plugins_spin_one_that_needs_a_few_slices_does_not_queue_behind_them() {
        const SPINNERS: u64 = 4000;
        const ROUNDS: u64 = 50;
        let engine = Engine::default();
        let scheduler = Scheduler::start(&engine).unwrap();
        let with_history = |recent: Duration| {
            let group = SchedulingGroup::default();
            group.recent_cpu.store(recent.as_nanos() as u64, Relaxed);
            group
        };
        let spins = Arc::new(AtomicU64::new(0));
        let mut spinners = tokio::task::JoinSet::new();
        let (started, mut starts) = tokio::sync::mpsc::unbounded_channel();
        for _ in 0..SPINNERS {
            let spins = spins.clone();
            let started = started.clone();
            let spin = async move {
                started.send(()).unwrap();
                while spins.fetch_add(1, Relaxed) < u64::MAX {
                    tokio::task::yield_now().await;
                }
            };
            let slowly = scheduler.clone().run_slowly(
                Box::pin(spin),
                CpuTime::default(),
                Instant::now(),
                with_history(HEAVY * 2),
            );
            spinners.spawn_on(slowly, &scheduler.slow);
        }
        for _ in 0..SPINNERS {
            starts.recv().await;
        }

        // A low quantile, since the system may stop this thread while the others run.
        let count_turns = async move {
            let mut turns = Vec::new();
            for _ in 0..ROUNDS {
                let before = spins.load(Relaxed);
                tokio::task::yield_now().await;
                turns.push(spins.load(Relaxed) - before);
            }
            turns.sort_unstable();
            turns[turns.len() / 10]
        };
        let group = with_history(SLICE * 2);
        let turns = scheduler
            .run(Box::pin(count_turns), CpuTime::default(), &group)
            .await
            .unwrap();
        assert!(
            turns < SPINNERS / 8,
            "{turns} turns of others for each of its own"
        );
    }
}
