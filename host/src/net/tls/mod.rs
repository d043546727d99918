//! TLS for every client in the host.
//!
//! rustls runs the protocol and aws-lc checks the signatures. Which certificates count is decided
//! here, by Go's rules: rustls's own verifier is made for the public web, and refuses much that
//! clusters use, such as a self-signed server or a client certificate in X.509 version 1.

mod certificate;
mod chain;
mod constraints;
mod identity;
mod names;
pub mod pem;
mod refusal;
mod roots;
mod verifier;

pub use identity::Identity;
pub use roots::{Roots, Trust};

use super::socket::Stream;
use rustls::pki_types::ServerName;
use rustls::sign::SingleCertAndKey;
use rustls::{CertificateError, ClientConfig, InvalidMessage};
use std::io;
use std::sync::Arc;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use url::Host;
use verifier::Verifier;

/// The protocols' names in ALPN.
pub const HTTP1: &str = "http/1.1";
pub const HTTP2: &str = "h2";

/// Why settings are unusable. No variant holds any of their text.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("it holds no PEM certificate")]
    NoCertificate,
    #[error("the certificate is malformed")]
    MalformedCertificate,
    #[error("the key is not valid PEM in PKCS#1, SEC1 or PKCS#8")]
    NoKey,
    #[error("the key is encrypted: store it without a passphrase")]
    EncryptedKey,
    #[error("the key must be RSA of 2048 to 8192 bits, ECDSA on P-256, P-384 or P-521, or Ed25519")]
    UnsupportedKey,
    #[error("the key does not belong to the first certificate")]
    KeyMismatch,
    #[error("the TLS server name is no DNS name or IP address")]
    ServerName,
}

pub fn config(trust: Trust, identity: Option<Identity>) -> ClientConfig {
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    let verifier = Verifier {
        trust,
        algorithms: provider.signature_verification_algorithms,
    };
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .expect("the default provider supports the default versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    match identity {
        Some(Identity(key)) => {
            builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key)))
        }
        None => builder.with_no_client_auth(),
    }
}

/// A DNS name or an IP address, with or without brackets.
pub fn parse_name(text: &str) -> Result<ServerName<'static>, Error> {
    let bare = text.trim_matches(['[', ']']);
    ServerName::try_from(bare.to_owned()).map_err(|_| Error::ServerName)
}

pub fn name_of(host: &Host) -> Result<ServerName<'static>, Error> {
    parse_name(&host.to_string())
}

/// Makes connections to one server.
#[derive(Clone)]
pub struct Client {
    connector: TlsConnector,
    /// What the server's certificate must be for.
    name: ServerName<'static>,
}

impl Client {
    pub fn new(mut config: ClientConfig, name: ServerName<'static>, protocols: &[&str]) -> Self {
        config.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
        Self {
            connector: Arc::new(config).into(),
            name,
        }
    }

    pub(super) async fn handshake(&self, stream: Stream) -> io::Result<TlsStream<Stream>> {
        let connecting = self.connector.connect(self.name.clone(), stream);
        connecting.await.map_err(explain)
    }
}

/// Whether a handshake failed because the server answered with something other than TLS, as a
/// plain HTTP server does.
pub fn is_plain_http(error: &(dyn std::error::Error + 'static)) -> bool {
    matches!(
        find_cause(error),
        Some(rustls::Error::InvalidMessage(
            InvalidMessage::InvalidContentType
        ))
    )
}

/// The failure of TLS behind an error, if there is one.
pub fn find_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a rustls::Error> {
    if let Some(cause) = error.downcast_ref() {
        return Some(cause);
    }
    // The source of an I/O error skips the error that it wraps.
    match error.downcast_ref().and_then(io::Error::get_ref) {
        Some(wrapped) => find_cause(wrapped),
        None => find_cause(error.source()?),
    }
}

/// Puts into words what rustls only gives a name.
fn explain(error: io::Error) -> io::Error {
    if is_plain_http(&error) {
        return io::Error::other("it does not speak TLS: check the scheme and the port in its URL");
    }
    match find_cause(&error) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
            io::Error::other(
                "its certificate is signed by an unknown authority: check which CA is trusted",
            )
        }
        Some(rustls::Error::Other(refusal)) => io::Error::other(refusal.to_string()),
        _ => error,
    }
}
