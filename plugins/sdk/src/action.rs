//! What a reconcile asks the host to do next.

use crate::time::millis;
use oarlock_contract::reconcile::Outcome;
use std::time::Duration;

/// What the host does after a reconcile that succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Action {
    requeue_after: Option<Duration>,
}

impl Action {
    /// Waits until a watch reports a change.
    pub fn await_change() -> Self {
        Self {
            requeue_after: None,
        }
    }

    /// Reconciles again after a delay, or sooner if a watch reports a change.
    pub fn requeue(after: Duration) -> Self {
        Self {
            requeue_after: Some(after),
        }
    }

    /// Whichever of two actions reconciles again first.
    pub fn sooner(self, other: Self) -> Self {
        match (self.requeue_after, other.requeue_after) {
            (Some(first), Some(second)) => Self::requeue(first.min(second)),
            (Some(_), None) => self,
            (None, _) => other,
        }
    }
}

impl From<Action> for Outcome {
    fn from(action: Action) -> Self {
        match action.requeue_after {
            Some(after) => Self::Requeue {
                after_ms: millis(after),
            },
            None => Self::Done {},
        }
    }
}
