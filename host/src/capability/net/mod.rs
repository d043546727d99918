//! Connections to etcd, HTTP servers and other clusters: where they go, how they are secured, and
//! how long they are kept.

mod pool;
mod tls;

pub use pool::Pool;

use super::error::Source;
use super::invocation::Session;
use crate::capability::error::Error;
use crate::cluster::{InlineKubeconfig, LeaseGuard};
use crate::net::proxy::{self, Proxy};
use crate::net::tls::{HTTP1, HTTP2};
use crate::net::{self, Address, Socket};
use crate::plugin::PluginState;
use http::HeaderValue;
use hyper_util::rt::TokioIo;
use oarlock_contract::secrets::Tls;
use oarlock_policy::Service;
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use url::{Host, Url};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(300);
/// The most that is read of one reply.
pub const LARGEST_REPLY: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Protocol {
    Http,
    Grpc,
}

/// All that decides whether two host calls may share a connection. Two plugins never do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Route {
    plugin: String,
    protocol: Protocol,
    server: Address,
    redirect: Option<SocketAddr>,
    proxy: Option<&'static Proxy>,
    tls: Option<tls::Settings>,
}

impl Route {
    pub fn new(session: &Session, protocol: Protocol, url: &Url, tls: &Tls) -> Result<Self, Error> {
        if !session.may_connect {
            return Err(Error::Internal {
                task: "reach a server from this host call",
                source: None,
            });
        }
        let service = match protocol {
            Protocol::Http => Service::Http,
            Protocol::Grpc => Service::Etcd,
        };
        check_ceiling(&session.plugin, service, url)?;
        let server = Address::of(url).ok_or_else(|| Error::invalid("the URL has no host"))?;
        let tls = match url.scheme() {
            "https" => Some(tls::Settings::new(&session.handles, tls, &server.host)?),
            _ if *tls == Tls::default() => None,
            _ => return Err(Error::invalid("TLS settings need an https URL")),
        };
        Ok(Self::with_tls(session, protocol, url, server, tls))
    }

    /// To another cluster's API server. It needs no `may_connect`: the client that is built on it
    /// checks the Lease, and in `oarlock diff` sends only dry runs.
    pub fn to_cluster(session: &Session, kubeconfig: &InlineKubeconfig) -> Result<Self, Error> {
        let url = &kubeconfig.server;
        check_ceiling(&session.plugin, Service::Cluster, url)?;
        let server = Address::of(url).ok_or_else(|| Error::invalid("the URL has no host"))?;
        let tls = Some(tls::Settings::of_kubeconfig(kubeconfig, &server.host)?);
        Ok(Self::with_tls(session, Protocol::Http, url, server, tls))
    }

    fn with_tls(
        session: &Session,
        protocol: Protocol,
        url: &Url,
        server: Address,
        tls: Option<tls::Settings>,
    ) -> Self {
        let redirect = session
            .services
            .redirects
            .iter()
            .find_map(|redirect| redirect.apply(url));
        let proxy = match (redirect, protocol, &tls) {
            // `--resolve` says what is dialled.
            (Some(_), _, _) => None,
            (None, Protocol::Http, None) => proxy_of(&server, proxy::for_http),
            // gRPC goes by HTTPS_PROXY even without TLS.
            (None, _, _) => proxy_of(&server, proxy::for_https),
        };
        Self {
            plugin: session.plugin.name.clone(),
            protocol,
            server,
            redirect,
            proxy,
            tls,
        }
    }

    /// The proxy, if it is handed each request and not asked for a tunnel.
    fn forwarding_proxy(&self) -> Option<&Proxy> {
        let is_plain_http = self.protocol == Protocol::Http && self.tls.is_none();
        self.proxy
            .filter(|proxy| is_plain_http && proxy.can_forward())
    }

    /// The `Proxy-Authorization` that each request needs.
    pub fn proxy_login(&self) -> Option<HeaderValue> {
        self.forwarding_proxy()?.authorization()
    }

    pub fn dialer(&self, plugin: &PluginState) -> Result<Dialer, Error> {
        let negotiated = match self.protocol {
            Protocol::Http => HTTP1,
            Protocol::Grpc => HTTP2,
        };
        let tls = self.tls.as_ref().map(|tls| tls.client(negotiated));
        let route = net::Route {
            server: self.server.clone(),
            tls: tls.transpose()?,
            proxy: self.proxy.cloned(),
            // The proxy's login is the host's, so a plugin has no say in whom that is sent to.
            proxy_tls: None,
            is_forwarded: self.forwarding_proxy().is_some(),
        };
        Ok(Dialer {
            distrusts_names: plugin.ceiling.is_some() && self.proxy.is_none(),
            route,
            redirect: self.redirect,
            lease_guard: plugin.client.lease_guard().clone(),
            name_lookups: plugin.name_lookups.clone(),
        })
    }
}

fn check_ceiling(
    plugin: &PluginState,
    service: Service,
    url: &Url,
) -> Result<(), oarlock_policy::Error> {
    match &plugin.ceiling {
        Some(ceiling) => Ok(ceiling.permit_server(service, url)?),
        None => Ok(()),
    }
}

/// Whether an address is the host's own, or one where a node has its metadata and credentials.
fn is_local(address: &SocketAddr) -> bool {
    let ip = address.ip().to_canonical();
    let is_link_local = match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    ip.is_loopback() || ip.is_unspecified() || is_link_local
}

/// A Service's short name is also exempt where `NO_PROXY` has only the cluster's usual domain.
fn proxy_of(
    server: &Address,
    choose: fn(&Address) -> Option<&'static Proxy>,
) -> Option<&'static Proxy> {
    if let Host::Domain(name) = &server.host
        && name.ends_with(".svc")
    {
        choose(&Address {
            host: Host::Domain(format!("{name}.cluster.local")),
            port: server.port,
        })?;
    }
    choose(server)
}

/// Opens connections along one route, whatever URL the client library asks for.
#[derive(Clone)]
pub struct Dialer {
    route: net::Route,
    /// A tenant may control a name that its policy allows, as with an ExternalName Service.
    distrusts_names: bool,
    redirect: Option<SocketAddr>,
    lease_guard: LeaseGuard,
    name_lookups: Arc<Semaphore>,
}

impl Dialer {
    async fn dial(self) -> io::Result<TokioIo<Socket>> {
        let socket = self.route.open(self.connect().await).await?;
        // Connecting takes time, and the request goes out right after it.
        self.lease_guard.check().map_err(io::Error::other)?;
        Ok(TokioIo::new(socket))
    }

    async fn connect(&self) -> io::Result<TcpStream> {
        let addresses = self.addresses().await?;
        TcpStream::connect(&addresses[..]).await
    }

    /// The system's resolver takes a thread, and keeps it for as long as a name server hangs.
    async fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        let Address { host, port } = self.route.first_hop().clone();
        let name = match (self.redirect, host) {
            (Some(address), _) => return Ok(vec![address]),
            (None, Host::Ipv4(address)) => return Ok(vec![(address, port).into()]),
            (None, Host::Ipv6(address)) => return Ok(vec![(address, port).into()]),
            (None, Host::Domain(name)) => (name, port),
        };
        let permit = self.name_lookups.clone().acquire_owned().await;
        let lookup = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            name.to_socket_addrs().map(Vec::from_iter)
        });
        let addresses: Vec<SocketAddr> = lookup.await??;
        if self.distrusts_names && addresses.iter().any(is_local) {
            return Err(io::Error::other(
                "the name leads to a loopback or link-local address, which a TenantPlugin reaches \
                 only by a TenantPolicy that spells the address out",
            ));
        }
        Ok(addresses)
    }
}

impl tower_service::Service<http::Uri> for Dialer {
    type Response = TokioIo<Socket>;
    type Error = io::Error;
    type Future = Pin<Box<dyn Future<Output = io::Result<Self::Response>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: http::Uri) -> Self::Future {
        Box::pin(self.clone().dial())
    }
}

/// The timeout that a plugin gets for the one that it asks for.
pub fn timeout(timeout_ms: Option<u64>) -> Duration {
    timeout_ms
        .map_or(DEFAULT_TIMEOUT, Duration::from_millis)
        .min(LONGEST_TIMEOUT)
}

/// Bounds an exchange by the plugin's timeout.
pub async fn with_deadline<T>(
    timeout_ms: Option<u64>,
    url: &Url,
    exchange: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let timeout = timeout(timeout_ms);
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

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::LazyLock;

    #[test]
    fn a_service_s_short_name_is_exempt_where_its_full_name_is() {
        static PROXY: LazyLock<Proxy> = LazyLock::new(|| Proxy::parse("http://proxy").unwrap());
        let choose = |server: &Address| {
            let is_exempt = server.host.to_string().ends_with(".a.svc.cluster.local");
            (!is_exempt).then_some(&*PROXY)
        };
        for (url, is_proxied) in [("http://db.a.svc", false), ("http://db.b.svc", true)] {
            let server = Address::of(&url.parse().unwrap()).unwrap();
            assert_eq!(proxy_of(&server, choose).is_some(), is_proxied, "{url}");
        }
    }
}
