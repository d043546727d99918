//! Holds a plugin to its writes per second.

use super::{Call, Effects, Reply};
use oarlock_contract::Failure;
use parking_lot::Mutex;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// One second's worth of writes may go at once.
const BURST: Duration = Duration::from_secs(1);

/// Shared by all calls of a plugin: the moment by which its writes so far are paid for.
#[derive(Default)]
pub struct Pace(Mutex<Option<Instant>>);

impl Pace {
    /// Returns when one more write may go.
    pub async fn wait(&self, per_second: NonZeroU32) {
        let wait = self.book(Instant::now(), per_second);
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
    }

    /// Books one write and says how long it must wait.
    fn book(&self, now: Instant, per_second: NonZeroU32) -> Duration {
        let mut paid = self.0.lock();
        let until = paid.map_or(now, |paid| paid.max(now)) + Duration::from_secs(1) / per_second.get();
        *paid = Some(until);
        (until - now).saturating_sub(BURST)
    }
}

pub struct Paced<E> {
    pub inner: E,
    pub pace: Arc<Pace>,
    pub per_second: NonZeroU32,
}

#[async_trait::async_trait]
impl<E: Effects> Effects for Paced<E> {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure> {
        if call.is_write() {
            self.pace.wait(self.per_second).await;
        }
        self.inner.perform(call).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_beyond_a_burst_wait_their_turn() {
        let (pace, now, rate) = (Pace::default(), Instant::now(), NonZeroU32::new(4).unwrap());
        let waits: Vec<u128> = (0..6).map(|_| pace.book(now, rate).as_millis()).collect();
        assert_eq!(waits, [0, 0, 0, 0, 250, 500]);
        assert_eq!(pace.book(now + Duration::from_secs(2), rate), Duration::ZERO);
    }
}
