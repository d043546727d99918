//! What the condition `Blocked` reports.

use oarlock_sdk::Error;

const LONGEST_QUOTE: usize = 512;

/// Why something that the spec asks for does not happen.
#[derive(Debug)]
pub struct Blocker {
    pub reason: &'static str,
    pub message: String,
}

/// How a blocker ends.
#[derive(PartialEq)]
pub enum Remedy {
    Retry,
    Person,
    /// It holds nothing up.
    Unneeded,
}

impl Blocker {
    pub fn remedy(&self) -> Remedy {
        match self.reason {
            "AwaitingBackup" | "CertificatesFailed" | "RetentionFailed" | "ServicesFailed"
            | "StepFailed" => Remedy::Retry,
            "ClaimCannotGrow" | "UnsupportedFields" => Remedy::Unneeded,
            _ => Remedy::Person,
        }
    }

    pub fn new(reason: &'static str, message: impl ToString) -> Self {
        Self {
            reason,
            message: message.to_string(),
        }
    }
}

impl From<Error> for Blocker {
    fn from(error: Error) -> Self {
        Self::new("StepFailed", error)
    }
}

/// Shortens a text from elsewhere for a message.
pub fn truncate(text: &str) -> String {
    text[..text.floor_char_boundary(LONGEST_QUOTE)].to_owned()
}
