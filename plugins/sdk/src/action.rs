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
        Self {
            requeue_after: [self.requeue_after, other.requeue_after]
                .into_iter()
                .flatten()
                .min(),
        }
    }
}

impl From<Action> for Outcome {
    fn from(action: Action) -> Self {
        action
            .requeue_after
            .map_or(Self::Done {}, |after| Self::Requeue {
                after_ms: millis(after),
            })
    }
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
