//! Growing pauses between tries.

use super::{Error, fetch};
use std::time::Duration;

const LONGEST: Duration = Duration::from_secs(10);
/// Registries ration pulls by address, and the cluster's nodes may share the host's.
const LONGEST_FOR_FETCH: Duration = Duration::from_secs(300);
const SHORTEST_IF_RATE_LIMITED: Duration = Duration::from_secs(60);

pub struct Backoff {
    pause: Duration,
    /// The sum of the pauses since fetches began to fail.
    unfetched_for: Duration,
}

impl Backoff {
    pub fn new() -> Self {
        Self {
            pause: Duration::from_millis(250),
            unfetched_for: Duration::ZERO,
        }
    }

    pub fn reset(&mut self) {
        *self = Self::new();
    }

    /// The pause after a try that ended in these errors.
    pub fn next<'a>(&mut self, errors: impl IntoIterator<Item = &'a Error>) -> Duration {
        let errors: Vec<_> = errors
            .into_iter()
            .filter(|error| error.is_transient())
            .collect();
        if !errors.is_empty() && errors.iter().all(|error| matches!(error, Error::Fetch(_))) {
            // In proportion, so that a late signature or a short outage costs only a short wait.
            self.pause =
                (self.pause * 2).min((self.unfetched_for / 4).clamp(LONGEST, LONGEST_FOR_FETCH));
            self.unfetched_for += self.pause;
        } else {
            (self.pause, self.unfetched_for) = ((self.pause * 2).min(LONGEST), Duration::ZERO);
        }
        let is_rate_limited = errors
            .iter()
            .any(|error| matches!(error, Error::Fetch(fetch::Error::RateLimited(_))));
        if is_rate_limited {
            self.pause.max(SHORTEST_IF_RATE_LIMITED)
        } else {
            self.pause
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_sandbox::LoadError;

    /// The pauses that fill some seconds of failing.
    fn pauses(errors: &[Error], seconds: u64) -> Vec<Duration> {
        let (mut backoff, mut pauses) = (Backoff::new(), Vec::new());
        while pauses.iter().sum::<Duration>().as_secs() < seconds {
            pauses.push(backoff.next(errors));
        }
        pauses
    }

    fn unsigned() -> Error {
        fetch::Error::Signature(String::new()).into()
    }

    #[test]
    fn a_failing_fetch_is_retried_soon_at_first_and_then_seldom() {
        assert_eq!(pauses(&[unsigned()], 40).last(), Some(&LONGEST));
        let six_hours = pauses(&[unsigned()], 6 * 3600);
        assert_eq!(six_hours.last(), Some(&LONGEST_FOR_FETCH));
        assert!(six_hours.len() < 100, "{six_hours:?}");
    }

    #[test]
    fn a_failing_fetch_does_not_slow_the_retries_of_another_failure() {
        let errors = [
            unsigned(),
            LoadError::Compiler(std::io::Error::other("killed")).into(),
        ];
        assert_eq!(pauses(&errors, 3600).last(), Some(&LONGEST));
    }

    #[test]
    fn a_rate_limit_is_heeded_at_once() {
        assert_eq!(
            pauses(&[fetch::Error::RateLimited(String::new()).into()], 1),
            [SHORTEST_IF_RATE_LIMITED]
        );
    }
}
