//! Keeps two revisions off one object where they have it in different queues, as they do when a
//! controller has been renamed or split. Within one queue, the queue sees to that.

use super::reconciler::Reconciler;
use oarlock_contract::reconcile::Key;
use parking_lot::Mutex;
use std::sync::Arc;

/// The reconciles of one plugin that have been started. They are few.
#[derive(Default)]
pub struct Claims(Mutex<Vec<Arc<Claimed>>>);

struct Claimed {
    reconciler: Arc<Reconciler>,
    key: Arc<Key>,
}

/// It lasts until it is dropped.
pub struct Claim {
    all: Arc<Claims>,
    claimed: Arc<Claimed>,
}

impl Claims {
    pub fn try_claim(
        self: &Arc<Self>,
        reconciler: &Arc<Reconciler>,
        key: &Arc<Key>,
    ) -> Option<Claim> {
        let mut all = self.0.lock();
        let is_in_the_way =
            |other: &Arc<Claimed>| other.key == *key && may_be_one(&other.reconciler, reconciler);
        if all.iter().any(is_in_the_way) {
            return None;
        }
        let claimed = Arc::new(Claimed {
            reconciler: reconciler.clone(),
            key: key.clone(),
        });
        all.push(claimed.clone());
        Some(Claim {
            all: self.clone(),
            claimed,
        })
    }
}

/// Whether the two may do the same work on an object of one name.
fn may_be_one(first: &Reconciler, second: &Reconciler) -> bool {
    let lacks =
        |one: &Reconciler, other: &Reconciler| !one.invoker.revision.has_queue(other.queue());
    let may_have_taken_over = match (first.watched(), second.watched()) {
        (Some(one), Some(other)) => one
            .primary_resource()
            .is_same_kind(other.primary_resource()),
        (None, None) => lacks(first, second) && lacks(second, first),
        _ => false,
    };
    let is_other_revision = first.revision_id() != second.revision_id();
    first.queue() == second.queue() || (is_other_revision && may_have_taken_over)
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut all = self.all.0.lock();
        all.retain(|other| !Arc::ptr_eq(other, &self.claimed));
    }
}
