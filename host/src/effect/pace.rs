//! Holds a plugin to its writes per second.

use super::{Call, Effects, Reply};
use oarlock_contract::Failure;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Mutex;

/// One second's worth of writes may go at once.
const BURST: Duration = Duration::from_secs(1);

/// Shared by all calls of a plugin: the moment by which its writes so far are paid for.
#[derive(Default)]
pub struct Pace(Mutex<Option<Instant>>);

impl Pace {
    /// Returns when one more write may go. A write that is dropped while it waits costs nothing.
    pub async fn wait(&self, per_second: NonZeroU32) {
        let mut paid = self.0.lock().await;
        let (until, wait) = price(*paid, Instant::now(), per_second);
        if !wait.is_zero() {
            tokio::time::sleep(wait).await;
        }
        *paid = Some(until);
    }
}

/// The moment by which one more write is paid for, and how long it must wait.
fn price(paid: Option<Instant>, now: Instant, per_second: NonZeroU32) -> (Instant, Duration) {
    let until = paid.map_or(now, |paid| paid.max(now)) + Duration::from_secs(1) / per_second.get();
    (until, (until - now).saturating_sub(BURST))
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
        let (mut paid, now, rate) = (None, Instant::now(), NonZeroU32::new(4).unwrap());
        let waits = [(); 6].map(|()| {
            let (until, wait) = price(paid, now, rate);
            paid = Some(until);
            wait.as_millis()
        });
        assert_eq!(waits, [0, 0, 0, 0, 250, 500]);
        assert_eq!(price(paid, now + Duration::from_secs(2), rate).1, Duration::ZERO);
    }

    #[tokio::test]
    async fn a_write_that_gives_up_leaves_no_debt() {
        let paid = Some(Instant::now() + Duration::from_secs(3600));
        let pace = Pace(Mutex::new(paid));
        assert!(futures::FutureExt::now_or_never(pace.wait(NonZeroU32::MIN)).is_none());
        assert_eq!(*pace.0.lock().await, paid);
    }
}
