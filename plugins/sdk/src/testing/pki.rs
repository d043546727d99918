//! The fake host's `pki` interface. It does no cryptography: a key is a word, and a certificate or a
//! request for one is the JSON of its facts.

use super::handles::{new_handle, value_of};
use super::secrets::scramble;
use crate::host;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use oarlock_contract::Failure;
use oarlock_contract::pki::{
    Certificate, CertificateRequest, KeyRequest, PublicKey, SigningRequest,
};
use oarlock_contract::secrets::{Handle, Identity};

/// What the fake host takes for a PEM certificate with these facts. Several may be joined.
pub fn certificate(facts: &Certificate) -> String {
    serde_json::to_string(facts).expect("a certificate serializes")
}

/// What the fake host takes for a certificate signing request with these facts.
pub fn certificate_signing_request(facts: &SigningRequest) -> String {
    serde_json::to_string(facts).expect("a request serializes")
}

pub fn signing_request(handle: Handle) -> Result<SigningRequest, Failure> {
    serde_json::from_slice(&value_of(handle)?)
        .map_err(|_| Failure::invalid("the value holds no certificate signing request"))
}

pub fn issue_for(
    handle: Handle,
    issuer: Identity,
    request: &CertificateRequest,
) -> Result<Handle, Failure> {
    signing_request(handle)?;
    issue(handle, issuer, request)
}

/// Every key passes for one on P-256.
pub fn public_key(key: Handle) -> Result<PublicKey, Failure> {
    let key = value_of(key)?;
    let coordinate = |name: &str| BASE64_URL_SAFE_NO_PAD.encode(scramble((name, &key), 32));
    let members = [
        ("kty", "EC".to_owned()),
        ("crv", "P-256".to_owned()),
        ("x", coordinate("x")),
        ("y", coordinate("y")),
    ];
    Ok(PublicKey {
        pem: format!("public key {}", coordinate("x")),
        jwk: members.map(|(name, value)| (name.to_owned(), value)).into(),
    })
}

pub fn generate_key(request: &KeyRequest) -> Result<Handle, Failure> {
    let serial = host::random(1)[0];
    Ok(new_handle(format!("{} key {serial}", request.algorithm)))
}

pub fn self_sign(_key: Handle, request: &CertificateRequest) -> Result<Handle, Failure> {
    Ok(sign(request, None))
}

pub fn issue(
    _key: Handle,
    issuer: Identity,
    request: &CertificateRequest,
) -> Result<Handle, Failure> {
    if request.usages.is_empty() {
        return Err(Failure::invalid(
            "a leaf certificate needs at least one usage",
        ));
    }
    let issuer = certificates(issuer.certificate)?.remove(0);
    if !issuer.is_ca || issuer.not_after < host::now().as_second() {
        return Err(Failure::invalid("the issuer is not a CA, or has expired"));
    }
    Ok(sign(request, Some(issuer.subject)))
}

pub fn certificates(handle: Handle) -> Result<Vec<Certificate>, Failure> {
    let bytes = value_of(handle)?;
    let documents = serde_json::Deserializer::from_slice(&bytes).into_iter();
    match documents.collect::<Result<Vec<Certificate>, _>>() {
        Ok(mut certificates) if !certificates.is_empty() => {
            for facts in certificates.iter_mut().filter(|facts| facts.pem.is_empty()) {
                facts.pem = certificate(facts);
            }
            Ok(certificates)
        }
        _ => Err(Failure::invalid("the value holds no certificate")),
    }
}

/// With no issuer, it makes a self-signed CA.
fn sign(request: &CertificateRequest, issuer: Option<String>) -> Handle {
    let now = host::now().as_second();
    let subject = format!("CN={}", request.common_name);
    let facts = Certificate {
        is_ca: issuer.is_none(),
        issuer: issuer.unwrap_or_else(|| subject.clone()),
        subject,
        alternative_names: request.alternative_names.clone(),
        not_before: request.not_before.unwrap_or(now - 300),
        not_after: now.saturating_add_unsigned(request.validity_seconds),
        ..Certificate::default()
    };
    new_handle(certificate(&facts))
}
