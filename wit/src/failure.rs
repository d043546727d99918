//! Why a host call did not succeed.

use std::fmt;

/// The reasons that the host gives today. Later hosts may give others.
pub mod reason {
    /// The plugin's needs or grants do not allow the call.
    pub const DENIED: &str = "Denied";
    /// The object, key or member does not exist, or the namespace of a new object does not.
    pub const NOT_FOUND: &str = "NotFound";
    /// A create found its name taken.
    pub const ALREADY_EXISTS: &str = "AlreadyExists";
    /// The object changed since it was read, or another field manager owns a field.
    pub const CONFLICT: &str = "Conflict";
    /// The arguments are wrong, or an admission rule refused them.
    pub const INVALID: &str = "Invalid";
    /// The server refused the host: RBAC, a quota or some admission rules.
    pub const FORBIDDEN: &str = "Forbidden";
    /// The API server does not serve that kind, or that subresource of it. Its CRD may be missing or incomplete.
    pub const UNKNOWN_KIND: &str = "UnknownKind";
    /// The server could not be reached, timed out or asked for a later try. A write may still have happened.
    pub const UNAVAILABLE: &str = "Unavailable";
    /// The server is not in a state that allows the call.
    pub const FAILED_PRECONDITION: &str = "FailedPrecondition";
    /// A PodDisruptionBudget does not allow the eviction now.
    pub const DISRUPTION_BUDGET: &str = "DisruptionBudget";
    /// A reply or a value is larger than the host accepts.
    pub const TOO_LARGE: &str = "TooLarge";
    /// A renderer is missing, broke down, or refused its input.
    pub const RENDER_FAILED: &str = "RenderFailed";
}

sent_by_host! {
    /// A host call that was refused or that failed.
    #[derive(PartialEq, Eq)]
    pub struct Failure {
        /// One of [`reason`], or a word that a later host adds.
        pub reason: String,
        /// The cause, for a person.
        pub message: String,
    }
}

impl Failure {
    /// A failure with one of the words in [`reason`].
    pub fn new(reason: &str, message: impl Into<String>) -> Self {
        Self {
            reason: reason.to_owned(),
            message: message.into(),
        }
    }

    /// A failure with [`reason::DENIED`].
    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(reason::DENIED, message)
    }

    /// A failure with [`reason::INVALID`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(reason::INVALID, message)
    }

    /// A failure with [`reason::UNAVAILABLE`].
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(reason::UNAVAILABLE, message)
    }

    /// Whether this is the reason.
    pub fn is(&self, reason: &str) -> bool {
        self.reason == reason
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.message)
    }
}

impl std::error::Error for Failure {}
