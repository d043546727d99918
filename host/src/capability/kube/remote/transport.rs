//! Sends requests to another cluster, whose server is not trusted: it gets only the kubeconfig's
//! credentials, no redirect is followed, and a reply is bounded before anything parses it.

use crate::capability::net::{Dialer, LARGEST_REPLY};
use crate::cluster::{Error, InlineKubeconfig, LeaseGuard, Reply, Transport, reply_of};
use bytes::Bytes;

use http::header::{AUTHORIZATION, RETRY_AFTER, WARNING};
use http::{HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::Body;
use oarlock_text::{json, root_cause};
use std::sync::Arc;
use tower::BoxError;

const MOST_IDLE_CONNECTIONS: usize = 4;
/// What is learned from one is kept.
const LARGEST_DISCOVERY_REPLY: usize = 1 << 20;
const LARGEST_HEAD: usize = 64 << 10;

struct Untrusted {
    http: legacy::Client<Dialer, Body>,
    kubeconfig: InlineKubeconfig,
}

/// One that fails only with a [`cluster::Error`](Error).
pub fn open(dialer: Dialer, kubeconfig: InlineKubeconfig) -> Arc<dyn Transport> {
    let http = legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(MOST_IDLE_CONNECTIONS)
        .http1_max_buf_size(LARGEST_HEAD)
        .build(dialer);
    Arc::new(Untrusted { http, kubeconfig })
}

#[async_trait::async_trait]
impl Transport for Untrusted {
    async fn send(&self, request: Request<Bytes>, _: &LeaseGuard) -> Result<Reply, BoxError> {
        Ok(reply_of(self.exchange(request.map(Body::from)).await?))
    }
}

impl Untrusted {
    async fn exchange(&self, mut request: Request<Body>) -> Result<Response<Full<Bytes>>, Error> {
        let largest = if is_discovery(request.uri().path()) {
            LARGEST_DISCOVERY_REPLY
        } else {
            LARGEST_REPLY
        };
        let server = self.kubeconfig.server.as_str().trim_end_matches('/');
        let uri = format!("{server}{}", request.uri()).parse();
        *request.uri_mut() = uri.map_err(|_| Error::invalid("the request's URL is malformed"))?;
        for (name, value) in &self.kubeconfig.headers {
            request.headers_mut().append(name, value.clone());
        }

        let response = self.http.request(request).await;
        let (head, body) = response.map_err(|error| unreachable(&error))?.into_parts();
        if head.status.is_redirection() {
            let cause = "it answered with a redirect, which is not followed";
            return Err(Error::Unreachable(cause.into()));
        }
        let mut body = read(body, largest).await?;
        if !head.status.is_success() {
            body = self.without_login(&body).into();
        } else if !body.trim_ascii_start().starts_with(b"{") {
            return Err(Error::BadReply { column: 1 });
        }

        // No other header is passed on, so nothing is decompressed.
        let mut reply = Response::new(Full::new(body));
        *reply.status_mut() = head.status;
        for name in [RETRY_AFTER, WARNING] {
            for value in head.headers.get_all(&name) {
                if let Ok(value) = HeaderValue::try_from(self.without_login(value.as_bytes())) {
                    reply.headers_mut().append(&name, value);
                }
            }
        }
        Ok(reply)
    }

    /// A gateway's page for an error may repeat the request, and such text reaches the plugin and
    /// the log.
    fn without_login(&self, text: &[u8]) -> String {
        let text = String::from_utf8_lossy(text);
        let mut headers = self.kubeconfig.headers.iter();
        let Some((_, login)) = headers.find(|(name, _)| *name == AUTHORIZATION) else {
            return text.into_owned();
        };
        let login = String::from_utf8_lossy(login.as_bytes());
        match login.split_once(' ') {
            Some((_scheme, credential)) => text.replace(credential, "***"),
            None => text.into_owned(),
        }
    }
}

/// Whether a path ends before the name of a kind.
fn is_discovery(path: &str) -> bool {
    let segments = path.matches('/').count();
    segments <= if path.starts_with("/apis") { 3 } else { 2 }
}

async fn read(body: Incoming, largest: usize) -> Result<Bytes, Error> {
    let body = match Limited::new(body, largest).collect().await {
        Ok(collected) => collected.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => {
            let limit = largest >> 20;
            let message = format!("the API server's reply is larger than {limit} MiB");
            return Err(Error::too_large(message));
        }
        Err(error) => return Err(unreachable(&*error)),
    };
    json::check_size(&body)
        .map_err(|limit| Error::too_large(format!("the API server's reply: {limit}")))?;
    Ok(body)
}

/// The server's name is a part of the kubeconfig, so the two causes that give it are reworded.
fn unreachable(error: &(dyn std::error::Error + 'static)) -> Error {
    let cause = root_cause(error);
    Error::Unreachable(if cause.contains("certificate is not for") {
        "its certificate is for another name: check `server` and `tls-server-name`".into()
    } else if cause.starts_with("the proxy ") {
        "the host's proxy made no tunnel to it: if it needs none, list it in NO_PROXY".into()
    } else {
        cause
    })
}
