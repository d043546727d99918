//! Makes certificates.

pub use super::material::to_pem;

use super::material;
use crate::capability::error::Error;
use oarlock_contract::pki::{CertificateRequest, Usage};
use rcgen::KeyUsagePurpose::{DigitalSignature, KeyCertSign, KeyEncipherment};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    Issuer, KeyPair, PublicKeyData, SerialNumber,
};
use std::panic::AssertUnwindSafe;
use x509_parser::prelude::{ASN1Time, X509Certificate, X509Version};

const CLOCK_SKEW_SECONDS: i64 = 300;
const MOST_NAMES: usize = 100;

pub fn authority(key: &[u8], request: &CertificateRequest) -> Result<String, Error> {
    let mut params = params(request)?;
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages.push(KeyCertSign);
    Ok(params.self_signed(&key_pair(key)?).map_err(refused)?.pem())
}

/// A leaf for a private key, then its issuer.
pub fn leaf(
    key: &[u8],
    issuer: &[u8],
    issuer_key: &[u8],
    request: &CertificateRequest,
) -> Result<String, Error> {
    leaf_for(&key_pair(key)?, issuer, issuer_key, request)
}

/// A leaf for a public key, then its issuer.
pub fn leaf_for(
    key: &impl PublicKeyData,
    issuer: &[u8],
    issuer_key: &[u8],
    request: &CertificateRequest,
) -> Result<String, Error> {
    // A certificate that names no usage is good for every one.
    if request.usages.is_empty() {
        return Err(Error::invalid(
            "a leaf certificate needs at least one usage",
        ));
    }
    let issuer_der = material::certificates(issuer)?.swap_remove(0);
    let issuer_key = key_pair(issuer_key)?;
    let issuer = material::parse(&issuer_der)?;
    if *issuer.public_key().subject_public_key.data != *issuer_key.public_key_raw() {
        return Err(Error::invalid(
            "the issuer's key does not belong to its first certificate",
        ));
    }
    check_issuer(&issuer)?;
    let mut params = params(request)?;
    params.is_ca = IsCa::ExplicitNoCa;
    params.use_authority_key_identifier_extension = true;
    let signer = Issuer::from_ca_cert_der(&issuer_der, issuer_key).map_err(refused)?;
    // rcgen asserts on some names that a certificate may legally have.
    let signed = std::panic::catch_unwind(AssertUnwindSafe(|| params.signed_by(key, &signer)));
    let certificate = signed
        .map_err(|_| Error::invalid("the issuer's subject has a form that is not supported"))?
        .map_err(refused)?;
    if material::parse(certificate.der())?.issuer().as_raw() != issuer.subject().as_raw() {
        return Err(Error::invalid(
            "an issuer whose subject repeats an attribute, such as OU, is not supported",
        ));
    }
    Ok(certificate.pem() + &to_pem("CERTIFICATE", &issuer_der))
}

/// No client would accept what any other issuer signs.
fn check_issuer(issuer: &X509Certificate) -> Result<(), Error> {
    let may_sign = issuer
        .key_usage()
        .is_ok_and(|usage| usage.is_none_or(|usage| usage.value.key_cert_sign()));
    // Version 1 has no extensions, and old roots are still of it.
    if !(may_sign && issuer.is_ca() || issuer.version() == X509Version::V1) {
        return Err(Error::invalid(
            "the issuer's first certificate is not a CA that may sign certificates",
        ));
    }
    match issuer.validity().not_after {
        end if end < ASN1Time::now() => Err(Error::invalid(format!(
            "the issuer expired on {end}: renew it"
        ))),
        _ => Ok(()),
    }
}

/// A certificate with alternative names needs none, and many requests for one have none.
pub fn common_name(request: &CertificateRequest) -> Option<&String> {
    let is_left_out = request.common_name.is_empty() && !request.alternative_names.is_empty();
    (!is_left_out).then_some(&request.common_name)
}

fn params(request: &CertificateRequest) -> Result<CertificateParams, Error> {
    let now = jiff::Timestamp::now().as_second();
    let from = request.not_before.unwrap_or(now - CLOCK_SKEW_SECONDS);
    let until = now.saturating_add_unsigned(request.validity_seconds);
    if from < 0 || from >= until || request.alternative_names.len() > MOST_NAMES {
        return Err(Error::invalid(format!(
            "a certificate must start after 1970 and before it ends, and have at most \
             {MOST_NAMES} names"
        )));
    }
    let time = |seconds| {
        ASN1Time::from_timestamp(seconds)
            .map_err(|_| Error::invalid("a certificate must end before the year 10000"))
    };
    let mut serial = [0; 8];
    aws_lc_rs::rand::fill(&mut serial).map_err(Error::no_random_bytes)?;
    serial[0] = serial[0] >> 2 | 0x40;

    let mut params = CertificateParams::new(request.alternative_names.clone()).map_err(refused)?;
    params.not_before = time(from)?.to_datetime();
    params.not_after = time(until)?.to_datetime();
    params.serial_number = Some(SerialNumber::from_slice(&serial));
    params.distinguished_name = DistinguishedName::new();
    if let Some(organization) = &request.organization {
        params
            .distinguished_name
            .push(DnType::OrganizationName, organization);
    }
    if let Some(name) = common_name(request) {
        params.distinguished_name.push(DnType::CommonName, name);
    }
    params.key_usages = vec![DigitalSignature, KeyEncipherment];
    params.extended_key_usages = (request.usages.iter())
        .map(|usage| match usage {
            Usage::Server => ExtendedKeyUsagePurpose::ServerAuth,
            Usage::Client => ExtendedKeyUsagePurpose::ClientAuth,
        })
        .collect();
    Ok(params)
}

pub fn key_pair(text: &[u8]) -> Result<KeyPair, Error> {
    KeyPair::try_from(&material::private_key(text)?)
        .map_err(|_| Error::invalid("the key is malformed, or of an unsupported type"))
}

fn refused(error: rcgen::Error) -> Error {
    Error::invalid(format!("cannot make the certificate: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_contract::pki::Algorithm;

    fn request(name: &str) -> CertificateRequest {
        CertificateRequest {
            common_name: name.into(),
            usages: vec![Usage::Client],
            validity_seconds: 60,
            ..Default::default()
        }
    }

    #[test]
    fn a_leaf_comes_with_its_issuer_and_needs_that_issuers_key() {
        let [ca_key, key] = [Algorithm::Rsa2048, Algorithm::EcdsaP256]
            .map(|kind| material::generate(kind).unwrap());
        let ca = authority(ca_key.as_bytes(), &request("ca")).unwrap();
        let chain = leaf(
            key.as_bytes(),
            ca.as_bytes(),
            ca_key.as_bytes(),
            &request("leaf"),
        )
        .unwrap();
        let facts = material::describe((key.clone() + &chain).as_bytes()).unwrap();
        assert_eq!(
            Vec::from_iter(facts.iter().map(|found| (&*found.subject, found.is_ca))),
            [("CN=leaf", false), ("CN=ca", true)]
        );
        assert!(
            leaf(
                key.as_bytes(),
                ca.as_bytes(),
                key.as_bytes(),
                &request("leaf")
            )
            .is_err()
        );
    }

    #[test]
    fn an_issuer_must_be_a_current_ca() {
        let key = material::generate(Algorithm::EcdsaP256).unwrap();
        let issue = |is_ca, usage, year| {
            let mut issuer = params(&CertificateRequest {
                not_before: Some(0),
                ..request("ca")
            })
            .unwrap();
            issuer.is_ca = is_ca;
            issuer.key_usages = usage;
            issuer.not_after = rcgen::date_time_ymd(year, 1, 1);
            let issuer = issuer
                .self_signed(&key_pair(key.as_bytes()).unwrap())
                .unwrap()
                .pem();
            leaf(
                key.as_bytes(),
                issuer.as_bytes(),
                key.as_bytes(),
                &request("leaf"),
            )
            .map_err(|error| error.to_string())
        };
        let ca = IsCa::Ca(BasicConstraints::Unconstrained);
        assert!(issue(ca, vec![KeyCertSign], 9000).is_ok() && issue(ca, vec![], 9000).is_ok());
        assert!(
            issue(ca, vec![DigitalSignature], 9000)
                .unwrap_err()
                .contains("not a CA")
        );
        assert!(
            issue(IsCa::ExplicitNoCa, vec![], 9000)
                .unwrap_err()
                .contains("not a CA")
        );
        assert!(
            issue(ca, vec![KeyCertSign], 2001)
                .unwrap_err()
                .contains("expired")
        );
    }

    #[test]
    fn absurd_times_are_refused() {
        for (not_before, validity_seconds) in
            [(None, u64::MAX), (Some(i64::MIN), 60), (Some(i64::MAX), 60)]
        {
            assert!(
                params(&CertificateRequest {
                    not_before,
                    validity_seconds,
                    ..request("a")
                })
                .is_err()
            );
        }
    }
}
