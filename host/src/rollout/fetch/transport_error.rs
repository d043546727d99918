//! Why a server gave no reply, in words that say what to mend.

use crate::net::tls;
use oarlock_text::root_cause;
use rustls::CertificateError;

#[derive(Debug, thiserror::Error)]
pub enum TransportError {
    #[error("the server speaks plain HTTP, not TLS")]
    NotTls,
    #[error("the server's certificate is signed by an unknown authority")]
    UnknownAuthority,
    #[error("the server did not answer in time")]
    Timeout,
    #[error("{0}")]
    Other(String),
}

/// The URL is left out, since it may hold a token.
impl From<reqwest::Error> for TransportError {
    fn from(error: reqwest::Error) -> Self {
        match tls::find_cause(&error) {
            _ if tls::is_plain_http(&error) => Self::NotTls,
            Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                Self::UnknownAuthority
            }
            _ if error.is_timeout() => Self::Timeout,
            _ => Self::Other(root_cause(&error.without_url())),
        }
    }
}
