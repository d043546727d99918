//! The way to a server: TCP, a proxy if there is one, and TLS.

use super::proxy::Proxy;
use super::socket::{Socket, Stream};
use super::tls;
use std::fmt::{self, Display, Formatter};
use std::io;
use std::net::IpAddr;
use tokio::net::TcpStream;
use url::{Host, Url};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub host: Host,
    pub port: u16,
}

impl Address {
    pub fn of(url: &Url) -> Option<Self> {
        Some(Self {
            host: url.host()?.to_owned(),
            port: url.port_or_known_default()?,
        })
    }

    /// An IPv4 address comes as such even if it was written in IPv6's notation.
    pub fn ip(&self) -> Option<IpAddr> {
        match self.host {
            Host::Domain(_) => None,
            Host::Ipv4(ip) => Some(ip.into()),
            Host::Ipv6(ip) => Some(ip.to_canonical()),
        }
    }

    pub fn is_loopback(&self) -> bool {
        let is_localhost = matches!(&self.host, Host::Domain(name) if name == "localhost");
        is_localhost || self.ip().is_some_and(|ip| ip.is_loopback())
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Clone)]
pub struct Route {
    pub server: Address,
    pub tls: Option<tls::Client>,
    pub proxy: Option<Proxy>,
    /// For an `https` proxy, in place of the system's roots and the proxy's own name.
    pub proxy_tls: Option<tls::Client>,
    /// Whether the proxy is handed each request, and not asked for a tunnel. See
    /// [`Proxy::can_forward`].
    pub is_forwarded: bool,
}

impl Route {
    /// Where the TCP connection goes.
    pub fn first_hop(&self) -> &Address {
        self.proxy.as_ref().map_or(&self.server, Proxy::address)
    }

    /// Carries on from the attempt to connect to [`Self::first_hop`]. That is the caller's, which
    /// decides how names are looked up.
    pub async fn open(&self, first_hop: io::Result<TcpStream>) -> io::Result<Socket> {
        let first_hop = first_hop.and_then(without_delay);
        let stream = match &self.proxy {
            Some(proxy) => {
                let passed = self.pass(proxy, first_hop).await;
                passed.map_err(|error| proxy.blame(&error))?
            }
            None => first_hop?,
        };
        let Some(tls) = &self.tls else {
            return Ok(Socket {
                stream,
                is_forwarded: self.is_forwarded,
                is_http2: false,
            });
        };
        let secured = tls.handshake(stream).await?;
        let (_, session) = secured.get_ref();
        Ok(Socket {
            is_http2: session.alpn_protocol() == Some(tls::HTTP2.as_bytes()),
            is_forwarded: false,
            stream: Box::new(secured),
        })
    }

    async fn pass(&self, proxy: &Proxy, first_hop: io::Result<Stream>) -> io::Result<Stream> {
        let stream = proxy.secure(first_hop?, self.proxy_tls.as_ref()).await?;
        if self.is_forwarded {
            Ok(stream)
        } else {
            proxy.tunnel(stream, &self.server).await
        }
    }
}

fn without_delay(stream: TcpStream) -> io::Result<Stream> {
    stream.set_nodelay(true)?;
    Ok(Box::new(stream))
}
