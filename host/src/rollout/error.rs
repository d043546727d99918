//! Why a rollout fails, whether it is retried, and the reason that status gives.

use super::fetch;
use crate::cluster;
use crate::controller::{DescribeError, NotReady};
use oarlock_api::RECONCILE_ANNOTATION;
use oarlock_policy::InvalidRule;
use oarlock_sandbox::{Fault, LoadError};

/// Why the spec's revision does not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Spec(String),
    #[error("spec.grants.{0}")]
    Grants(#[from] InvalidRule),
    #[error(transparent)]
    Fetch(#[from] fetch::Error),
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error(transparent)]
    Describe(#[from] DescribeError),
    #[error(transparent)]
    NotReady(#[from] NotReady),
    #[error(
        "the revision failed its probation: {0}; \
         to retry it, change the annotation {RECONCILE_ANNOTATION}"
    )]
    Rejected(String),
    #[error("spec.suspend is true")]
    Suspended,
    #[error("the module is being loaded")]
    Loading,
}

impl Error {
    /// Whether it may go away with no change to the Plugin.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::NotReady(cause) => cause.is_transient(),
            Self::Load(cause) => matches!(cause, LoadError::Compiler(_)),
            // The host itself may have stalled.
            Self::Describe(cause) => matches!(cause, DescribeError::Fault(Fault::Timeout(_))),
            // A signature is often pushed a moment after its artifact.
            Self::Fetch(cause) => !matches!(cause, fetch::Error::Spec(_)),
            _ => false,
        }
    }

    /// The reason of the `Ready` condition.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Spec(_)
            | Self::Grants(_)
            | Self::Fetch(fetch::Error::Spec(_))
            | Self::NotReady(NotReady::Invalid(_)) => "InvalidSpec",
            Self::Fetch(fetch::Error::Unavailable(_) | fetch::Error::RateLimited(_)) => {
                "FetchFailed"
            }
            Self::Fetch(_) => "VerificationFailed",
            Self::Describe(DescribeError::Config(_)) => "InvalidConfig",
            Self::Load(_) | Self::Describe(_) => "InvalidModule",
            Self::NotReady(NotReady::MissingGrants(_)) => "MissingGrants",
            Self::NotReady(cause) => match cause.cluster_error() {
                Some(cluster::Error::UnknownKind(_)) => "MissingCRD",
                Some(cluster::Error::Forbidden(_)) => "MissingRBAC",
                _ => "WatchFailed",
            },
            Self::Rejected(_) => "RolledBack",
            Self::Suspended => "Suspended",
            Self::Loading => "Loading",
        }
    }
}
