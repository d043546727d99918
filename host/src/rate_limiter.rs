//! Holds requests to a rate.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::Mutex;
use tokio::time::Instant;

/// Those that wait go in order of arrival.
pub struct RateLimiter {
    /// This long a time's worth may go at once.
    burst: Duration,
    /// The moment by which the requests so far would have gone at an even rate.
    caught_up_at: Mutex<Option<Instant>>,
    /// The turns that have been given back since the last was taken.
    unused: AtomicU32,
}

impl Default for RateLimiter {
    fn default() -> Self {
        Self::with_burst(Duration::from_secs(1))
    }
}

impl RateLimiter {
    /// One that lets only a few go at once.
    pub fn even() -> Self {
        Self::with_burst(Duration::from_millis(20))
    }

    fn with_burst(burst: Duration) -> Self {
        Self {
            burst,
            caught_up_at: Mutex::default(),
            unused: AtomicU32::new(0),
        }
    }

    /// For a turn that has needed no request after all.
    pub fn give_back(&self) {
        self.unused.fetch_add(1, Relaxed);
    }

    /// Returns when one more request may go. One that is dropped while it waits costs nothing.
    pub async fn wait(&self, per_second: NonZeroU32) {
        let mut caught_up_at = self.caught_up_at.lock().await;
        let now = Instant::now();
        let interval = Duration::from_secs(1) / per_second.get();
        let given_back = interval * self.unused.swap(0, Relaxed);
        *caught_up_at = caught_up_at.and_then(|time| time.checked_sub(given_back));
        let with_this_one = caught_up_at.map_or(now, |time| time.max(now)) + interval;
        let wait = (with_this_one - now).saturating_sub(self.burst);
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        *caught_up_at = Some(with_this_one);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::FutureExt;

    const RATE: NonZeroU32 = NonZeroU32::new(4).unwrap();

    /// The milliseconds from now at which each of these writes goes.
    async fn times_of(writes: usize, limiter: &RateLimiter) -> Vec<u128> {
        let start = Instant::now();
        let mut times = Vec::new();
        for _ in 0..writes {
            limiter.wait(RATE).await;
            times.push(start.elapsed().as_millis());
        }
        times
    }

    #[tokio::test(start_paused = true)]
    async fn writes_beyond_a_burst_wait_and_a_pause_allows_another_burst() {
        let limiter = RateLimiter::default();
        assert_eq!(times_of(6, &limiter).await, [0, 0, 0, 0, 250, 500]);
        tokio::time::sleep(Duration::from_secs(60)).await;
        assert_eq!(times_of(5, &limiter).await, [0, 0, 0, 0, 250]);
    }

    #[tokio::test(start_paused = true)]
    async fn turns_that_are_given_back_delay_nothing_and_add_nothing_to_a_burst() {
        let limiter = RateLimiter::default();
        for _ in 0..100 {
            assert_eq!(times_of(1, &limiter).await, [0]);
            limiter.give_back();
        }
        assert_eq!(times_of(5, &limiter).await, [0, 0, 0, 0, 250]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_write_that_gives_up_leaves_no_debt() {
        let limiter = RateLimiter::default();
        times_of(4, &limiter).await;
        assert!(limiter.wait(RATE).now_or_never().is_none());
        assert_eq!(times_of(1, &limiter).await, [250]);
    }
}
