//! Why a rollout fails, whether it is retried, and the reason that status gives.

use super::fetch;
use super::machine::{Problem, Remedy};
use crate::cluster;
use crate::controller::{DescribeError, NotReady};
use crate::webhook::Obstacle;
use oarlock_api::documents::InvalidPlugin;
use oarlock_contract::errors::in_plain_words;
use oarlock_policy::{Ceiling, InvalidRule, Refusal};
use oarlock_sandbox::{Fault, LoadError};
use oarlock_text::clip;

const LONGEST_MESSAGE: usize = 4096;

/// Why a revision cannot run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Spec(String),
    #[error("spec.grants.{0}")]
    Grants(#[from] InvalidRule),
    #[error(transparent)]
    Controls(#[from] InvalidPlugin),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Fetch(#[from] fetch::Error),
    #[error("cannot read the module's copy: {0}")]
    Copy(cluster::Error),
    #[error(transparent)]
    Load(#[from] LoadError),
    /// It is no source, which would be printed in its own words too.
    #[error("{}", in_plain_words(.0))]
    Describe(DescribeError),
    #[error(transparent)]
    NotReady(#[from] NotReady),
    #[error(transparent)]
    Webhooks(#[from] Obstacle),
}

impl From<DescribeError> for Error {
    fn from(error: DescribeError) -> Self {
        Self::Describe(error)
    }
}

impl Error {
    /// Whether it may go away with no change to the Plugin.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::NotReady(cause) => cause.is_transient(),
            Self::Webhooks(obstacle) => *obstacle != Obstacle::Off,
            _ if self.is_host_trouble() => true,
            Self::Copy(_) => true,
            // The host itself may have stalled.
            Self::Describe(cause) => matches!(cause, DescribeError::Fault(Fault::Timeout(_))),
            // A signature is often pushed a moment after its artifact.
            Self::Fetch(cause) => !matches!(
                cause,
                fetch::Error::Spec(_) | fetch::Error::TooLarge(_) | fetch::Error::Refused(_)
            ),
            _ => false,
        }
    }

    fn is_host_trouble(&self) -> bool {
        match self {
            Self::Load(cause) => cause.is_host_trouble(),
            Self::Describe(cause) => matches!(cause, DescribeError::Fault(Fault::Host(_))),
            _ => false,
        }
    }

    fn remedy(&self) -> Remedy {
        let cluster_error = match self {
            Self::NotReady(cause) => cause.cluster_error(),
            Self::Webhooks(obstacle) => obstacle.cluster_error(),
            _ => None,
        };
        let is_outage = cluster_error.is_some_and(cluster::Error::is_unanswered);
        if is_outage || matches!(self, Self::Copy(_)) || self.is_host_trouble() {
            Remedy::Time
        } else if self.is_transient() {
            Remedy::Retry
        } else {
            Remedy::Person
        }
    }

    pub fn problem(&self) -> Problem {
        Problem {
            reason: self.reason(),
            message: clip(&self.to_string(), LONGEST_MESSAGE).to_owned(),
            remedy: self.remedy(),
        }
    }

    /// The same, with how far a tenant can raise the limit that was met.
    pub fn problem_under(&self, ceiling: Option<&Ceiling>) -> Problem {
        let mut problem = self.problem();
        let (Some(ceiling), Self::NotReady(cause)) = (ceiling, self) else {
            return problem;
        };
        let highest = &ceiling.spec.limits;
        let most = match (cause, cause.cluster_error()) {
            (NotReady::TooManyWatches { .. }, _) => highest.watches.to_string(),
            (_, Some(cluster::Error::CacheFull(cluster::CACHE_LIMIT))) => highest.cache.to_string(),
            _ => return problem,
        };
        let policy = ceiling.policy.as_deref().unwrap_or_default();
        problem.message += &format!("; the TenantPolicy {policy} allows at most {most}");
        problem
    }

    /// The reason of the `Ready` condition.
    fn reason(&self) -> &'static str {
        match self {
            _ if self.is_host_trouble() => "HostTrouble",
            Self::Spec(_)
            | Self::Grants(_)
            | Self::Controls(_)
            | Self::Fetch(fetch::Error::Spec(_) | fetch::Error::TooLarge(_))
            | Self::NotReady(NotReady::Invalid(_) | NotReady::TooManyWatches { .. }) => {
                "InvalidSpec"
            }
            Self::Refused(refusal) | Self::Fetch(fetch::Error::Refused(refusal)) => match refusal {
                Refusal::NoPolicy(_) => "NoPolicy",
                Refusal::Beyond { .. } => "Refused",
            },
            Self::Fetch(fetch::Error::Digest { .. } | fetch::Error::Signature(_)) => {
                "VerificationFailed"
            }
            Self::Fetch(_) | Self::Copy(_) => "FetchFailed",
            Self::Describe(DescribeError::Config(_)) => "InvalidConfig",
            Self::Load(_) | Self::Describe(_) => "InvalidModule",
            Self::NotReady(NotReady::MissingGrants(_)) => "MissingGrants",
            Self::Webhooks(Obstacle::Off) => "WebhooksOff",
            Self::Webhooks(Obstacle::MissingCrd(_)) => "MissingCRD",
            Self::Webhooks(obstacle) => match obstacle.cluster_error() {
                Some(cluster::Error::UnknownKind(_)) => "MissingCRD",
                Some(cluster::Error::Forbidden(_)) => "MissingRBAC",
                _ => "Registering",
            },
            Self::NotReady(cause) => match cause.cluster_error() {
                Some(cluster::Error::UnknownKind(_)) => "MissingCRD",
                Some(cluster::Error::Forbidden(_)) => "MissingRBAC",
                _ => "WatchFailed",
            },
        }
    }
}
