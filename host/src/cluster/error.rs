//! Why a request to the API server did not succeed.

use super::lease_guard::LeaseLost;
use super::request::Request;
use super::server::LARGEST_REPLY;
use http::StatusCode;
use oarlock_text::clip;
use serde_json::{Value, json};
use std::time::Duration;

/// How the API server says that the server of an aggregated API does not answer.
const AGGREGATOR_WORDS: [&str; 2] = ["service unavailable", "error trying to reach service"];

/// What the API server said, or what it would say if the host did not know the answer already.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Status {
    pub code: u16,
    pub message: String,
}

/// It can be cloned and compared, since a watch's health holds one. So it keeps the errors of
/// libraries as text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    NotFound(Status),
    /// The kind or the subresource is not served.
    #[error(transparent)]
    UnknownKind(Status),
    #[error(transparent)]
    AlreadyExists(Status),
    #[error(transparent)]
    Conflict(Status),
    #[error(transparent)]
    Forbidden(Status),
    /// The resource version is too old, so a watch or a list has to start again.
    #[error(transparent)]
    Expired(Status),
    #[error(transparent)]
    TooLarge(Status),
    #[error(transparent)]
    Invalid(Status),
    /// A PodDisruptionBudget forbids an eviction.
    #[error(transparent)]
    DisruptionBudget(Status),
    /// The server is overloaded or broken, or refuses the host's credentials.
    #[error(transparent)]
    Unavailable(Status),
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
    #[error("the API server did not answer within {0:?}")]
    Timeout(Duration),
    /// serde's own text can quote a value, so only the place is kept.
    #[error("the API server's reply is not the expected JSON, at column {column}")]
    BadReply { column: usize },
    #[error("the list expired before its last page")]
    ListExpired,
    #[error(
        "the plugin's watches hold more than {0}: raise that, or narrow them with spec.namespaces"
    )]
    CacheFull(&'static str),
    #[error("the watch of {0} is down, so its cache cannot be read")]
    WatchDown(String),
    #[error(transparent)]
    LeaseLost(#[from] LeaseLost),
    #[error("the host is stopping")]
    Stopping,
}

impl Error {
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::NotFound(Status {
            code: 404,
            message: message.into(),
        })
    }

    pub fn unknown_kind(message: impl Into<String>) -> Self {
        Self::UnknownKind(Status {
            code: 404,
            message: message.into(),
        })
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::Forbidden(Status {
            code: 403,
            message: message.into(),
        })
    }

    pub fn already_exists(message: impl Into<String>) -> Self {
        Self::AlreadyExists(Status {
            code: 409,
            message: message.into(),
        })
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::Conflict(Status {
            code: 409,
            message: message.into(),
        })
    }

    pub fn too_large(message: impl Into<String>) -> Self {
        Self::TooLarge(Status {
            code: 413,
            message: message.into(),
        })
    }

    pub(super) fn reply_too_large() -> Self {
        Self::too_large(format!(
            "the API server's reply is larger than {} MiB",
            LARGEST_REPLY >> 20
        ))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::Invalid(Status {
            code: 400,
            message: message.into(),
        })
    }

    /// Reads a refusal, which may come from the aggregator or a proxy, and then is no `Status`.
    pub(super) fn from_reply(request: &Request, code: StatusCode, body: &[u8]) -> Self {
        let status: Value = serde_json::from_slice(body).unwrap_or_default();
        let whole = String::from_utf8_lossy(body);
        let message = status["message"].as_str();
        let words = message.unwrap_or(&whole).trim();
        let is_aggregator = AGGREGATOR_WORDS
            .iter()
            .any(|known| words.starts_with(known));

        if let Some(message) = budget_refusal(request, &status) {
            let code = code.as_u16();
            return Self::DisruptionBudget(Status { code, message });
        }
        let own_words = match api_of(&request.path) {
            Some((group, version)) if code == StatusCode::SERVICE_UNAVAILABLE && is_aggregator => {
                format!(
                    "the API {group}/{version} is unavailable (503): see `kubectl describe \
                     apiservice {version}.{group}`"
                )
            }
            _ if code == StatusCode::UNAUTHORIZED && words == "Unauthorized" => {
                format!("the API server refuses the credentials ({code})")
            }
            _ if message.is_none() => format!("the API server answered {code} to {request}"),
            _ => return Self::from_refusal(code.as_u16(), &status, request.may_quote_a_secret()),
        };
        Self::from_refusal(code.as_u16(), &json!({"message": own_words}), false)
    }

    /// Reads the `Status` object with which the server refused a request.
    pub(super) fn from_refusal(code: u16, body: &Value, withhold_text: bool) -> Self {
        let message = match body["message"].as_str() {
            Some(_) if withhold_text => {
                format!(
                    "the API server answered {code}; its text may quote the Secret, so it is \
                     withheld"
                )
            }
            Some(message) => clip(message, 2048).to_owned(),
            None => format!("the API server answered {code}"),
        };
        let status = Status { code, message };
        let says = |text| {
            body["message"]
                .as_str()
                .is_some_and(|message| message.contains(text))
        };
        match code {
            404 if body["details"]["name"].is_string() => Self::NotFound(status),
            404 => Self::UnknownKind(status),
            409 if body["reason"] == "AlreadyExists" => Self::AlreadyExists(status),
            409 => Self::Conflict(status),
            403 => Self::Forbidden(status),
            410 => Self::Expired(status),
            // The version is one that the server has not reached, as after a restore of its etcd.
            504 if says("Too large resource version") => Self::Expired(status),
            413 => Self::TooLarge(status),
            // The server passes on the errors of etcd and of its own field manager as if they were
            // its fault.
            500 if says("etcdserver: request is too large") || says("larger than max") => {
                Self::TooLarge(status)
            }
            500 if says("failed to create typed patch object") => Self::Invalid(status),
            // A 401 is a token that is being rotated, or the host's fault: never the plugin's.
            401 | 408 | 429 | 500.. => Self::Unavailable(status),
            _ => Self::Invalid(status),
        }
    }

    /// Whether a write that failed so may have been carried out.
    pub fn may_have_written(&self) -> bool {
        let was_turned_away = matches!(
            self,
            Self::LeaseLost(_)
                | Self::Unavailable(Status {
                    code: 401 | 429,
                    ..
                })
        );
        self.is_unanswered() && !was_turned_away
    }

    /// Whether no usable answer came. Nothing was wrong with the request, and a write may have
    /// happened.
    pub fn is_unanswered(&self) -> bool {
        matches!(
            self,
            Self::Unavailable(_)
                | Self::Unreachable(_)
                | Self::Timeout(_)
                | Self::BadReply { .. }
                | Self::ListExpired
                | Self::WatchDown(_)
                | Self::LeaseLost(_)
                | Self::Stopping
        )
    }
}

/// Why a disruption budget refuses an eviction. The status codes are those of an overloaded or a
/// broken server.
fn budget_refusal(request: &Request, status: &Value) -> Option<String> {
    let message = status["message"]
        .as_str()
        .filter(|_| request.is_eviction())?;
    let mut causes = status["details"]["causes"].as_array().into_iter().flatten();
    let words = match causes.find(|cause| cause["reason"] == "DisruptionBudget") {
        Some(cause) => cause["message"].as_str().unwrap_or(message),
        None if message.contains("more than one PodDisruptionBudget") => message,
        None => return None,
    };
    Some(clip(words, 2048).to_owned())
}

/// The group and the version in a path.
fn api_of(path: &str) -> Option<(&str, &str)> {
    let mut segments = path.strip_prefix("/apis/")?.split('/');
    Some((segments.next()?, segments.next()?))
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::BadReply {
            column: error.column(),
        }
    }
}
