//! When each of a plugin's timers is due. That outlives revisions and, through status, the host.

use jiff::Timestamp;
use oarlock_api::TimerStatus;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// A timer that is due again sooner stays out of status, which it would have written all the time.
const SHORTEST_STORED: Duration = Duration::from_secs(60);
pub const LONGEST_PERIOD: Duration = Duration::from_secs(365 * 24 * 3600);

/// The latest run of each timer, if that succeeded. Any other timer is due.
#[derive(Default)]
pub struct Timers(Mutex<BTreeMap<String, Run>>);

struct Run {
    revision: String,
    ended: Timestamp,
    /// From then until the next.
    interval: Duration,
    /// It decides, so that setting the clock moves no run.
    due: Instant,
}

impl Timers {
    pub fn succeeded(&self, timer: &str, revision: &str, interval: Duration) {
        let interval = interval.min(LONGEST_PERIOD);
        let run = Run {
            revision: revision.to_owned(),
            ended: Timestamp::now(),
            interval,
            due: Instant::now() + interval,
        };
        self.0.lock().insert(timer.to_owned(), run);
    }

    pub fn failed(&self, timer: &str) {
        self.0.lock().remove(timer);
    }

    pub fn has_succeeded_in(&self, timer: &str, revision: &str) -> bool {
        let runs = self.0.lock();
        runs.get(timer).is_some_and(|run| run.revision == revision)
    }

    /// How long a revision has to wait, if at all. What another revision has asked for holds only
    /// up to this one's period.
    pub fn wait(&self, timer: &str, revision: &str, period: Duration) -> Option<Duration> {
        let runs = self.0.lock();
        let run = runs.get(timer)?;
        let mut wait = run.due.saturating_duration_since(Instant::now());
        if run.revision != revision {
            wait = wait.saturating_sub(run.interval.saturating_sub(period));
        }
        (!wait.is_zero()).then_some(wait)
    }

    pub fn retain(&self, is_kept: impl Fn(&str) -> bool) {
        self.0.lock().retain(|timer, _| is_kept(timer));
    }

    pub fn to_status(&self) -> Vec<TimerStatus> {
        let status = |(name, run): (&String, &Run)| {
            let next_run = run.ended.checked_add(run.interval).ok()?;
            (run.interval >= SHORTEST_STORED).then(|| TimerStatus {
                name: name.clone(),
                last_run: format!("{:.0}", run.ended),
                revision: run.revision.clone(),
                next_run: format!("{next_run:.0}"),
            })
        };
        self.0.lock().iter().filter_map(status).collect()
    }

    /// Goes on from another host's status. A timer whose entry makes no sense is due.
    pub fn resume(&self, stored: &[TimerStatus], now: Timestamp) {
        let run = |stored: &TimerStatus| {
            let ended: Timestamp = stored.last_run.parse().ok()?;
            let next_run: Timestamp = stored.next_run.parse().ok()?;
            let interval = Duration::try_from(next_run.duration_since(ended)).ok()?;
            let interval = interval.min(LONGEST_PERIOD);
            // That host's clock may have been ahead.
            let passed = Duration::try_from(now.duration_since(ended)).unwrap_or_default();
            let run = Run {
                revision: stored.revision.clone(),
                ended,
                interval,
                due: Instant::now() + interval.saturating_sub(passed),
            };
            Some((stored.name.clone(), run))
        };
        *self.0.lock() = stored.iter().filter_map(run).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_secs(3600);

    fn hours(wait: Option<Duration>) -> Option<u32> {
        wait.map(|wait| wait.div_duration_f64(HOUR).round() as u32)
    }

    #[test]
    fn another_host_waits_for_what_is_left_and_makes_up_one_run_at_most() {
        let first = Timers::default();
        first.succeeded("daily", "r", 24 * HOUR);
        first.succeeded("quick", "r", Duration::from_secs(59));
        let stored = first.to_status();
        assert_eq!(stored.len(), 1);

        let now = Timestamp::now();
        for (then, expected) in [
            (now + 10 * HOUR, Some(14)),
            (now + 100 * HOUR, None),
            (now - 100 * HOUR, Some(24)),
        ] {
            let second = Timers::default();
            second.resume(&stored, then);
            assert_eq!(hours(second.wait("daily", "r", 24 * HOUR)), expected);
            assert_eq!(second.to_status(), stored);
        }
    }

    #[test]
    fn another_revision_waits_no_longer_than_its_own_period_and_a_failure_leaves_it_due() {
        let timers = Timers::default();
        timers.succeeded("a", "old", 24 * HOUR);
        assert_eq!(hours(timers.wait("a", "old", 2 * HOUR)), Some(24));
        assert_eq!(hours(timers.wait("a", "new", 2 * HOUR)), Some(2));
        assert_eq!(hours(timers.wait("a", "new", 48 * HOUR)), Some(24));
        timers.failed("a");
        assert_eq!(timers.wait("a", "old", HOUR), None);
    }
}
