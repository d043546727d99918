//! What the API server says to a request, for whoever compares that with what they expect.

use super::caller::warnings_in;
use http::HeaderMap;
use serde_json::Value;

/// Nothing is withheld from these, so they may quote a Secret.
#[derive(Default)]
pub struct Remarks {
    pub warnings: Vec<String>,
    /// The latest.
    pub refusal: Option<String>,
}

impl Remarks {
    pub(super) fn note_warnings(&mut self, headers: &HeaderMap) {
        self.warnings.extend(warnings_in(headers));
    }

    pub(super) fn note_refusal(&mut self, body: &[u8]) {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        self.refusal = status["message"].as_str().map(str::to_owned);
    }
}
