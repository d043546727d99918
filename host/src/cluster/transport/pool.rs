//! A pool of HTTP/2 connections to the API server, which all have the same TLS settings.
//!
//! kube speaks only HTTP/1.1, where each watch is a connection. hyper's own pool has one HTTP/2
//! connection, on which a request waits for ever once watches have all the streams that the server
//! allows. Here another connection is opened then. A server with no HTTP/2 gets hyper's pool.

use super::channel::{Channel, NotTaken, Stream};
use super::dialer::{Dialer, in_time};
use super::{Reply, reply_of};
use crate::cluster::config::Endpoint;
use crate::net::proxy::Proxy;
use crate::net::tls::{HTTP1, HTTP2};
use bytes::Bytes;
use http::header::{PROXY_AUTHORIZATION, UPGRADE};
use http::{HeaderValue, Request};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::Body;
use parking_lot::Mutex;
use rustls::ClientConfig;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;
use tower::BoxError;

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

impl Pool {
    /// Its HTTP/2 connections run on `runtime`. Each is pinged after `ping_period`, and closed if it
    /// is then silent for as long again.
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

    pub async fn send(self: Arc<Self>, request: Request<Bytes>) -> Result<Reply, BoxError> {
        let is_upgrade = request.headers().contains_key(UPGRADE);
        if !is_upgrade && let Some(stream) = self.free_stream() {
            return stream.send(request).await;
        }
        // Boxed, so that it adds nothing to the size of every request's future.
        Box::pin(self.connect_and_send(request)).await
    }

    async fn connect_and_send(
        self: Arc<Self>,
        mut request: Request<Bytes>,
    ) -> Result<Reply, BoxError> {
        if request.headers().contains_key(UPGRADE) {
            return Ok(reply_of(
                self.upgrading.request(request.map(Body::from)).await?,
            ));
        }
        if !self.lacks_http2.load(Relaxed) {
            // Others wait for it, so it must not depend on its caller's turn at a core.
            let opening = self.runtime.spawn(self.clone().new_stream());
            if let Some(stream) = AbortOnDropHandle::new(opening).await?? {
                return stream.send(request).await;
            }
        }
        if let Some(login) = self.proxy_login.clone() {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login);
        }
        Ok(reply_of(self.http1.request(request.map(Body::from)).await?))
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
            channel.is_usable() && !(channel.is_idle() && std::mem::replace(&mut has_spare, true))
        });
        channels.iter().find_map(Channel::stream)
    }
}
