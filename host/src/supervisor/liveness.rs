//! Notices when the threads that watch and reconcile have stopped.
//!
//! No plugin can cause that, since its calls yield and time out. So a plugin that hangs never gets
//! the host restarted.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

const PERIOD: Duration = Duration::from_secs(2);
const STALLED_AFTER: Duration = Duration::from_secs(30);
/// A liveness probe has had its chance by then.
const GIVEN_UP_AFTER: Duration = Duration::from_secs(90);

#[derive(Debug, thiserror::Error)]
#[error("the host's threads have run nothing for {GIVEN_UP_AFTER:?}")]
pub struct Stalled;

#[derive(Default)]
pub struct Liveness {
    /// Periods are counted, so that the time for which the whole process was frozen is not.
    silent_periods: AtomicU32,
}

impl Liveness {
    pub fn is_stalled(&self) -> bool {
        self.silence() >= STALLED_AFTER
    }

    fn silence(&self) -> Duration {
        PERIOD * self.silent_periods.load(Relaxed)
    }

    /// Keeps asking each runtime to run a task. It must itself run on none of them.
    pub async fn monitor(&self, runtimes: &[Handle]) -> Stalled {
        let ask = |runtime: &Handle| runtime.spawn(async {});
        let mut answers: Vec<JoinHandle<()>> = Vec::new();
        while self.silence() < GIVEN_UP_AFTER {
            if answers.iter().all(JoinHandle::is_finished) {
                self.silent_periods.store(0, Relaxed);
                answers = runtimes.iter().map(ask).collect();
            } else {
                self.silent_periods.fetch_add(1, Relaxed);
            }
            tokio::time::sleep(PERIOD).await;
        }
        Stalled
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use tokio::time::timeout;

    #[tokio::test(start_paused = true)]
    async fn a_runtime_that_runs_nothing_fails_the_probe_and_then_ends_the_host() {
        let liveness = Liveness::default();
        let working = [Handle::current()];
        assert!(
            timeout(GIVEN_UP_AFTER * 2, liveness.monitor(&working))
                .await
                .is_err()
        );
        assert!(!liveness.is_stalled());

        // Nobody drives it.
        let idle = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        let runtimes = [Handle::current(), idle.handle().clone()];
        let mut monitoring = std::pin::pin!(liveness.monitor(&runtimes));
        assert!(
            timeout(STALLED_AFTER + PERIOD, &mut monitoring)
                .await
                .is_err()
        );
        assert!(liveness.is_stalled());
        assert!(timeout(GIVEN_UP_AFTER, monitoring).await.is_ok());
        idle.shutdown_background();
    }
}
