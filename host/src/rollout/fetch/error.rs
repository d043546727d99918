//! Why a module could not be fetched and verified.

use super::signature::SignatureError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Only an edit of the Plugin mends it.
    #[error("spec.module: {0}")]
    Spec(String),
    /// With the limit.
    #[error("spec.module: it leads to more than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error(transparent)]
    Refused(#[from] oarlock_policy::Refusal),
    /// The source cannot be read, or lacks the module.
    #[error("{0}")]
    Unavailable(String),
    /// A registry wants a login, or another one.
    #[error("{0}")]
    Unauthorized(String),
    /// A registry lacks the artifact, or hides it from this login.
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    RateLimited(String),
    #[error("the module's sha256 is {actual}, but it should be {expected}")]
    Digest { actual: String, expected: String },
    #[error(transparent)]
    Signature(#[from] SignatureError),
}
