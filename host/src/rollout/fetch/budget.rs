//! Bounds the bytes of all downloads in flight.
//!
//! A download is charged for what has arrived, so a source that sends little holds little. When
//! there is no room, a download that has stalled gives way. If none has, the newest gives way to
//! older ones, or waits for them. So a slow source keeps nobody waiting, and the oldest download
//! that flows always ends.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

/// A download has stalled if it has not grown by this much within [`PATIENCE`]. At that rate, the
/// largest module would not arrive in time anyway.
const STRIDE: usize = 256 << 10;
const PATIENCE: Duration = Duration::from_secs(2);

/// The download must stop, and drop what it has.
#[derive(Debug, PartialEq)]
pub struct GaveWay;

pub struct Budget {
    limit: usize,
    ledger: Mutex<Ledger>,
    freed: Notify,
}

#[derive(Default)]
struct Ledger {
    /// By the order in which they began.
    downloads: BTreeMap<u64, Download>,
    next_id: u64,
}

struct Download {
    bytes: usize,
    /// When it began, or last grew by a stride.
    advanced_at: Instant,
    /// Waiting for room is not its source's fault.
    is_waiting: bool,
    eviction: CancellationToken,
}

/// One download's part of the budget. Dropping it frees that.
pub struct Share<'a> {
    budget: &'a Budget,
    id: u64,
    eviction: CancellationToken,
}

impl Budget {
    /// No one download may be larger than `limit`.
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            ledger: Mutex::default(),
            freed: Notify::new(),
        }
    }

    pub fn join(&self) -> Share<'_> {
        let eviction = CancellationToken::new();
        let download = Download {
            bytes: 0,
            advanced_at: Instant::now(),
            is_waiting: false,
            eviction: eviction.clone(),
        };
        let mut ledger = self.ledger.lock();
        let id = ledger.next_id;
        ledger.next_id += 1;
        ledger.downloads.insert(id, download);
        Share {
            budget: self,
            id,
            eviction,
        }
    }

    /// If there is no room, it sees to it that there will be.
    fn try_charge(&self, id: u64, bytes: usize) -> bool {
        let mut ledger = self.ledger.lock();
        let used: usize = ledger.downloads.values().map(|other| other.bytes).sum();
        let has_room = used + bytes <= self.limit;
        if let Some(download) = ledger.downloads.get_mut(&id) {
            if has_room {
                download.grow(bytes);
            }
            download.is_waiting = !has_room;
        }
        if !has_room && let Some(victim) = ledger.victim_for(id) {
            victim.eviction.cancel();
        }
        has_room
    }
}

impl Ledger {
    fn victim_for(&self, asker: u64) -> Option<&Download> {
        let holders = || self.downloads.iter().filter(|(_, other)| other.bytes > 0);
        // What that one frees may be enough.
        if holders().any(|(_, other)| other.eviction.is_cancelled()) {
            return None;
        }
        let stalled = holders().filter(|(_, other)| other.has_stalled());
        let largest_stalled = stalled.max_by_key(|(_, other)| other.bytes);
        let newest = holders().next_back().filter(|(id, _)| **id > asker);
        largest_stalled.or(newest).map(|(_, victim)| victim)
    }
}

impl Download {
    fn grow(&mut self, bytes: usize) {
        let strides = self.bytes / STRIDE;
        self.bytes += bytes;
        if self.is_waiting || self.bytes / STRIDE > strides {
            self.advanced_at = Instant::now();
        }
    }

    fn has_stalled(&self) -> bool {
        !self.is_waiting && self.advanced_at.elapsed() >= PATIENCE
    }
}

impl Share<'_> {
    /// Waits until there is room for more bytes, and takes it.
    pub async fn charge(&self, bytes: usize) -> Result<(), GaveWay> {
        self.unless_evicted(async {
            loop {
                let freed = self.budget.freed.notified();
                if self.budget.try_charge(self.id, bytes) {
                    return;
                }
                // Nothing announces that another download has stalled.
                let _ = tokio::time::timeout(PATIENCE / 4, freed).await;
            }
        })
        .await
    }

    /// Every wait of the download must go through this.
    pub async fn unless_evicted<T>(&self, work: impl Future<Output = T>) -> Result<T, GaveWay> {
        let result = self.eviction.run_until_cancelled(work).await;
        result.ok_or(GaveWay)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.budget.ledger.lock().downloads.remove(&self.id);
        self.budget.freed.notify_waiters();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use futures::future::join_all;
    use tokio::time::sleep;

    const MIB: usize = 1 << 20;
    const QUICK: Duration = Duration::from_millis(100);

    /// Takes each chunk after its delay, and checks the bound.
    async fn download(budget: &Budget, chunks: Vec<(Duration, usize)>) -> Result<(), GaveWay> {
        let share = budget.join();
        for (delay, bytes) in chunks {
            share.unless_evicted(sleep(delay)).await?;
            share.charge(bytes).await?;
            let ledger = budget.ledger.lock();
            let used: usize = ledger.downloads.values().map(|other| other.bytes).sum();
            assert!(used <= budget.limit);
        }
        Ok(())
    }

    fn steady(mebibytes: usize) -> Vec<(Duration, usize)> {
        vec![(QUICK, MIB); mebibytes]
    }

    /// It sends much at once, and then a byte a second.
    fn trickling(mebibytes: usize) -> Vec<(Duration, usize)> {
        let mut chunks = vec![(Duration::ZERO, mebibytes * MIB - 100)];
        chunks.extend([(Duration::from_secs(1), 1); 100]);
        chunks
    }

    #[tokio::test(start_paused = true)]
    async fn sources_that_trickle_give_way_and_only_as_many_as_must() {
        let budget = Budget::new(16 * MIB);
        let slow = join_all((0..8).map(|_| download(&budget, trickling(2))));
        let quick = async {
            let start = Instant::now();
            download(&budget, steady(6)).await.unwrap();
            start.elapsed()
        };
        let (slow, time) = tokio::join!(biased; slow, quick);
        assert!(time < 2 * PATIENCE, "{time:?}");
        assert_eq!(slow.iter().filter(|result| result.is_err()).count(), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_source_is_left_alone_while_there_is_room() {
        let budget = Budget::new(16 * MIB);
        let both = [trickling(8), steady(8)].map(|chunks| download(&budget, chunks));
        assert_eq!(join_all(both).await, [Ok(()), Ok(())]);
    }

    #[tokio::test(start_paused = true)]
    async fn of_too_many_that_flow_the_oldest_end_and_all_room_returns() {
        let budget = Budget::new(16 * MIB);
        let results = join_all((0..10).map(|_| download(&budget, steady(8)))).await;
        assert_eq!(results[..2], [Ok(()), Ok(())]);
        assert_eq!(download(&budget, steady(16)).await, Ok(()));
    }
}
