//! The ways in which work for a pod falls short, and what follows from each.

use crate::config::Config;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use std::time::Duration;

const AFTER_A_RACE: Duration = Duration::from_secs(1);

#[derive(Debug, PartialEq)]
pub enum Setback {
    /// Something that a person may have to mend.
    Warning {
        reason: &'static str,
        message: String,
        next: Next,
    },
    /// A host call failed.
    Failed(Error),
}

/// When to look again after a warning, if no watch reports a change sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Retry,
    Poll,
    Never,
}

impl Setback {
    pub fn warning(reason: &'static str, next: Next, message: String) -> Self {
        Self::Warning {
            reason,
            message,
            next,
        }
    }
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Tells the pod's owner of a setback, and says when to reconcile again. `failure` is the Event's reason for an error.
pub fn settle(result: Result<(), Setback>, failure: &str, cx: &Context<Config>) -> Result<Action> {
    let poll = Action::requeue(Duration::from_secs(cx.config().poll_seconds.get()));
    match result {
        Ok(()) => Ok(poll),
        Err(Setback::Warning {
            reason,
            message,
            next,
        }) => {
            cx.warning(reason, message);
            Ok(match next {
                Next::Retry => {
                    Action::requeue(Duration::from_secs(cx.config().retry_seconds.get()))
                }
                Next::Poll => poll,
                Next::Never => Action::await_change(),
            })
        }
        // Replicas share objects, so losing a write to another's reconcile is routine.
        Err(Setback::Failed(error))
            if error.is(reason::CONFLICT) || error.is(reason::ALREADY_EXISTS) =>
        {
            Ok(Action::requeue(AFTER_A_RACE))
        }
        Err(Setback::Failed(error)) => {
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
