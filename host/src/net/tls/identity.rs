//! A certificate with its key.

use super::{Error, pem};
use rustls::crypto::aws_lc_rs::sign::any_supported_type;
use rustls::sign::CertifiedKey;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo};

pub struct Identity(pub CertifiedKey);

impl Identity {
    /// Only the other side judges the certificates, so here they may be of any version or age.
    pub fn from_pem(chain: &[u8], key: &[u8]) -> Result<Self, Error> {
        let chain = pem::certificates(chain);
        let leaf = chain.first().ok_or(Error::NoCertificate)?;
        // With the two mixed up, a key would be sent to the server.
        let is_certificate =
            |der: &[u8]| matches!(x509_parser::parse_x509_certificate(der), Ok(([], _)));
        if !chain.iter().all(|der| is_certificate(der)) {
            return Err(Error::MalformedCertificate);
        }
        let key = pem::private_key(key)?;
        let key = any_supported_type(&key).map_err(|_| Error::UnsupportedKey)?;

        let (_, leaf) =
            x509_parser::parse_x509_certificate(leaf).map_err(|_| Error::MalformedCertificate)?;
        let public_key = key.public_key().ok_or(Error::UnsupportedKey)?;
        let (_, public_key) =
            SubjectPublicKeyInfo::from_der(&public_key).map_err(|_| Error::UnsupportedKey)?;
        if public_key.subject_public_key.data != leaf.public_key().subject_public_key.data {
            return Err(Error::KeyMismatch);
        }
        Ok(Self(CertifiedKey::new(chain, key)))
    }
}
