//! The API server's side of the protocol: reads a review, has it answered, and writes the reply.

mod admission;
mod conversion;

use super::Webhooks;
use super::address::{Action, Route};
use super::endpoint::Endpoint;
use super::lineup::Lineup;
use http::StatusCode;
use oarlock_contract::errors::without_value;
use tokio::time::Instant;

/// Why a request gets no review in reply. The API server shows the text to whoever wrote.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("there is no webhook at this path")]
    NoSuchPath,
    #[error("this is not the path that the host registers for the plugin's hooks")]
    Password,
    #[error("a review must be sent with POST")]
    Method,
    #[error("a review must be application/json")]
    MediaType,
    #[error("the review is larger than {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("the review did not arrive in time")]
    Slow,
    #[error("the host holds too many large reviews at once")]
    Busy,
    #[error("the review is malformed: {0}")]
    Malformed(String),
    #[error("{0}")]
    Failed(String),
}

impl Refusal {
    pub fn code(&self) -> StatusCode {
        match self {
            Self::NoSuchPath => StatusCode::NOT_FOUND,
            Self::Password => StatusCode::FORBIDDEN,
            Self::Method => StatusCode::METHOD_NOT_ALLOWED,
            Self::MediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Slow => StatusCode::REQUEST_TIMEOUT,
            Self::Busy => StatusCode::SERVICE_UNAVAILABLE,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl From<serde_json::Error> for Refusal {
    /// The review may hold a Secret.
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(without_value(&error).to_string())
    }
}

/// A request for a webhook, apart from its body.
pub struct Exchange<'a> {
    pub webhooks: &'a Webhooks,
    pub route: Route<'a>,
    /// What the caller has given as one.
    pub password: &'a str,
    /// Unset if this host knows no such Plugin.
    pub endpoint: Option<&'a Endpoint>,
    /// As metrics have it.
    pub path: &'a str,
    pub deadline: Instant,
}

impl Exchange<'_> {
    /// Gives the JSON of the reply.
    pub async fn review(&self, body: &[u8]) -> Result<String, Refusal> {
        match self.route.action {
            Action::Mutate | Action::Validate => admission::review(self, body).await,
            Action::Convert => Box::pin(conversion::review(self, body)).await,
        }
    }

    /// Counts a request that no revision has answered, and says so.
    fn failure(&self, cause: impl std::fmt::Display) -> String {
        if let Some(endpoint) = self.endpoint {
            endpoint
                .meters
                .failures
                .with_label_values(&[self.path])
                .inc();
        }
        format!("Plugin {}: {cause}", self.route.plugin)
    }

    fn refusal(&self, cause: impl std::fmt::Display) -> Refusal {
        Refusal::Failed(self.failure(cause))
    }
}

/// Why a lineup that is not complete cannot answer.
fn lack_of(lineup: &Lineup) -> String {
    match lineup.any_problem() {
        Some(problem) => format!("this host cannot load it: {problem}"),
        None if lineup.has_plan || lineup.is_loading => "this host is still loading it".into(),
        None => "no revision runs: see its status".into(),
    }
}

/// Checks a review's `apiVersion` and `kind`, and gives its request.
fn request_of<R>(review: Review<'_, R>, api_version: &str, kind: &str) -> Result<R, Refusal> {
    let is_expected = review.api_version == api_version && review.kind == kind;
    let request = review.request.filter(|_| is_expected);
    request.ok_or_else(|| {
        Refusal::Malformed(format!("it is no {kind} of {api_version} with a request"))
    })
}

#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<'a, R> {
    api_version: &'a str,
    kind: &'a str,
    request: Option<R>,
}
