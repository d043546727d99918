//! Why the policy refuses a host call.

/// A refusal.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The needs or the grants do not allow it. The text gives a rule that would, if any can.
    #[error("{0}")]
    Denied(String),
    /// The arguments are malformed, so no rule could be applied.
    #[error("{0}")]
    Invalid(String),
    /// The body names another version of the object than the one that was checked.
    #[error("the object has changed since it was read")]
    Changed,
}

impl Error {
    pub fn denied(message: impl Into<String>) -> Self {
        Self::Denied(message.into())
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(message.into())
    }
}
