//! Why a config has no data yet, and what follows from each cause.

use oarlock_sdk::{Action, Error, Result};
use std::time::Duration;

/// The `reason` of a false condition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    WaitingForInitLock,
    WaitingForCertificateAuthority,
    WaitingForJoinAddress,
    WaitingForSecret,
    InvalidInitLock,
    InvalidSpec,
    SecretNotGranted,
    RendererNotGranted,
    RenderFailed,
    DataTooLarge,
    SecretConflict,
}

#[derive(Debug, PartialEq)]
pub enum Problem {
    /// The message goes into the status, so it holds no Secret's value.
    Blocked(Reason, String),
    /// A host call failed.
    Failed(Error),
    /// The config or its Cluster has changed since it was read. There is nothing to report.
    Outdated,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Reason {
    pub fn because(self, message: impl Into<String>) -> Problem {
        Problem::Blocked(self, message.into())
    }

    fn is_routine(self) -> bool {
        self == Self::WaitingForInitLock
    }

    /// Secrets and the lock are polled: to watch them, the host would have to list every Secret and
    /// ConfigMap.
    fn action(self) -> Action {
        let after = |seconds| Action::requeue(Duration::from_secs(seconds));
        match self {
            Self::WaitingForCertificateAuthority
            | Self::WaitingForJoinAddress
            | Self::WaitingForSecret => after(5),
            Self::WaitingForInitLock | Self::InvalidInitLock | Self::SecretConflict => after(30),
            // The cause may be a Secret's content, or a busy host.
            Self::RenderFailed | Self::DataTooLarge => after(120),
            Self::InvalidSpec | Self::SecretNotGranted | Self::RendererNotGranted => {
                Action::await_change()
            }
        }
    }
}

impl Problem {
    pub fn reason(&self) -> String {
        match self {
            Self::Blocked(reason, _) => format!("{reason:?}"),
            Self::Failed(_) => "RequestFailed".into(),
            Self::Outdated => "Outdated".into(),
        }
    }

    pub fn is_about_the_lock(&self) -> bool {
        matches!(
            self,
            Self::Blocked(Reason::WaitingForInitLock | Reason::InvalidInitLock, _)
        )
    }

    pub fn severity(&self) -> &'static str {
        match self {
            Self::Blocked(reason, _) if reason.is_routine() => "Info",
            _ => "Warning",
        }
    }

    pub fn message(&self) -> String {
        match self {
            Self::Blocked(_, message) => message.clone(),
            // A server's text can quote a Secret, and more people can read a status than Secrets.
            Self::Failed(error) => {
                let cause = error.reason().unwrap_or("unreadable object");
                format!(
                    "A request failed ({cause}) and will be retried; Oarlock's log has the cause"
                )
            }
            Self::Outdated => "The config or its Cluster has changed".into(),
        }
    }

    pub fn outcome(self) -> Result<Action> {
        match self {
            Self::Blocked(reason, _) => Ok(reason.action()),
            Self::Failed(error) => Err(error),
            Self::Outdated => Ok(Action::requeue(Duration::from_secs(5))),
        }
    }
}
