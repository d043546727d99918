//! Counts the deletes of a revision on trial, and stops them at its limit.

use super::error::{Blame, Error};
use futures::future::BoxFuture;
use std::time::Duration;
use tokio::sync::Mutex;

/// The status is never written once the plugin is stopping.
const STORAGE_PATIENCE: Duration = Duration::from_secs(3);

/// The judge of one reconcile's deletes.
pub trait DeleteGate: Send + Sync {
    /// One delete holds this at a time, since only its reply tells whether it counts.
    fn mutex(&self) -> &Mutex<()>;

    /// If the deletes so far would not outlast this host, what resolves once they would.
    fn pending_storage(&self) -> Option<BoxFuture<'_, ()>>;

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
    let _guard = loop {
        let guard = gate.mutex().lock().await;
        let Some(stored) = gate.pending_storage() else {
            break guard;
        };
        drop(guard);
        let stored = tokio::time::timeout(STORAGE_PATIENCE, stored).await;
        stored.map_err(|_| Error::Internal {
            task: "note this revision's earlier deletes in the Plugin's status",
            source: None,
        })?;
    };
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
