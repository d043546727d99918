//! Requests to one repository of an OCI registry, with its login.
//!
//! oci-client is not used because it reads manifests, tokens and errors whole, whatever their size.

use super::docker_config::Login;
use super::error::Error;
use super::transfer::{self, Unread, read_body};
use bytes::Bytes;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderValue, Method, StatusCode};
use oarlock_api::Oci;
use oarlock_text::{clip, plain, root_cause};
use oci_spec::distribution::Reference;
use parking_lot::Mutex;
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use std::time::Duration;
use url::Url;

/// For a manifest, an index, a token or an error. Registries must accept manifests of this size.
const LARGEST_DOCUMENT: usize = 4 << 20;
/// So that a reply which trickles holds nothing up for long.
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("{0}")]
    Transport(String),
    #[error("it answered {status}{text}")]
    Refused {
        status: StatusCode,
        /// Such as `MANIFEST_UNKNOWN`.
        codes: Vec<String>,
        text: String,
    },
    #[error("its reply is larger than the limit of {} MiB", .0 >> 20)]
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

    fn from_refusal(status: StatusCode, body: &[u8]) -> Self {
        let reply: Value = serde_json::from_slice(body).unwrap_or_default();
        let errors = reply["errors"].as_array().into_iter().flatten();
        let codes = errors.filter_map(|error| error["code"].as_str());
        let whole = String::from_utf8_lossy(body);
        let words = reply["errors"][0]["message"].as_str().unwrap_or(&whole);
        let words = plain(clip(words.trim(), 400));
        Self::Refused {
            status,
            codes: codes.map(str::to_owned).collect(),
            text: if words.is_empty() {
                words
            } else {
                format!(": {words}")
            },
        }
    }
}

/// The URL is left out, since that of a redirect or an upload may hold a token.
impl From<reqwest::Error> for RequestError {
    fn from(error: reqwest::Error) -> Self {
        Self::Transport(root_cause(&error.without_url()))
    }
}

impl From<Unread> for RequestError {
    fn from(error: Unread) -> Self {
        match error {
            Unread::Transport(error) => error.into(),
            Unread::TooLarge(limit) => Self::TooLarge(limit),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Access {
    Pull,
    Push,
}

pub struct Client {
    http: reqwest::Client,
    /// Ends in `/v2/`.
    root: Url,
    repository: String,
    access: Access,
    pub login: Option<Login>,
    token: Mutex<Option<HeaderValue>>,
}

impl Client {
    pub fn new(source: &Oci, reference: &Reference, access: Access) -> Result<Self, Error> {
        let scheme = if source.plain_http { "http" } else { "https" };
        let registry = reference.resolve_registry();
        let root = Url::parse(&format!("{scheme}://{registry}/v2/")).map_err(|error| {
            Error::Spec(format!("{registry:?} is not a registry's address: {error}"))
        })?;
        let read_timeout = match access {
            Access::Pull => transfer::READ_TIMEOUT,
            // It runs from the start of a request, so it must cover a whole upload.
            Access::Push => Duration::from_secs(3600),
        };
        Ok(Self {
            http: transfer::client(source.ca_bundle.as_deref(), read_timeout)?,
            root,
            repository: reference.repository().to_owned(),
            access,
            login: None,
            token: Mutex::default(),
        })
    }

    /// `name` may come from the registry, and stays one segment.
    pub fn url(&self, folder: &str, name: &str) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty();
            path.extend(self.repository.split('/').chain(folder.split('/')));
            path.push(name);
        }
        url
    }

    pub fn request(&self, method: Method, url: Url) -> RequestBuilder {
        self.http.request(method, url)
    }

    /// Gets a token, if the registry says at its root that it wants one.
    pub async fn log_in(&self) -> Result<(), RequestError> {
        let request = self.http.get(self.root.clone()).timeout(DOCUMENT_TIMEOUT);
        self.answer_challenge(&request.send().await?).await?;
        Ok(())
    }

    /// Gives a reply that is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, RequestError> {
        let again = request.try_clone();
        let mut response = self.send_with_login(request).await?;
        // The token has expired, or the registry asks for one only here.
        if let Some(request) = again
            && response.status() == StatusCode::UNAUTHORIZED
            && self.answer_challenge(&response).await?
        {
            response = self.send_with_login(request).await?;
        }
        successful(response).await
    }

    pub async fn document(&self, request: RequestBuilder) -> Result<Bytes, RequestError> {
        let response = self.send(request.timeout(DOCUMENT_TIMEOUT)).await?;
        Ok(read_body(response, LARGEST_DOCUMENT).await?)
    }

    /// An upload's location may be on another server, which gets no login. Nor does one that a
    /// redirect leads to.
    async fn send_with_login(&self, request: RequestBuilder) -> reqwest::Result<Response> {
        let request = request.build()?;
        let is_for_registry = request.url().origin() == self.root.origin();
        let mut request = RequestBuilder::from_parts(self.http.clone(), request);
        if is_for_registry {
            let token = self.token.lock().clone();
            request = match token {
                Some(token) => request.header(AUTHORIZATION, token),
                None => self.with_password(request),
            };
        }
        request.send().await
    }

    fn with_password(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.login {
            Some(login) => request.basic_auth(&login.user, Some(&login.password)),
            None => request,
        }
    }

    /// Tells whether the reply named a token service, so that there is a new token now.
    async fn answer_challenge(&self, response: &Response) -> Result<bool, RequestError> {
        let Some(url) = self.token_url(response) else {
            return Ok(false);
        };
        let request = self
            .with_password(self.http.get(url))
            .timeout(DOCUMENT_TIMEOUT);
        let reply = successful(request.send().await?).await?;
        let reply = read_body(reply, LARGEST_DOCUMENT).await?;
        let reply: Value = serde_json::from_slice(&reply).unwrap_or_default();
        let token = reply["token"].as_str().or(reply["access_token"].as_str());
        let header = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        let mut header =
            header.ok_or(RequestError::Malformed("its token service gave no token"))?;
        header.set_sensitive(true);
        *self.token.lock() = Some(header);
        Ok(true)
    }

    fn token_url(&self, response: &Response) -> Option<Url> {
        if response.url().origin() != self.root.origin() {
            return None;
        }
        let headers = response.headers().get_all(WWW_AUTHENTICATE).into_iter();
        let challenge = headers
            .filter_map(|header| http_auth::parse_challenges(header.to_str().ok()?).ok())
            .flatten()
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let mut all = challenge.params.iter();
            let (_, value) = all.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped())
        };
        let actions = match self.access {
            Access::Pull => "pull",
            Access::Push => "pull,push",
        };
        let mut url = Url::parse(&parameter("realm")?).ok()?;
        url.query_pairs_mut()
            .append_pair(
                "scope",
                &format!("repository:{}:{actions}", self.repository),
            )
            .extend_pairs(parameter("service").map(|service| ("service", service)));
        Some(url)
    }
}

async fn successful(response: Response) -> Result<Response, RequestError> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let body = read_body(response, LARGEST_DOCUMENT).await;
    Err(RequestError::from_refusal(
        status,
        &body.unwrap_or_default(),
    ))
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
            let error = RequestError::from_refusal(status.try_into().unwrap(), body.as_bytes());
            assert_eq!(error.is_rate_limit(), expected, "{error}");
        }
    }
}
