//! What an admission hook answers.

/// Whether a write may go ahead. An `Err` is no verdict: it is a failure of the hook, to which the
/// grant's failure policy applies, and which counts against a revision on trial.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Verdict {
    pub(super) denial: Option<String>,
    pub(super) warnings: Vec<String>,
}

impl Verdict {
    /// This hook has nothing against the write.
    pub fn allow() -> Self {
        Self {
            denial: None,
            warnings: Vec::new(),
        }
    }

    /// The write is refused, and its author reads this.
    pub fn deny(message: impl Into<String>) -> Self {
        Self {
            denial: Some(message.into()),
            warnings: Vec::new(),
        }
    }

    /// Adds a line that the write's author sees either way.
    pub fn warn(mut self, message: impl Into<String>) -> Self {
        self.warnings.push(message.into());
        self
    }
}
