//! Kills the host after a chosen write, to test that a controller can be interrupted anywhere.

use super::{Call, Effects, Reply};
use oarlock_contract::Failure;
use rustix::process::{Signal, getpid, kill_process};
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Of all plugins together. Zero means that the host is not to be killed.
static WRITES_LEFT: AtomicU64 = AtomicU64::new(0);

pub fn crash_after(writes: NonZeroU64) {
    WRITES_LEFT.store(writes.get(), Relaxed);
}

/// The write is carried out, and the plugin never hears of it.
pub struct Crashing<E>(pub E);

#[async_trait::async_trait]
impl<E: Effects> Effects for Crashing<E> {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure> {
        let is_write = call.is_write();
        let reply = self.0.perform(call).await;
        if is_write && WRITES_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1) {
            let _ = kill_process(getpid(), Signal::KILL);
            // The first process of a container cannot signal itself.
            std::process::abort();
        }
        reply
    }
}
