//! Keys and certificates in PEM. Parsers' own errors can quote their input, so none is passed on.

use crate::capability::error::Error;
use crate::net::tls;
use aws_lc_rs::encoding::{AsDer, EcPrivateKeyRfc5915Der, Pkcs8V1Der};
use aws_lc_rs::rsa::{self, KeySize};
use aws_lc_rs::signature::{
    ECDSA_P256_SHA256_ASN1_SIGNING, ECDSA_P384_SHA384_ASN1_SIGNING, EcdsaKeyPair,
};
use oarlock_contract::pki::{Algorithm, Certificate};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use sha2::{Digest, Sha256};
use std::net::IpAddr;
use x509_parser::der_parser::parse_der;
use x509_parser::prelude::{GeneralName, X509Certificate};

pub fn is_slow(algorithm: Algorithm) -> bool {
    !matches!(algorithm, Algorithm::EcdsaP256 | Algorithm::EcdsaP384)
}

/// In PKCS#1 or SEC1, the forms that older Go programs insist on.
pub fn generate(algorithm: Algorithm) -> Option<String> {
    let rsa = |size| {
        let pkcs8: Pkcs8V1Der = rsa::KeyPair::generate(size).ok()?.as_der().ok()?;
        let (_, wrapper) = parse_der(pkcs8.as_ref()).ok()?;
        Some(to_pem(
            "RSA PRIVATE KEY",
            wrapper.as_sequence().ok()?.get(2)?.as_slice().ok()?,
        ))
    };
    let ecdsa = |curve| {
        let sec1: EcPrivateKeyRfc5915Der = EcdsaKeyPair::generate(curve)
            .ok()?
            .private_key()
            .as_der()
            .ok()?;
        Some(to_pem("EC PRIVATE KEY", sec1.as_ref()))
    };
    match algorithm {
        Algorithm::Rsa2048 => rsa(KeySize::Rsa2048),
        Algorithm::Rsa3072 => rsa(KeySize::Rsa3072),
        Algorithm::Rsa4096 => rsa(KeySize::Rsa4096),
        Algorithm::EcdsaP256 => ecdsa(&ECDSA_P256_SHA256_ASN1_SIGNING),
        Algorithm::EcdsaP384 => ecdsa(&ECDSA_P384_SHA384_ASN1_SIGNING),
    }
}

pub fn to_pem(label: &str, der: &[u8]) -> String {
    pem::encode_config(
        &pem::Pem::new(label, der),
        pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF),
    )
}

pub fn private_key(text: &[u8]) -> Result<PrivateKeyDer<'static>, Error> {
    tls::pem::private_key(text).map_err(|_| {
        Error::invalid("the value holds no unencrypted PEM key in PKCS#1, SEC1 or PKCS#8")
    })
}

/// At least one. Other blocks, and those that are broken as PEM, are skipped, as Go does.
pub fn certificates(text: &[u8]) -> Result<Vec<CertificateDer<'static>>, Error> {
    let found = tls::pem::certificates(text);
    if found.is_empty() {
        Err(Error::invalid("the value holds no PEM certificate"))
    } else {
        Ok(found)
    }
}

/// Bytes after the certificate are refused, since they would be handed out with it.
pub fn parse(der: &[u8]) -> Result<X509Certificate<'_>, Error> {
    match x509_parser::parse_x509_certificate(der) {
        Ok(([], certificate)) => Ok(certificate),
        _ => Err(Error::invalid("a certificate in the value is malformed")),
    }
}

pub fn describe(text: &[u8]) -> Result<Vec<Certificate>, Error> {
    let facts = |der: &CertificateDer| {
        let certificate = parse(der)?;
        let names = certificate.subject_alternative_name().ok().flatten();
        Ok(Certificate {
            subject: certificate.subject().to_string(),
            issuer: certificate.issuer().to_string(),
            alternative_names: names
                .iter()
                .flat_map(|names| &names.value.general_names)
                .filter_map(name_as_text)
                .collect(),
            not_before: certificate.validity().not_before.timestamp(),
            not_after: certificate.validity().not_after.timestamp(),
            is_ca: certificate.is_ca(),
            sha256: hex::encode(Sha256::digest(der)),
            pem: to_pem("CERTIFICATE", der),
        })
    };
    certificates(text)?.iter().map(facts).collect()
}

pub fn name_as_text(name: &GeneralName) -> Option<String> {
    match *name {
        GeneralName::DNSName(name) => Some(name.into()),
        GeneralName::IPAddress(bytes) => {
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            Some(
                v4.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
                    .ok()?
                    .to_string(),
            )
        }
        _ => None,
    }
}
