//! Raw requests to the API server. Bodies never pass through kube's typed calls, which log them on
//! errors.

use super::caller::Caller;
use super::config::Config;
use super::connection::Connection;
use super::error::Error;
use super::identity::Identity;
use super::lease_guard::{LeaseGuard, LeaseLost};
use super::preview::Preview;
use super::request::Request;
use super::resource::Resource;
use super::transport::{self, NotTaken, Renewed, Reply, ReplyBody, Transport};
use crate::traces;
use bytes::Bytes;
use flate2::read::GzDecoder;
use http::header::{CONTENT_ENCODING, RETRY_AFTER, USER_AGENT, WARNING};
use http::{Method, StatusCode};
use http_body_util::BodyExt;

use oarlock_api::ServiceAccount;
use oarlock_contract::reconcile::Key;
use oarlock_contract::webhook::User;
use oarlock_sandbox::Loan;
use serde::Deserialize;
use serde_json::Value;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::time::Duration;

pub(super) const LARGEST_REPLY: usize = 32 << 20;
const MOST_TRIES: usize = 3;
const LONGEST_RETRY_AFTER: u64 = 5;

#[derive(Clone, Copy)]
pub struct Timeouts {
    /// For a request with its whole reply, or for the start of a watch.
    pub request: Duration,
    /// A watch that is silent for this long is taken to be dead.
    pub watch_idle: Duration,
}

impl Default for Timeouts {
    /// Bookmarks usually come once a minute. A quiet kind may get none, and then reconnects, which
    /// is cheap.
    fn default() -> Self {
        Self {
            request: Duration::from_secs(30),
            watch_idle: Duration::from_secs(90),
        }
    }
}

#[derive(Clone)]
pub struct Server {
    connection: Arc<Connection>,
    pub(super) caller: Arc<Caller>,
    /// Unset for the host's own requests, and for another cluster.
    identity: Option<Arc<Identity>>,
    pub(super) lease_guard: LeaseGuard,
    pub(super) timeouts: Timeouts,
    pub(super) preview: Option<Arc<Preview>>,
    /// What people call it, unless it is the host's own cluster.
    pub(super) remote: Option<Arc<str>>,
}

impl Server {
    pub fn new(config: Config, lease_guard: LeaseGuard, timeouts: Timeouts) -> Self {
        Self {
            connection: Connection::open(config, timeouts.request / 2).into(),
            caller: Caller::host().into(),
            identity: None,
            lease_guard,
            timeouts,
            preview: None,
            remote: None,
        }
    }

    pub(super) fn on(&self, runtime: &tokio::runtime::Handle) -> Self {
        Self {
            connection: self.connection.another(runtime).into(),
            ..self.clone()
        }
    }

    /// For reads that a standby needs too.
    pub fn without_guard(&self) -> Self {
        Self {
            lease_guard: LeaseGuard::default(),
            ..self.clone()
        }
    }

    /// Another cluster's server, under the same Lease and in the same preview.
    pub(super) fn elsewhere(
        &self,
        transport: Arc<dyn Transport>,
        name: Arc<str>,
        timeout: Duration,
    ) -> Self {
        Self {
            connection: Connection::over(transport).into(),
            caller: self.caller.unwarned().into(),
            identity: None,
            lease_guard: self.lease_guard.clone(),
            timeouts: Timeouts {
                request: timeout,
                ..self.timeouts
            },
            preview: self.preview.clone(),
            remote: Some(name),
        }
    }

    pub(super) fn acting_as(&self, identity: &Arc<Identity>) -> Self {
        Self {
            identity: Some(identity.clone()),
            ..self.clone()
        }
    }

    /// One whose requests are made as a service account, if one is given.
    pub fn as_account(&self, account: Option<&ServiceAccount>) -> Self {
        match account {
            Some(account) => self.acting_as(&Identity::of(&account.user().into()).into()),
            None => self.clone(),
        }
    }

    pub(super) fn for_caller(&self, caller: &Arc<Caller>) -> Self {
        Self {
            caller: caller.clone(),
            ..self.clone()
        }
    }

    /// For a command that needs one of kube's typed calls.
    pub fn kube_client(&self) -> kube::Client {
        transport::kube_client(self.connection.transport.clone())
    }

    #[cfg(test)]
    pub(super) fn over(transport: impl Transport + 'static) -> Self {
        Self {
            connection: Connection::over(Arc::new(transport)).into(),
            caller: Caller::host().into(),
            identity: None,
            lease_guard: LeaseGuard::default(),
            timeouts: Timeouts::default(),
            preview: None,
            remote: None,
        }
    }

    /// Sends a request and reads the whole reply.
    pub async fn send(&self, request: &Request) -> Result<Bytes, Error> {
        match &self.preview {
            Some(preview) => Box::pin(preview.send(self, request)).await,
            None => self.transmit(request).await,
        }
    }

    pub(super) async fn transmit(&self, request: &Request) -> Result<Bytes, Error> {
        let exchange = pin!(async { read(self.start(request).await?, request.meter.lend()).await });
        self.within_timeout(exchange).await
    }

    /// An object as it is stored, with nothing hidden. It is for the host's own use.
    pub async fn get(&self, resource: &Resource, key: &Key) -> Result<Value, Error> {
        serde_json::from_slice(
            &self
                .send(&Request::get(resource.object_path(key, None)?))
                .await?,
        )
        .map_err(Error::from)
    }

    /// Whom the API server takes the requests to be from.
    pub async fn user(&self) -> Result<User, Error> {
        let path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
        let request = Request::new(Method::POST, path.into()).body("application/json", "{}");
        let review: Value = serde_json::from_slice(&self.send(&request).await?)?;
        Ok(User::deserialize(&review["status"]["userInfo"])?)
    }

    /// Sends a request and leaves the reply to be read as it comes.
    pub async fn stream(&self, request: &Request) -> Result<ReplyBody, Error> {
        let response = self.within_timeout(pin!(self.start(request))).await?;
        Ok(response.into_body())
    }

    async fn start(&self, request: &Request) -> Result<Reply, Error> {
        let mut tries = 0;
        loop {
            tries += 1;
            let mut built = request
                .build(self.connection.may_compress())
                .map_err(|error| Error::invalid(error.to_string()))?;
            let headers = built.headers_mut();
            headers.insert(USER_AGENT, self.caller.user_agent.clone());
            if let Some(identity) = &self.identity {
                identity.sign(&request.path, headers)?;
            }
            traces::propagate(headers);
            self.lease_guard.check()?;
            let transport = &self.connection.transport;
            let response = match transport.send(built, &self.lease_guard).await {
                Ok(response) => response,
                Err(cause) if cause.is::<NotTaken>() && tries < MOST_TRIES => continue,
                Err(cause) if cause.is::<LeaseLost>() => return Err(LeaseLost.into()),
                Err(cause) => {
                    return Err(match cause.downcast::<Error>() {
                        Ok(error) => *error,
                        Err(cause) => unreachable_server(&*cause),
                    });
                }
            };
            self.report_warnings(request, &response);
            let code = response.status();
            if code.is_success() {
                return Ok(response);
            }
            // A request that is unauthorized or throttled was not carried out, so even a write is
            // safe to repeat.
            if code == StatusCode::UNAUTHORIZED
                && tries < MOST_TRIES
                && response.extensions().get::<Renewed>().is_some()
            {
                continue;
            }
            let retry_after = response.headers().get(RETRY_AFTER);
            let asked = retry_after.and_then(|value| value.to_str().ok()?.parse().ok());
            let body = read(response, request.meter.lend()).await?;
            if let Some(remarks) = &request.remarks {
                remarks.lock().note_refusal(&body);
            }
            let error = Error::from_reply(request, code, &body);
            // A disruption budget answers with the same code.
            let is_throttled =
                code == StatusCode::TOO_MANY_REQUESTS && matches!(error, Error::Unavailable(_));
            if !is_throttled || tries >= MOST_TRIES {
                return Err(error);
            }
            let pause = asked.unwrap_or(1).min(LONGEST_RETRY_AFTER);
            tokio::time::sleep(Duration::from_secs(pause)).await;
        }
    }

    fn report_warnings(&self, request: &Request, response: &Reply) {
        if !response.headers().contains_key(WARNING) {
            return;
        }
        if let Some(remarks) = &request.remarks {
            remarks.lock().note_warnings(response.headers());
        }
        let is_about_a_secret = request.may_quote_a_secret();
        let cluster = self.remote.as_deref();
        for warning in (self.caller).new_warnings(response.headers(), is_about_a_secret) {
            match &self.preview {
                Some(preview) => preview.warn(request, cluster, warning),
                None => tracing::warn!(warning, %request, cluster, "the API server warns"),
            }
        }
    }

    async fn within_timeout<T>(
        &self,
        work: Pin<&mut impl Future<Output = Result<T, Error>>>,
    ) -> Result<T, Error> {
        let timeout = self.timeouts.request;
        let late = |_| Error::Timeout(timeout);
        tokio::time::timeout(timeout, work).await.map_err(late)?
    }
}

/// A reply, which is charged for as long as it is kept.
struct Charged {
    bytes: Vec<u8>,
    _loan: Loan,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

async fn read(response: Reply, mut loan: Loan) -> Result<Bytes, Error> {
    let encoding = response.headers().get(CONTENT_ENCODING);
    let is_compressed = encoding.is_some_and(|encoding| encoding == "gzip");
    let mut body = response.into_body();
    let mut pieces = Vec::new();
    let mut length = 0;
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| unreachable_server(&*error))?;
        let piece = frame.into_data().unwrap_or_default();
        length += piece.len();
        if length > LARGEST_REPLY {
            return Err(Error::reply_too_large());
        }
        loan.add(piece.len());
        pieces.push(piece);
    }
    let mut bytes = pieces.concat();
    drop(pieces);
    if is_compressed {
        bytes = decompress(&bytes)?;
        loan.add(bytes.len());
    }
    Ok(Bytes::from_owner(Charged { bytes, _loan: loan }))
}

fn decompress(gzip: &[u8]) -> Result<Vec<u8>, Error> {
    match oarlock_text::read_at_most(GzDecoder::new(gzip), LARGEST_REPLY) {
        Ok(plain) => Ok(plain),
        Err(error) if error.kind() == std::io::ErrorKind::FileTooLarge => {
            Err(Error::reply_too_large())
        }
        Err(error) => Err(unreachable_server(&error)),
    }
}

pub fn unreachable_server(error: &(dyn std::error::Error + 'static)) -> Error {
    Error::Unreachable(oarlock_text::root_cause(error))
}
