//! Opens connections to the API server.

use crate::cluster::config::Endpoint;
use crate::net::{Address, Route, Socket, tls};
use futures::future::BoxFuture;
use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use std::io;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::net::TcpStream;
use tower::ServiceExt;

const DIAL_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Dialer(Arc<Route>);

impl Dialer {
    /// `protocols` are offered to the server. With `is_forwarded`, the proxy is asked for no tunnel.
    pub fn new(
        endpoint: &Endpoint,
        config: &ClientConfig,
        protocols: &[&str],
        is_forwarded: bool,
    ) -> Self {
        let client = |name, protocols| tls::Client::new(config.clone(), name, protocols);
        // kubectl holds an https proxy to the cluster's CA, and to its tls-server-name too.
        let proxy_name = endpoint.proxy.as_ref().and_then(|proxy| {
            let own_name = tls::name_of(&proxy.address().host).ok();
            endpoint.tls_server_name.clone().or(own_name)
        });
        let server_name = endpoint.has_tls().then(|| endpoint.server_name().clone());
        Self(Arc::new(Route {
            server: endpoint.address.clone(),
            tls: server_name.map(|name| client(name, protocols)),
            proxy: endpoint.proxy.clone(),
            proxy_tls: proxy_name.map(|name| client(name, &[tls::HTTP1])),
            is_forwarded,
        }))
    }

    pub async fn dial(&self) -> io::Result<TokioIo<Socket>> {
        let first_hop = connect(self.0.first_hop()).await;
        self.0.open(first_hop).await.map(TokioIo::new)
    }
}

/// hyper tries IPv4 and IPv6 side by side.
async fn connect(address: &Address) -> io::Result<TcpStream> {
    let uri = Uri::try_from(format!("http://{address}")).map_err(io::Error::other)?;
    let connected = HttpConnector::new().oneshot(uri).await;
    connected.map(TokioIo::into_inner).map_err(io::Error::other)
}

pub async fn in_time<T, E: From<io::Error>>(
    opening: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let late = |_| io::Error::other(format!("no connection was made within {DIAL_TIMEOUT:?}"));
    tokio::time::timeout(DIAL_TIMEOUT, opening)
        .await
        .map_err(late)?
}

/// For hyper's pool of HTTP/1.1 connections.
impl tower_service::Service<Uri> for Dialer {
    type Response = TokioIo<Socket>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        let dialer = self.clone();
        Box::pin(async move { in_time(dialer.dial()).await })
    }
}
