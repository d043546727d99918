//! Proxies: their URLs, which one the environment gives a server, and tunnels through them.

mod connect;
mod environment;
mod exemptions;
mod socks;

pub use environment::{for_http, for_https, for_url};

use super::Address;
use super::socket::Stream;
use super::tls::{self, Trust};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::HeaderValue;
use oarlock_text::root_cause;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, percent_encode};
use std::io;
use url::{Host, Url};

/// It quotes nothing, since a proxy's URL may hold a password.
#[derive(Debug, thiserror::Error)]
#[error(
    "the proxy's URL must be http://, https:// or socks5://, and then [USER:PASSWORD@]HOST[:PORT]"
)]
pub struct InvalidUrl;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Proxy {
    protocol: Protocol,
    address: Address,
    login: Option<Login>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Protocol {
    Http,
    Https,
    Socks5,
}

/// The user and the password in a URL.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Login {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

impl Login {
    pub fn of(url: &Url) -> Option<Self> {
        let login = Self {
            user: percent_decode_str(url.username()).collect(),
            password: percent_decode_str(url.password().unwrap_or_default()).collect(),
        };
        let is_empty = login.user.is_empty() && login.password.is_empty();
        (!is_empty).then_some(login)
    }

    /// For HTTP's basic authentication.
    pub fn header(&self) -> HeaderValue {
        let pair = [&self.user[..], b":", &self.password[..]].concat();
        let text = format!("Basic {}", BASE64_STANDARD.encode(pair));
        let mut header = HeaderValue::try_from(text).expect("base64 fits in a header");
        header.set_sensitive(true);
        header
    }
}

impl Proxy {
    pub fn parse(url: &str) -> Result<Self, InvalidUrl> {
        let (scheme, rest) = url.split_once("://").ok_or(InvalidUrl)?;
        let (protocol, default_port) = match scheme.to_ascii_lowercase().as_str() {
            "http" => (Protocol::Http, 80),
            "https" => (Protocol::Https, 443),
            "socks5" | "socks5h" => (Protocol::Socks5, 1080),
            _ => return Err(InvalidUrl),
        };
        // Under a scheme that the parser does not know, all three are read alike.
        let url = Url::parse(&format!("proxy://{rest}")).map_err(|_| InvalidUrl)?;
        let host = url.host_str().ok_or(InvalidUrl)?;
        let address = Address {
            host: Host::parse(host).map_err(|_| InvalidUrl)?,
            port: url.port().unwrap_or(default_port),
        };
        Ok(Self {
            protocol,
            address,
            login: Login::of(&url),
        })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Whether it takes plain HTTP requests and passes them on. Such proxies often refuse a tunnel
    /// to any port but 443.
    pub fn can_forward(&self) -> bool {
        self.protocol != Protocol::Socks5
    }

    /// The `Proxy-Authorization` of a request that is sent to the proxy itself.
    pub fn authorization(&self) -> Option<HeaderValue> {
        self.login.as_ref().map(Login::header)
    }

    /// For reqwest. It includes the login.
    pub(super) fn url(&self) -> String {
        let scheme = match self.protocol {
            Protocol::Http => "http",
            Protocol::Https => "https",
            // The proxy looks up the server's name.
            Protocol::Socks5 => "socks5h",
        };
        let Some(login) = &self.login else {
            return format!("{scheme}://{}", self.address);
        };
        let user = percent_encode(&login.user, NON_ALPHANUMERIC);
        let password = percent_encode(&login.password, NON_ALPHANUMERIC);
        format!("{scheme}://{user}:{password}@{}", self.address)
    }

    /// Starts TLS with an `https` proxy.
    pub(super) async fn secure(
        &self,
        stream: Stream,
        settings: Option<&tls::Client>,
    ) -> io::Result<Stream> {
        if self.protocol != Protocol::Https {
            return Ok(stream);
        }
        let client = match settings {
            Some(client) => client.clone(),
            None => {
                let name = tls::name_of(&self.address.host).map_err(io::Error::other)?;
                tls::Client::new(tls::config(Trust::System, None), name, &[tls::HTTP1])
            }
        };
        Ok(Box::new(client.handshake(stream).await?))
    }

    pub(super) async fn tunnel(&self, stream: Stream, server: &Address) -> io::Result<Stream> {
        let login = self.login.as_ref();
        match self.protocol {
            Protocol::Http | Protocol::Https => connect::tunnel(stream, server, login).await,
            Protocol::Socks5 => socks::tunnel(stream, server, login).await,
        }
    }

    /// Says that it was the proxy that failed, and not the server.
    pub(super) fn blame(&self, error: &io::Error) -> io::Error {
        let message = format!("the proxy {}: {}", self.address, root_cause(error));
        io::Error::new(error.kind(), message)
    }
}

/// Why a proxy made no tunnel.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("it wants a login: put USER:PASSWORD@ in its URL, or correct them")]
    Login,
    #[error("it answered {answer} for {server}: if that needs no proxy, list it in NO_PROXY")]
    Server { server: Address, answer: String },
    #[error("it does not speak {0}: check the scheme and the port in its URL")]
    Protocol(&'static str),
    #[error("SOCKS5 allows a user, a password and a server's name only 255 bytes each")]
    TooLong,
}

impl From<Refusal> for io::Error {
    fn from(refusal: Refusal) -> Self {
        Self::other(refusal)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_gives_the_protocol_the_port_and_the_login() {
        for (given, expected) in [
            ("http://Proxy", Some("http://proxy:80")),
            ("HTTPS://proxy/", Some("https://proxy:443")),
            ("https://proxy:80", Some("https://proxy:80")),
            ("socks5://[::1]", Some("socks5h://[::1]:1080")),
            ("http://me@10.0.0.1:1", Some("http://me:@10.0.0.1:1")),
            ("http://a%5Cb:p@s:s@p:1", Some("http://a%5Cb:p%40s%3As@p:1")),
            ("ftp://proxy", None),
            ("http://", None),
            ("http://proxy:port", None),
        ] {
            let found = Proxy::parse(given).ok().map(|proxy| proxy.url());
            assert_eq!(found.as_deref(), expected, "{given}");
        }
    }
}
