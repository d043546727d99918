//! The way to the API server: TCP, a proxy if there is one, and TLS.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::BoxFuture;
use http::{HeaderValue, Uri};
use hyper_rustls::MaybeHttpsStream;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use kube::client::{ConfigExt, RustlsTlsError};
use percent_encoding::percent_decode_str;
use tokio::net::TcpStream;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

/// It is encrypted if it leads to an `https` proxy.
type Stream = MaybeHttpsStream<TokioIo<TcpStream>>;
type Route = BoxCloneSyncService<Uri, Stream, BoxError>;
pub type Dialer = HttpsConnector<Route>;

pub type Dialing = BoxFuture<'static, Result<MaybeHttpsStream<Stream>, BoxError>>;

pub fn dial(dialer: &Dialer, uri: &Uri) -> Dialing {
    Box::pin(dialer.clone().oneshot(uri.clone()))
}

pub struct Dialers {
    /// It offers the server both protocols.
    pub any: Dialer,
    pub http1: Dialer,
}

impl Dialers {
    pub fn new(config: &kube::Config) -> Result<Self, kube::Error> {
        let route = route(config)?;
        let tls = config.rustls_client_config()?;
        let server_name = config.tls_server_name.clone().map(TryInto::try_into);
        let server_name = server_name
            .transpose()
            .map_err(|error| kube::Error::RustlsTls(RustlsTlsError::InvalidServerName(error)))?;
        let builder = || {
            let builder = HttpsConnectorBuilder::new()
                .with_tls_config(tls.clone())
                .https_or_http();
            match server_name.clone() {
                Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name)),
                None => builder,
            }
        };
        Ok(Self {
            any: builder()
                .enable_all_versions()
                .wrap_connector(route.clone()),
            http1: builder().enable_http1().wrap_connector(route),
        })
    }
}

fn route(config: &kube::Config) -> Result<Route, kube::Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let plain = tcp.clone().map_response(Stream::Http);
    let direct = Route::new(plain.map_err(BoxError::from));
    let Some(proxy) = &config.proxy_url else {
        return Ok(direct);
    };
    let to_proxy = match proxy.scheme_str() {
        Some("http") => direct,
        Some("https") => Route::new(config.rustls_https_connector_with_connector(tcp)?),
        _ => {
            let proxy_url = Box::new(proxy.clone());
            return Err(kube::Error::ProxyProtocolUnsupported { proxy_url });
        }
    };
    let mut tunnel = Tunnel::new(proxy.clone(), to_proxy);
    if let Some(login) = login_of(proxy) {
        tunnel = tunnel.with_auth(login);
    }
    Ok(Route::new(tunnel.map_err(BoxError::from)))
}

fn login_of(proxy: &Uri) -> Option<HeaderValue> {
    let (escaped, _) = proxy.authority()?.as_str().rsplit_once('@')?;
    let login = Vec::from_iter(percent_decode_str(escaped));
    HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(login))).ok()
}
