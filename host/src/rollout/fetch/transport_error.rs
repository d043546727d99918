//! Why a server gave no reply, in words that say what to mend.

use oarlock_text::root_cause;
use rustls::CertificateError;
use std::error::Error;
use std::io;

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
        match tls_error(&error) {
            Some(rustls::Error::InvalidMessage(_)) => Self::NotTls,
            Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => {
                Self::UnknownAuthority
            }
            _ if error.is_timeout() => Self::Timeout,
            _ => Self::Other(root_cause(&error.without_url())),
        }
    }
}

fn tls_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a rustls::Error> {
    if let Some(found) = error.downcast_ref() {
        return Some(found);
    }
    // The `source` of an I/O error skips the error that it wraps.
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => tls_error(wrapper.get_ref()?),
        None => tls_error(error.source()?),
    }
}
