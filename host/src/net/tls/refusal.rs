//! Why a server's certificate is refused.

use jiff::Timestamp;
use rustls::{CertificateError, OtherError};
use std::sync::Arc;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the server's certificate is malformed")]
    Malformed,
    #[error("the server's certificate is signed by an unknown authority")]
    UnknownIssuer,
    #[error("the server's certificate is not for {wanted}, but for {presented}")]
    WrongName { wanted: String, presented: String },
    #[error("the certificate \"{subject}\" {fault}")]
    Faulty { subject: String, fault: Fault },
    #[error("the server sent too many certificates or names")]
    TooManyCertificates,
}

/// What is wrong with one certificate of a chain.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("expired at {0}: renew it")]
    Expired(Timestamp),
    #[error("is not valid until {0}: check the clocks")]
    NotYetValid(Timestamp),
    #[error("has an extension, {0}, that is critical and unknown, or malformed")]
    Extension(String),
    #[error("has an extended key usage without serverAuth")]
    NotForServers,
    #[error("has signed another, but is no CA that may")]
    NotAnAuthority,
    #[error("allows fewer CAs below it than there are")]
    PathTooLong,
    #[error("has name constraints that rule out a name below it")]
    NameNotAllowed,
    #[error("was not signed by the CA of its issuer's name: check which CA is trusted")]
    BadSignature,
    #[error(
        "involves a weak or unknown algorithm, such as SHA-1 or RSA below 2048 bits: have it issued \
         anew"
    )]
    Algorithm,
}

impl From<Refusal> for rustls::Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::UnknownIssuer => CertificateError::UnknownIssuer.into(),
            // A `CertificateError` would show it as Rust's debug output.
            other => Self::Other(OtherError(Arc::new(other))),
        }
    }
}
