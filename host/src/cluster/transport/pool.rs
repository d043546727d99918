//! A pool of HTTP/2 connections to the API server, which all have the same TLS settings.
//!
//! kube speaks only HTTP/1.1, where each watch is a connection. hyper's own pool has one HTTP/2
//! connection, on which a request waits for ever once watches have all the streams that the server
//! allows. Here another connection is opened then. A server with no HTTP/2 gets hyper's pool.

use super::dialer::{Dialer, in_time};
use crate::cluster::config::Endpoint;
use crate::net::proxy::Proxy;
use crate::net::tls::{HTTP1, HTTP2};
use bytes::Bytes;
use http::header::{PROXY_AUTHORIZATION, UPGRADE};
use http::{HeaderValue, Request, Response};
use http_body_util::BodyExt;
use http_body_util::combinators::BoxBody;
use hyper::client::conn::http2;
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::Body;
use parking_lot::Mutex;
use rustls::ClientConfig;
use std::error::Error as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

/// However many the server allows, so that a connection that breaks takes only these along.
const MOST_STREAMS: usize = 250;
const STREAM_WINDOW: u32 = 1 << 20;
const SETTINGS_CHECK_PERIOD: Duration = Duration::from_millis(1);

pub type Reply = Response<BoxBody<Bytes, hyper::Error>>;

/// The server has not acted on the request, so even a write is safe to send again.
#[derive(Debug, thiserror::Error)]
#[error("the connection closed before the request was taken")]
pub struct NotTaken;

pub struct Pool {
    runtime: Handle,
    dialer: Dialer,
    ping_period: Duration,
    channels: Mutex<Vec<Channel>>,
    /// Requests that find no room together open one connection, and not one each.
    dialing: tokio::sync::Mutex<()>,
    lacks_http2: AtomicBool,
    http1: legacy::Client<Dialer, Body>,
    /// For a proxy that is handed plain HTTP requests.
    proxy_login: Option<HeaderValue>,
    /// HTTP/2 has no `Upgrade`, and only a tunnel takes one through a proxy.
    upgrading: legacy::Client<Dialer, Body>,
}

/// One HTTP/2 connection.
struct Channel {
    sender: http2::SendRequest<Body>,
    /// It is closed once the connection is to get no more requests.
    free_streams: Arc<Semaphore>,
    capacity: usize,
    replies: Arc<AtomicU64>,
}

/// The room for one request on a channel.
struct Stream {
    sender: http2::SendRequest<Body>,
    permit: OwnedSemaphorePermit,
    replies: Arc<AtomicU64>,
}

/// Ends the use of a connection if a request is given up, and nothing has had a reply on it since
/// that was sent. It may be dead, and a retry of the Lease cannot wait for a ping to tell.
struct RetireIfSilent {
    free_streams: Arc<Semaphore>,
    replies: Arc<AtomicU64>,
    replies_before: u64,
}

impl Drop for RetireIfSilent {
    fn drop(&mut self) {
        if self.replies.load(Relaxed) == self.replies_before {
            self.free_streams.close();
        }
    }
}

impl Pool {
    /// Its HTTP/2 connections run on `runtime`. One that is silent for `ping_period` is pinged, and
    /// closed after as long again.
    pub fn new(
        endpoint: &Endpoint,
        tls: &ClientConfig,
        runtime: Handle,
        ping_period: Duration,
    ) -> Self {
        let forwarding_proxy = endpoint
            .proxy
            .as_ref()
            .filter(|proxy| proxy.can_forward() && !endpoint.has_tls());
        let http1 = |is_forwarded| {
            legacy::Client::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .build(Dialer::new(endpoint, tls, &[HTTP1], is_forwarded))
        };
        // client-go's way around a middlebox that breaks HTTP/2.
        let is_http2_off = std::env::var_os("DISABLE_HTTP2").is_some_and(|value| !value.is_empty());
        Self {
            runtime,
            dialer: Dialer::new(endpoint, tls, &[HTTP2, HTTP1], false),
            ping_period,
            channels: Mutex::default(),
            dialing: tokio::sync::Mutex::default(),
            lacks_http2: AtomicBool::new(is_http2_off || !endpoint.has_tls()),
            http1: http1(forwarding_proxy.is_some()),
            proxy_login: forwarding_proxy.and_then(Proxy::authorization),
            upgrading: http1(false),
        }
    }

    pub async fn send(self: Arc<Self>, mut request: Request<Body>) -> Result<Reply, BoxError> {
        if request.headers().contains_key(UPGRADE) {
            return Ok(self.upgrading.request(request).await?.map(BodyExt::boxed));
        }
        let mut stream = self.free_stream();
        if stream.is_none() && !self.lacks_http2.load(Relaxed) {
            // Others wait for it, so it must not depend on its caller's turn at a core.
            let opening = self.runtime.spawn(self.clone().new_stream());
            stream = AbortOnDropHandle::new(opening).await??;
        }
        if let Some(stream) = stream {
            return stream.send(request).await;
        }
        if let Some(login) = self.proxy_login.clone() {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
        Ok(self.http1.request(request).await?.map(BodyExt::boxed))
    }

    /// Gives none if the server has no HTTP/2.
    async fn new_stream(self: Arc<Self>) -> Result<Option<Stream>, BoxError> {
        let _dialing = self.dialing.lock().await;
        if self.lacks_http2.load(Relaxed) {
            return Ok(None);
        }
        if let Some(stream) = self.free_stream() {
            return Ok(Some(stream));
        }
        let opening = Channel::open(&self.dialer, self.ping_period);
        let Some(channel) = in_time(opening).await? else {
            self.lacks_http2.store(true, Relaxed);
            return Ok(None);
        };
        let stream = channel.stream().ok_or(NotTaken)?;
        self.channels.lock().push(channel);
        Ok(Some(stream))
    }

    /// Also drops the connections that are of no more use, and all idle ones but the first.
    fn free_stream(&self) -> Option<Stream> {
        let mut channels = self.channels.lock();
        let mut has_spare = false;
        channels.retain(|channel| {
            let is_usable = !channel.sender.is_closed() && !channel.free_streams.is_closed();
            let is_idle = channel.free_streams.available_permits() == channel.capacity;
            is_usable && !(is_idle && std::mem::replace(&mut has_spare, true))
        });
        channels.iter().find_map(Channel::stream)
    }
}

impl Channel {
    async fn open(dialer: &Dialer, ping_period: Duration) -> Result<Option<Self>, BoxError> {
        let socket = dialer.dial().await?;
        if !socket.inner().is_http2 {
            return Ok(None);
        }
        let (sender, connection) = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(ping_period)
            .keep_alive_timeout(ping_period)
            .keep_alive_while_idle(true)
            .initial_stream_window_size(STREAM_WINDOW)
            // Replies that nobody reads just now leave room for all others.
            .initial_connection_window_size(STREAM_WINDOW * MOST_STREAMS as u32)
            .initial_max_send_streams(0)
            .handshake(socket)
            .await?;
        // hyper has no way to wait for the server's settings.
        while connection.current_max_send_streams() == 0 {
            tokio::time::sleep(SETTINGS_CHECK_PERIOD).await;
        }
        let capacity = connection.current_max_send_streams().min(MOST_STREAMS);
        tokio::spawn(connection);
        Ok(Some(Self {
            sender,
            free_streams: Arc::new(Semaphore::new(capacity)),
            capacity,
            replies: Arc::default(),
        }))
    }

    fn stream(&self) -> Option<Stream> {
        Some(Stream {
            permit: self.free_streams.clone().try_acquire_owned().ok()?,
            sender: self.sender.clone(),
            replies: self.replies.clone(),
        })
    }
}

impl Stream {
    async fn send(mut self, request: Request<Body>) -> Result<Reply, BoxError> {
        let retirement = RetireIfSilent {
            free_streams: self.permit.semaphore().clone(),
            replies_before: self.replies.load(Relaxed),
            replies: self.replies,
        };
        let response = match self.sender.send_request(request).await {
            Ok(response) => response,
            Err(error) if was_not_taken(&error) => {
                retirement.free_streams.close();
                return Err(NotTaken.into());
            }
            Err(error) => return Err(error.into()),
        };
        retirement.replies.fetch_add(1, Relaxed);
        let permit = self.permit;
        let keep_permit = move |error| {
            let _held_as_long_as_the_body = &permit;
            error
        };
        Ok(response.map(|body| body.map_err(keep_permit).boxed()))
    }
}

/// API servers say GOAWAY when they stop, and at random to spread their clients.
fn was_not_taken(error: &hyper::Error) -> bool {
    let Some(cause) = error
        .source()
        .and_then(|cause| cause.downcast_ref::<h2::Error>())
    else {
        return error.is_canceled();
    };
    match cause.reason() {
        Some(h2::Reason::REFUSED_STREAM) => true,
        Some(h2::Reason::NO_ERROR) => cause.is_go_away() && cause.is_remote(),
        _ => false,
    }
}
