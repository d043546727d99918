//! `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`. `ALL_PROXY` means nothing, as in Go.

use super::exemptions::Exemptions;
use super::{InvalidUrl, Proxy};
use crate::net::Address;
use std::sync::LazyLock;
use url::Url;

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| Environment {
    https: proxy_in("HTTPS_PROXY"),
    http: proxy_in("HTTP_PROXY"),
    exemptions: Exemptions::parse(&variable("NO_PROXY").unwrap_or_default()),
});

struct Environment {
    https: Option<Proxy>,
    http: Option<Proxy>,
    exemptions: Exemptions,
}

pub fn for_url(url: &Url) -> Option<&'static Proxy> {
    let server = Address::of(url)?;
    match url.scheme() {
        "https" => for_https(&server),
        _ => for_http(&server),
    }
}

pub fn for_https(server: &Address) -> Option<&'static Proxy> {
    ENVIRONMENT.https.as_ref().filter(|_| needs_proxy(server))
}

pub fn for_http(server: &Address) -> Option<&'static Proxy> {
    ENVIRONMENT.http.as_ref().filter(|_| needs_proxy(server))
}

fn needs_proxy(server: &Address) -> bool {
    !server.is_loopback() && !ENVIRONMENT.exemptions.include(server)
}

/// The name in lower case counts if the one in upper case is unset or empty.
fn variable(name: &str) -> Option<String> {
    let read = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    read(name).or_else(|| read(&name.to_ascii_lowercase()))
}

/// Go ignores a value that it cannot read, so an environment with one works for kubectl.
fn proxy_in(name: &str) -> Option<Proxy> {
    let warn = |error: &InvalidUrl| tracing::warn!(parent: None, "{name} is ignored: {error}");
    parse(&variable(name)?).inspect_err(warn).ok()
}

/// With no scheme, or an unknown one, it is an HTTP proxy.
fn parse(value: &str) -> Result<Proxy, InvalidUrl> {
    let without_scheme = value.split_once("://").map_or(value, |(_, rest)| rest);
    Proxy::parse(value).or_else(|_| Proxy::parse(&format!("http://{without_scheme}")))
}
