//! Stops the requests of a host that no longer leads.

use parking_lot::RwLock;
use std::sync::Arc;
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("this host does not hold the Lease")]
pub struct LeaseLost;

/// A Lease does not stop a leader that was frozen, so each request is checked against a deadline
/// just before it goes. With no election there is no deadline.
#[derive(Clone, Default)]
pub struct LeaseGuard(Arc<RwLock<Option<Instant>>>);

impl LeaseGuard {
    pub fn check(&self) -> Result<(), LeaseLost> {
        if self
            .0
            .read()
            .is_some_and(|deadline| deadline <= Instant::now())
        {
            return Err(LeaseLost);
        }
        Ok(())
    }

    pub(super) fn open_until(&self, deadline: Instant) {
        *self.0.write() = Some(deadline);
    }
}
