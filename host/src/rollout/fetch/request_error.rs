//! Why a request to a registry did not succeed.

use super::transfer::{self, Unread};
use super::transport_error::TransportError;
use http::StatusCode;
use oarlock_text::{clip, plain};
use serde_json::Value;

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error(transparent)]
    Transport(TransportError),
    #[error("the registry answered {status}{text}")]
    Refused {
        status: StatusCode,
        /// Such as `MANIFEST_UNKNOWN`.
        codes: Vec<String>,
        text: String,
    },
    #[error("the registry's token service answered {status}{text}")]
    NoToken { status: StatusCode, text: String },
    #[error("{}", transfer::GAVE_WAY)]
    GaveWay,
    #[error("the registry's reply is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(usize),
    #[error("{0}")]
    Malformed(&'static str),
}

impl RequestError {
    fn is(&self, wanted_status: StatusCode, wanted_code: &str) -> bool {
        matches!(self, Self::Refused { status, codes, .. }
            if *status == wanted_status || codes.iter().any(|code| code == wanted_code))
    }

    pub fn is_missing(&self) -> bool {
        self.is(StatusCode::NOT_FOUND, "MANIFEST_UNKNOWN")
    }

    pub fn is_rate_limit(&self) -> bool {
        self.is(StatusCode::TOO_MANY_REQUESTS, "TOOMANYREQUESTS")
    }

    pub fn is_unauthorized(&self) -> bool {
        matches!(self, Self::NoToken { .. })
            || self.is(StatusCode::UNAUTHORIZED, "UNAUTHORIZED")
            || self.is(StatusCode::FORBIDDEN, "DENIED")
    }

    /// Some registries answer so to a login in a form that they do not know.
    pub fn is_bad_request(&self) -> bool {
        matches!(
            self,
            Self::Refused {
                status: StatusCode::BAD_REQUEST,
                ..
            }
        ) && !self.wants_tls()
    }

    /// Whether plain HTTP went to a port for TLS, by the words of Go's server and of nginx.
    pub fn wants_tls(&self) -> bool {
        matches!(self, Self::Refused { status: StatusCode::BAD_REQUEST, text, .. }
            if text.contains("to an HTTPS server") || text.contains("to HTTPS port"))
    }

    /// Its text is left out if it quotes any of `hidden`.
    pub fn from_refusal(status: StatusCode, body: &[u8], hidden: &[String]) -> Self {
        let reply: Value = serde_json::from_slice(body).unwrap_or_default();
        let errors = reply["errors"].as_array().into_iter().flatten();
        let codes = errors.filter_map(|error| error["code"].as_str());
        let whole = String::from_utf8_lossy(body);
        let words = message_in(&reply, &whole).trim();
        let quotes_login = hidden.iter().any(|secret| words.contains(secret));
        let adds_nothing = status
            .to_string()
            .to_lowercase()
            .contains(&words.to_lowercase());
        Self::Refused {
            status,
            codes: codes.map(str::to_owned).collect(),
            text: if quotes_login || adds_nothing {
                String::new()
            } else {
                format!(": {}", plain(clip(words, 400)))
            },
        }
    }

    /// OAuth2 refuses a login with 400, and a service that lacks OAuth2 answers 404 or 405.
    pub fn of_token_service(self) -> Self {
        let is_rate_limit = self.is_rate_limit();
        match self {
            Self::Refused { status, text, .. } if status.is_client_error() && !is_rate_limit => {
                Self::NoToken { status, text }
            }
            other => other,
        }
    }
}

/// What a person wants of a refusal: a registry's message, that of OAuth2, or a page's title.
fn message_in<'a>(reply: &'a Value, whole: &'a str) -> &'a str {
    let fields = [
        &reply["errors"][0]["message"],
        &reply["error_description"],
        &reply["details"],
        &reply["error"],
    ];
    if let Some(message) = fields.into_iter().find_map(Value::as_str) {
        return message;
    }
    if !whole.trim_start().starts_with('<') {
        return whole;
    }
    let (_, title) = whole.split_once("<title>").unwrap_or_default();
    title.split('<').next().unwrap_or_default()
}

impl From<reqwest::Error> for RequestError {
    fn from(error: reqwest::Error) -> Self {
        Self::Transport(error.into())
    }
}

impl From<Unread> for RequestError {
    fn from(error: Unread) -> Self {
        match error {
            Unread::Transport(error) => error.into(),
            Unread::TooLarge(limit) => Self::TooLarge(limit),
            Unread::GaveWay => Self::GaveWay,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_known_by_its_status_or_its_code() {
        for (status, body, expected) in [
            (429, "<html>", true),
            (403, r#"{"errors": [{"code": "TOOMANYREQUESTS"}]}"#, true),
            (503, "", false),
            (403, r#"{"errors": [{"code": "DENIED"}]}"#, false),
        ] {
            let error =
                RequestError::from_refusal(status.try_into().unwrap(), body.as_bytes(), &[]);
            assert_eq!(error.is_rate_limit(), expected, "{error}");
        }
    }

    #[test]
    fn a_refusal_gives_its_message_unless_that_is_empty_talk_or_quotes_the_login() {
        for (body, expected) in [
            (r#"{"errors": [{"message": "no\nway"}]}"#, ": no way"),
            (
                r#"{"error": "a", "error_description": "expired"}"#,
                ": expired",
            ),
            ("<html><title>Blocked</title><body>…", ": Blocked"),
            ("<html><title>403 Forbidden</title>", ""),
            ("forbidden\n", ""),
            ("hunter2 is wrong", ""),
        ] {
            let hidden = ["hunter2".to_owned()];
            let error = RequestError::from_refusal(StatusCode::FORBIDDEN, body.as_bytes(), &hidden);
            assert_eq!(
                error.to_string(),
                format!("the registry answered 403 Forbidden{expected}")
            );
        }
    }
}
