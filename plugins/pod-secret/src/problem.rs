//! The ways in which work for a pod falls short, and what follows from each.

use crate::config::Config;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use std::time::Duration;

const AFTER_A_RACE: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub enum Problem {
    /// Something that a person may have to mend.
    Warning {
        reason: &'static str,
        message: String,
        requeue: Requeue,
    },
    /// A host call failed.
    Failed(Error),
}

/// When to look again after a warning, if no watch reports a change sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Requeue {
    Retry,
    Poll,
    Never,
}

impl Problem {
    pub fn warning(reason: &'static str, requeue: Requeue, message: String) -> Self {
        Self::Warning {
            reason,
            message,
            requeue,
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Tells the pod's owner of a problem, and says when to reconcile again. `failure` is the Event's
/// reason for an error.
pub fn report(result: Result<(), Problem>, failure: &str, cx: &Context<Config>) -> Result<Action> {
    let poll = Action::requeue(Duration::from_secs(cx.config().poll_seconds.get()));
    match result {
        Ok(()) => Ok(poll),
        Err(Problem::Warning {
            reason,
            message,
            requeue,
        }) => {
            cx.warning(reason, message);
            Ok(match requeue {
                Requeue::Retry => {
                    Action::requeue(Duration::from_secs(cx.config().retry_seconds.get()))
                }
                Requeue::Poll => poll,
                Requeue::Never => Action::await_change(),
            })
        }
        // Replicas share objects, so losing a write to another's reconcile is routine.
        Err(Problem::Failed(error))
            if error.is(reason::CONFLICT) || error.is(reason::ALREADY_EXISTS) =>
        {
            Ok(Action::requeue(AFTER_A_RACE))
        }
        Err(Problem::Failed(error)) => {
            // The server's text can quote a Secret, and more people can read Events than Secrets.
            let cause = error.reason().unwrap_or("unreadable object");
            cx.warning(
                failure,
                format!(
                    "A request failed ({cause}) and will be retried; Oarlock's log has the cause"
                ),
            );
            Err(error)
        }
    }
}
