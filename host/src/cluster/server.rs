//! Raw requests to the API server. Bodies never pass through kube's typed calls, which log them on errors.

use super::connection::Connection;
use super::preview::Preview;
use super::{Fence, Resource};
use crate::effect::clip;
use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use oarlock_contract::reconcile::Key;
use oarlock_contract::{Failure, reason};
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

const LARGEST_REPLY: usize = 32 << 20;
const MOST_TRIES: usize = 3;
const LONGEST_RETRY_AFTER: u64 = 5;
/// The reason for a watch that has to start again.
pub const EXPIRED: &str = "Expired";

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// For a request with its whole reply, or for the start of a watch.
    pub request: Duration,
    /// A watch that is silent for this long is taken to be dead.
    pub watch_idle: Duration,
}

impl Default for Timeouts {
    /// The server sends a watch a bookmark about once a minute.
    fn default() -> Self {
        Self { request: Duration::from_secs(30), watch_idle: Duration::from_secs(90) }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    #[error("cannot use the kubeconfig")]
    Kubeconfig(#[from] kube::config::KubeconfigError),
    #[error("found no cluster: pass --kubeconfig, set KUBECONFIG, or run in a pod with a service account")]
    NoCluster(#[from] kube::config::InferConfigError),
    #[error("cannot make a client for the cluster")]
    Client(#[from] kube::Error),
}

pub async fn configure(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<kube::Config, ConnectError> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..Default::default() };
    let mut config = match (kubeconfig, context) {
        (Some(path), _) => kube::Config::from_custom_kubeconfig(Kubeconfig::read_from(path)?, &options).await?,
        (None, Some(_)) => kube::Config::from_kubeconfig(&options).await?,
        (None, None) => kube::Config::infer().await?,
    };
    // kube would repeat writes after a 503 or 504, when they may have happened.
    config.default_retry = false;
    let agent = http::HeaderValue::from_static(concat!("oarlock/", env!("CARGO_PKG_VERSION")));
    config.headers.push((http::header::USER_AGENT, agent));
    Ok(config)
}

#[derive(Clone)]
pub struct Request {
    pub(super) method: Method,
    pub(super) path: String,
    query: Vec<(&'static str, String)>,
    accept: &'static str,
    body: Option<(&'static str, Bytes)>,
}

impl Request {
    pub fn new(method: Method, path: String) -> Self {
        Self { method, path, query: vec![], accept: "application/json", body: None }
    }

    pub fn get(path: String) -> Self {
        Self::new(Method::GET, path)
    }

    /// Adds a query parameter, unless its value is empty.
    pub fn query(mut self, name: &'static str, value: impl ToString) -> Self {
        self.query.extend(Some((name, value.to_string())).filter(|(_, value)| !value.is_empty()));
        self
    }

    pub fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub fn body(self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self { body: Some((content_type, body.into())), ..self }
    }

    pub(super) fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(other, _)| *other == name).map(|(_, value)| value.as_str())
    }

    /// The body's type and bytes.
    pub(super) fn content(&self) -> (&str, &[u8]) {
        self.body.as_ref().map_or(("", &[]), |(content_type, body)| (content_type, body))
    }

    fn build(&self) -> Result<http::Request<Body>, http::Error> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.query).finish();
        let uri = if query.is_empty() { self.path.clone() } else { format!("{}?{query}", self.path) };
        let builder = http::Request::builder().method(&self.method).uri(uri).header(ACCEPT, self.accept);
        match &self.body {
            Some((content_type, body)) => builder.header(CONTENT_TYPE, *content_type).body(body.clone().into()),
            None => builder.body(Body::empty()),
        }
    }

    /// The server's error text about a write to a Secret can quote all of it.
    fn may_quote_a_secret(&self) -> bool {
        let mut segments = self.path.split('/').skip(1);
        self.method != Method::GET && segments.next() == Some("api") && segments.nth(3) == Some("secrets")
    }
}

#[derive(Clone)]
pub struct Server {
    connection: Arc<Connection>,
    fence: Fence,
    pub(super) timeouts: Timeouts,
    pub(super) preview: Option<Arc<Preview>>,
}

impl Server {
    pub fn new(config: kube::Config, fence: Fence, timeouts: Timeouts) -> Result<Self, kube::Error> {
        Ok(Self {
            connection: Connection::new(config.clone(), config.try_into()?).into(),
            fence,
            timeouts,
            preview: None,
        })
    }

    #[cfg(test)]
    pub(super) fn over(client: kube::Client) -> Self {
        let connection = Connection::new(kube::Config::new(http::Uri::default()), client).into();
        Self { connection, fence: Fence::default(), timeouts: Timeouts::default(), preview: None }
    }

    pub fn preview(&self) -> Option<&Preview> {
        self.preview.as_deref()
    }

    /// Sends a request and reads the whole reply.
    pub async fn send(&self, request: &Request) -> Result<Bytes, Failure> {
        match &self.preview {
            Some(preview) => Box::pin(preview.send(self, request)).await,
            None => self.transmit(request).await,
        }
    }

    pub(super) async fn transmit(&self, request: &Request) -> Result<Bytes, Failure> {
        self.within_timeout(async { read(self.start(request).await?).await }).await
    }

    /// An object as it is stored, with nothing hidden. It is for the host's own use.
    pub async fn get(&self, resource: &Resource, key: &Key) -> Result<Value, Failure> {
        serde_json::from_slice(&self.send(&Request::get(resource.object_path(key, None)?)).await?)
            .map_err(super::object::unreadable)
    }

    /// Sends a request and leaves the reply to be read as it comes.
    pub async fn stream(&self, request: &Request) -> Result<Body, Failure> {
        self.within_timeout(self.start(request)).await
    }

    async fn start(&self, request: &Request) -> Result<Body, Failure> {
        let mut tries = 0;
        loop {
            tries += 1;
            let built = request.build().map_err(|error| Failure::invalid(error.to_string()))?;
            self.fence.check()?;
            let client = self.connection.client();
            let response = client.send(built).await.map_err(|error| unreachable_server(&error))?;
            let code = response.status();
            if code.is_success() {
                return Ok(response.into_body());
            }
            // A request that is unauthorized or throttled was not carried out, so even a write is safe to repeat.
            if code == StatusCode::UNAUTHORIZED && tries < MOST_TRIES && self.connection.renew(&client).await {
                continue;
            }
            if code == StatusCode::TOO_MANY_REQUESTS && tries < MOST_TRIES {
                let asked = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
                tokio::time::sleep(Duration::from_secs(asked.unwrap_or(1).min(LONGEST_RETRY_AFTER))).await;
                continue;
            }
            let status = serde_json::from_slice(&read(response.into_body()).await?).unwrap_or_default();
            return Err(refusal(code.as_u16(), &status, request.may_quote_a_secret()));
        }
    }

    async fn within_timeout<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let timeout = self.timeouts.request;
        let late = |_| Failure::unavailable(format!("the API server did not answer within {timeout:?}"));
        tokio::time::timeout(timeout, work).await.map_err(late)?
    }
}

async fn read(body: Body) -> Result<Bytes, Failure> {
    match Limited::new(body, LARGEST_REPLY).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(Failure::new(reason::TOO_LARGE, "the reply is too large")),
        Err(error) => Err(unreachable_server(&*error)),
    }
}

pub fn unreachable_server(error: &dyn std::error::Error) -> Failure {
    Failure::unavailable(format!("cannot reach the API server: {}", crate::effect::root_cause(error)))
}

/// Reads a `Status` object.
fn refusal(code: u16, status: &Value, withhold_text: bool) -> Failure {
    let reason = match code {
        404 if status["details"]["name"].is_string() => reason::NOT_FOUND,
        404 => reason::UNKNOWN_KIND,
        409 if status["reason"] == reason::ALREADY_EXISTS => reason::ALREADY_EXISTS,
        409 => reason::CONFLICT,
        403 => reason::FORBIDDEN,
        410 => EXPIRED,
        413 => reason::TOO_LARGE,
        // A 401 is a token that is being rotated, or the host's fault: never the plugin's.
        401 | 408 | 429 | 500.. => reason::UNAVAILABLE,
        _ => reason::INVALID,
    };
    match status["message"].as_str() {
        Some(message) if !withhold_text => Failure::new(reason, clip(message, 2048)),
        Some(_) => Failure::new(
            reason,
            format!("the API server answered {code}; its text may quote the Secret, so it is withheld"),
        ),
        None => Failure::new(reason, format!("the API server answered {code}")),
    }
}

impl std::fmt::Display for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.method, self.path)
    }
}
