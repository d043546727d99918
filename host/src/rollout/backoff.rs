//! When a rollout that failed is tried again.

use super::error::Error;
use super::fetch;
use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use std::time::Duration;
use tokio::time::Instant;

/// Jitter adds up to as much again.
const SHORTEST: Duration = Duration::from_millis(250);
const LONGEST: Duration = Duration::from_secs(10);
/// Registries ration pulls by address, and the cluster's nodes may share the host's.
const LONGEST_FOR_FETCH: Duration = Duration::from_secs(300);
const SHORTEST_IF_RATE_LIMITED: Duration = Duration::from_secs(60);

/// Exponential backoff with jitter, under a ceiling that depends on what failed.
pub struct Backoff {
    delays: ExponentialBackoff,
    /// The sum of the delays since fetches began to fail.
    fetch_failing_for: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        let delays = ExponentialBuilder::new()
            .with_min_delay(SHORTEST)
            .with_max_delay(LONGEST_FOR_FETCH)
            .with_jitter()
            .without_max_times()
            .build();
        Self {
            delays,
            fetch_failing_for: Duration::ZERO,
        }
    }

    pub fn reset(&mut self) {
        *self = Self::new();
    }

    /// When to retry an attempt that ended in this error. Never, unless it is transient.
    pub fn retry_at(&mut self, error: &Error) -> Option<Instant> {
        let delay = self.next_delay(error)?;
        Some(Instant::now() + delay)
    }

    fn next_delay(&mut self, error: &Error) -> Option<Duration> {
        if !error.is_transient() {
            return None;
        }
        let mut delay = self.delays.next()?;
        if matches!(error, Error::Fetch(_)) {
            // In proportion, so that a late signature or a short outage costs only a short wait.
            let ceiling = (self.fetch_failing_for / 4).clamp(LONGEST, LONGEST_FOR_FETCH);
            delay = delay.min(ceiling);
            self.fetch_failing_for += delay;
        } else {
            delay = delay.min(LONGEST);
            self.fetch_failing_for = Duration::ZERO;
        }
        if matches!(error, Error::Fetch(fetch::Error::RateLimited(_))) {
            delay = delay.max(SHORTEST_IF_RATE_LIMITED);
        }
        Some(delay)
    }
}

/// Sleeps for ever if there is to be no retry.
pub async fn sleep_until(retry_at: Option<Instant>) {
    match retry_at {
        Some(instant) => tokio::time::sleep_until(instant).await,
        None => std::future::pending().await,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_sandbox::LoadError;

    /// The delays that fill some seconds of failing.
    fn delays(error: &Error, seconds: u64) -> Vec<Duration> {
        let mut backoff = Backoff::new();
        let mut delays = Vec::new();
        while delays.iter().sum::<Duration>().as_secs() < seconds {
            delays.push(backoff.next_delay(error).unwrap());
        }
        delays
    }

    fn unsigned() -> Error {
        fetch::Error::Signature(fetch::SignatureError::SignersRequired).into()
    }

    #[test]
    fn a_failing_fetch_is_retried_soon_at_first_and_then_seldom() {
        assert_eq!(delays(&unsigned(), 40).last(), Some(&LONGEST));
        let six_hours = delays(&unsigned(), 6 * 3600);
        assert_eq!(six_hours.last(), Some(&LONGEST_FOR_FETCH));
        assert!(six_hours.len() < 100, "{six_hours:?}");
    }

    #[test]
    fn the_hosts_own_trouble_is_retried_often() {
        let killed = LoadError::Compiler(std::io::Error::other("killed")).into();
        assert_eq!(delays(&killed, 3600).last(), Some(&LONGEST));
    }

    #[test]
    fn a_rate_limit_is_heeded_at_once() {
        let rate_limit = fetch::Error::RateLimited(String::new()).into();
        assert_eq!(delays(&rate_limit, 1), [SHORTEST_IF_RATE_LIMITED]);
    }

    #[test]
    fn an_error_that_only_an_edit_can_mend_is_not_retried() {
        let error = LoadError::NotWasm.into();
        assert_eq!(Backoff::new().next_delay(&error), None);
    }
}
