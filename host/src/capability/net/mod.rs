//! Connections to etcd and HTTP servers: where they go, how they are secured, and how long they are
//! kept.

mod pool;
mod tls;

pub use pool::Pool;

use super::error::Source;
use super::invocation::Session;
use crate::capability::error::Error;
use crate::cluster::LeaseGuard;
use crate::plugin::PluginState;
use hyper_util::client::legacy::connect::{Connected, Connection};
use hyper_util::rt::TokioIo;
use oarlock_contract::secrets::Tls;
use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use url::{Host, Url};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(300);
/// The most that is read of one reply.
pub const LARGEST_REPLY: usize = 8 << 20;

/// All that decides whether two host calls may share a connection. Two plugins never do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    plugin: String,
    host: Host,
    port: u16,
    redirect: Option<SocketAddr>,
    tls: Option<tls::Settings>,
}

impl Route {
    pub fn new(session: &Session, url: &Url, tls: &Tls) -> Result<Self, Error> {
        if !session.may_connect {
            return Err(Error::Internal {
                task: "reach a server from this host call",
                source: None,
            });
        }
        let (Some(host), Some(port)) = (
            url.host().map(|host| host.to_owned()),
            url.port_or_known_default(),
        ) else {
            return Err(Error::invalid("the URL has no host"));
        };
        let tls = match url.scheme() {
            "https" => Some(tls::Settings::new(&session.handles, tls, &host)?),
            _ if *tls == Tls::default() => None,
            _ => return Err(Error::invalid("TLS settings need an https URL")),
        };
        let redirect = session
            .services
            .redirects
            .iter()
            .find_map(|redirect| redirect.apply(url));
        Ok(Self {
            plugin: session.plugin.name.clone(),
            host,
            port,
            redirect,
            tls,
        })
    }

    /// The system's resolver takes a thread, and keeps it for as long as a name server hangs.
    async fn addresses(&self, name_lookups: Arc<Semaphore>) -> io::Result<Vec<SocketAddr>> {
        let name = match (self.redirect, &self.host) {
            (Some(address), _) => return Ok(vec![address]),
            (None, Host::Ipv4(address)) => return Ok(vec![(*address, self.port).into()]),
            (None, Host::Ipv6(address)) => return Ok(vec![(*address, self.port).into()]),
            (None, Host::Domain(name)) => (name.clone(), self.port),
        };
        let permit = name_lookups.acquire_owned().await;
        let lookup = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            name.to_socket_addrs().map(Vec::from_iter)
        });
        lookup.await?
    }

    /// `protocol` is what TLS negotiates: `h2` or `http/1.1`.
    pub fn dialer(&self, protocol: &str, plugin: &PluginState) -> Result<Dialer, Error> {
        Ok(Dialer {
            route: self.clone(),
            lease_guard: plugin.client.lease_guard().clone(),
            name_lookups: plugin.name_lookups.clone(),
            tls: self
                .tls
                .as_ref()
                .map(|tls| tls.client(protocol))
                .transpose()?,
        })
    }
}

/// Opens connections along one route, whatever URL the client library asks for.
#[derive(Clone)]
pub struct Dialer {
    route: Route,
    lease_guard: LeaseGuard,
    name_lookups: Arc<Semaphore>,
    tls: Option<tls::Client>,
}

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

impl Connection for Box<dyn Duplex> {
    fn connected(&self) -> Connected {
        Connected::new()
    }
}

impl tower_service::Service<http::Uri> for Dialer {
    type Response = TokioIo<Box<dyn Duplex>>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: http::Uri) -> Self::Future {
        let Self {
            route,
            lease_guard,
            name_lookups,
            tls,
        } = self.clone();
        Box::pin(async move {
            let addresses = route.addresses(name_lookups).await?;
            let stream = TcpStream::connect(&addresses[..]).await?;
            stream.set_nodelay(true)?;
            let stream: Box<dyn Duplex> = match tls {
                Some(tls) => Box::new(tls.connector.connect(tls.server_name, stream).await?),
                None => Box::new(stream),
            };
            // Connecting takes time, and the request goes out right after it.
            lease_guard.check().map_err(io::Error::other)?;
            Ok(TokioIo::new(stream))
        })
    }
}

/// Bounds an exchange by the plugin's timeout.
pub async fn with_deadline<T>(
    timeout_ms: Option<u64>,
    url: &Url,
    exchange: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let timeout = timeout_ms
        .map_or(DEFAULT_TIMEOUT, Duration::from_millis)
        .min(LONGEST_TIMEOUT);
    let late = |_| Error::Timeout {
        server: oarlock_policy::url::origin(url),
        timeout,
    };
    tokio::time::timeout(timeout, exchange)
        .await
        .map_err(late)?
}

pub fn unreachable(url: &Url, source: impl Into<Source>) -> Error {
    Error::Unreachable {
        server: oarlock_policy::url::origin(url),
        source: source.into(),
    }
}
