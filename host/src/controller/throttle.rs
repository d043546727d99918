//! Slows the reconciles of an object that keeps being rewritten or keeps failing. Backoff alone
//! does not: the plugin's own write, or a rival's, wakes the object at once.

use oarlock_contract::reconcile::Key;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// A reconcile that writes or fails costs its object this much time.
const COST: Duration = Duration::from_millis(500);
/// An object may run this far into debt, which is 50 such reconciles at once.
const CREDIT: Duration = Duration::from_secs(25);
/// An object counts as throttled for this long after it was last held.
const REPORTED_FOR: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Throttle {
    clear_at: HashMap<Key, Instant>,
    held_at: HashMap<Key, Instant>,
    /// Objects that are clear are forgotten when there are this many.
    prune_at: usize,
}

impl Throttle {
    pub fn charge(&mut self, key: Key, now: Instant) {
        let clear_at = self.clear_at.entry(key).or_insert(now);
        *clear_at = now.max(*clear_at) + COST;
        if self.clear_at.len() > self.prune_at {
            self.clear_at.retain(|_, clear_at| *clear_at > now);
            self.prune_at = 2 * self.clear_at.len() + 64;
        }
    }

    /// Until when the object has to wait, if at all.
    pub fn hold(&mut self, key: &Key, now: Instant) -> Option<Instant> {
        let debt = self.clear_at.get(key)?.saturating_duration_since(now);
        let wait = debt.checked_sub(CREDIT).filter(|wait| !wait.is_zero())?;
        self.held_at.insert(key.clone(), now);
        Some(now + wait)
    }

    pub fn throttled(&mut self, now: Instant) -> Vec<Key> {
        self.held_at
            .retain(|_, held_at| now < *held_at + REPORTED_FOR);
        self.held_at.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn after_a_burst_an_object_runs_twice_a_second_and_others_freely() {
        let mut throttle = Throttle::default();
        let start = Instant::now();
        let key = Key::new(None, "busy");
        let mut now = start;
        for _ in 0..71 {
            now = throttle.hold(&key, now).unwrap_or(now);
            throttle.charge(key.clone(), now);
        }
        assert_eq!(now - start, Duration::from_secs(10));
        assert_eq!(throttle.hold(&Key::new(None, "other"), now), None);
        assert_eq!(throttle.throttled(now), [key]);
        assert_eq!(throttle.throttled(now + REPORTED_FOR), []);
    }

    #[test]
    fn objects_that_are_clear_are_forgotten() {
        let mut throttle = Throttle::default();
        let start = Instant::now();
        for n in 0..10_000 {
            throttle.charge(Key::new(None, &n.to_string()), start + COST * n);
        }
        assert!(throttle.clear_at.len() < 100);
    }
}
