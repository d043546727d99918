//! The error of a reconcile or a host call.

use oarlock_contract::reconcile::Outcome;
use oarlock_contract::{Failure, reason};
use std::any::Any;
use std::fmt;

/// A result whose error fails the reconcile.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a reconcile or a host call failed. Any standard error converts to it with `?`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    reason: Option<String>,
    message: String,
    permanent: bool,
}

impl Error {
    /// An error that the host retries with backoff.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            reason: None,
            message: message.into(),
            permanent: false,
        }
    }

    /// An error that no retry can mend. The host waits for the next event or change of grants.
    pub fn permanent(message: impl Into<String>) -> Self {
        Self {
            permanent: true,
            ..Self::new(message)
        }
    }

    /// The host's reason, if a host call failed. See [`reason`].
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// Whether a host call failed for this reason.
    pub fn is(&self, reason: &str) -> bool {
        self.reason() == Some(reason)
    }

    /// Whether the host will not retry.
    pub fn is_permanent(&self) -> bool {
        self.permanent
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let failure = (&error as &dyn Any).downcast_ref::<Failure>();
        let reason = failure.map(|failure| failure.reason.clone());
        Self {
            reason,
            ..Self::new(error.to_string())
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::Error {
            message: error.message,
            permanent: error.permanent,
        }
    }
}

/// Helpers for the results of host calls.
pub trait ResultExt<T> {
    /// Turns `NotFound` into `None`. An object that a grant hides is still an error.
    fn found(self) -> Result<Option<T>>;

    /// Says what was being done, and keeps the reason.
    fn context(self, doing: impl fmt::Display) -> Result<T>;
}

impl<T, E: Into<Error>> ResultExt<T> for Result<T, E> {
    fn found(self) -> Result<Option<T>> {
        match self.map_err(Into::into) {
            Ok(value) => Ok(Some(value)),
            Err(error) if error.is(reason::NOT_FOUND) => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn context(self, doing: impl fmt::Display) -> Result<T> {
        self.map_err(|error| {
            let mut error: Error = error.into();
            error.message = format!("{doing}: {}", error.message);
            error
        })
    }
}
