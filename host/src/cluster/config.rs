//! All that it takes to connect to one API server.

use super::credentials::Credentials;
use crate::net::proxy::{self, Proxy};
use crate::net::{Address, tls};
use http::uri::{Authority, Scheme};
use http::{HeaderMap, Uri};
use rustls::pki_types::ServerName;
use std::sync::Arc;
use url::{Position, Url};

/// Its clones share their credentials.
#[derive(Clone)]
pub struct Config {
    pub endpoint: Endpoint,
    pub credentials: Arc<Credentials>,
    /// The `Impersonate-*` headers.
    pub impersonation: HeaderMap,
    pub default_namespace: String,
    pub disable_compression: bool,
}

impl Config {
    #[cfg(test)]
    pub fn anonymous(url: &str) -> Self {
        Self {
            endpoint: Endpoint::new(&url.parse().unwrap()).unwrap(),
            credentials: Credentials::none(),
            impersonation: HeaderMap::new(),
            default_namespace: "default".into(),
            disable_compression: false,
        }
    }
}

/// Where the API server is.
#[derive(Clone)]
pub struct Endpoint {
    pub address: Address,
    pub proxy: Option<Proxy>,
    /// What its certificate must be for, if that is not its host.
    pub tls_server_name: Option<ServerName<'static>>,
    host_name: ServerName<'static>,
    scheme: Scheme,
    authority: Authority,
    /// Empty, or with a slash only in front, as in Rancher's `/k8s/clusters/NAME`.
    path_prefix: String,
}

impl Endpoint {
    /// With the proxy that the environment has for it.
    pub fn new(url: &Url) -> Option<Self> {
        let scheme = match url.scheme() {
            "https" => Scheme::HTTPS,
            "http" => Scheme::HTTP,
            _ => return None,
        };
        let address = Address::of(url)?;
        let segments = url.path_segments()?.filter(|segment| !segment.is_empty());
        Some(Self {
            proxy: proxy::for_url(url).cloned(),
            tls_server_name: None,
            host_name: tls::name_of(&address.host).ok()?,
            authority: url[Position::BeforeHost..Position::AfterPort]
                .parse()
                .ok()?,
            path_prefix: segments.flat_map(|segment| ["/", segment]).collect(),
            address,
            scheme,
        })
    }

    pub fn has_tls(&self) -> bool {
        self.scheme == Scheme::HTTPS
    }

    pub fn server_name(&self) -> &ServerName<'static> {
        self.tls_server_name.as_ref().unwrap_or(&self.host_name)
    }

    /// The whole URL for a request's path and query.
    pub fn locate(&self, relative: &Uri) -> Result<Uri, http::Error> {
        let mut path = relative.path_and_query().cloned();
        if !self.path_prefix.is_empty() {
            let rest = path.as_ref().map_or("/", |path| path.as_str());
            path = Some(format!("{}{rest}", self.path_prefix).try_into()?);
        }
        let mut parts = http::uri::Parts::default();
        parts.scheme = Some(self.scheme.clone());
        parts.authority = Some(self.authority.clone());
        parts.path_and_query = path;
        Ok(Uri::from_parts(parts)?)
    }
}
