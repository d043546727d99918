//! Counts the deletes of a revision on trial, and stops them at its limit.

use super::error::{Blame, Error};
use futures::future::BoxFuture;
use tokio::sync::Mutex;

/// The judge of one reconcile's deletes.
pub trait DeleteGate: Send + Sync {
    /// One delete holds this at a time, since only its reply tells whether it counts.
    fn mutex(&self) -> &Mutex<()>;

    /// Resolves once the deletes so far would outlast this host.
    fn wait_until_stored(&self) -> BoxFuture<'_, ()>;

    fn admit(&self, object: &str) -> bool;

    fn count(&self, object: &str);
}

/// A delete in flight. It counts unless it is known to have deleted nothing, also if the invocation
/// is cut off meanwhile.
struct Attempt<'a> {
    gate: &'a dyn DeleteGate,
    object: &'a str,
    counts: bool,
}

impl Drop for Attempt<'_> {
    fn drop(&mut self) {
        if self.counts {
            self.gate.count(self.object);
        }
    }
}

/// Awaits `delete` if the gate admits it.
pub(super) async fn gated<T>(
    gate: &dyn DeleteGate,
    object: &str,
    delete: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let _guard = gate.mutex().lock().await;
    gate.wait_until_stored().await;
    if !gate.admit(object) {
        return Err(Error::Held);
    }
    let mut attempt = Attempt {
        gate,
        object,
        counts: true,
    };
    let result = delete.await;
    if let Err(error) = &result {
        attempt.counts = error.blame() == Blame::Dependency;
    }
    result
}
