//! One certificate of a server's chain, and the checks that need no other.

use super::refusal::{Fault, Refusal};
use jiff::Timestamp;
use oarlock_text::{clip, plain};
use rustls::pki_types::SignatureVerificationAlgorithm;
use x509_parser::asn1_rs::{Any, FromDer};
use x509_parser::oid_registry as oids;
use x509_parser::prelude::{
    ASN1Time, ParsedExtension, X509Certificate, X509Extension, X509Version,
};

pub type Algorithms = [&'static dyn SignatureVerificationAlgorithm];

pub struct Certificate<'a> {
    pub der: &'a [u8],
    pub fields: X509Certificate<'a>,
    /// The contents of two AlgorithmIdentifiers, by which rustls knows its algorithms.
    signature_algorithm: &'a [u8],
    key_algorithm: &'a [u8],
}

impl<'a> Certificate<'a> {
    pub fn parse(der: &'a [u8]) -> Option<Self> {
        let Ok(([], fields)) = x509_parser::parse_x509_certificate(der) else {
            return None;
        };
        let has_one_algorithm = fields.signature_algorithm == fields.tbs_certificate.signature;
        let has_no_extension_twice = fields.extensions_map().is_ok();
        if !has_one_algorithm || !has_no_extension_twice {
            return None;
        }
        Some(Self {
            signature_algorithm: members(der)?.get(1)?.data,
            key_algorithm: members(fields.tbs_certificate.subject_pki.raw)?
                .first()?
                .data,
            der,
            fields,
        })
    }

    pub fn refuse(&self, fault: Fault) -> Refusal {
        let subject = plain(&self.fields.subject().to_string());
        Refusal::Faulty {
            subject: clip(&subject, 128).to_owned(),
            fault,
        }
    }

    /// What holds for every certificate of a chain, the root too.
    pub fn check(&self, now: Timestamp) -> Result<(), Fault> {
        let validity = self.fields.validity();
        if now.as_second() < validity.not_before.timestamp() {
            return Err(Fault::NotYetValid(timestamp(validity.not_before)));
        }
        if now.as_second() > validity.not_after.timestamp() {
            return Err(Fault::Expired(timestamp(validity.not_after)));
        }
        self.fields.iter_extensions().try_for_each(check_extension)
    }

    /// Whether it may sign others, with this many CAs between it and the server's.
    pub fn check_authority(&self, is_root: bool, authorities_below: usize) -> Result<(), Fault> {
        let constraints = self.fields.basic_constraints().ok().flatten();
        let is_authority = match &constraints {
            Some(constraints) => constraints.value.ca,
            // Before version 3, a certificate had no way to say so.
            None => is_root && self.fields.version() != X509Version::V3,
        };
        let usage = self.fields.key_usage().ok().flatten();
        let may_sign =
            usage.is_none_or(|usage| usage.value.flags == 0 || usage.value.key_cert_sign());
        if !is_authority || !may_sign {
            return Err(Fault::NotAnAuthority);
        }
        let most_below = constraints.and_then(|found| found.value.path_len_constraint);
        if most_below.is_some_and(|most| authorities_below > most as usize) {
            return Err(Fault::PathTooLong);
        }
        Ok(())
    }

    pub fn check_signed_by(&self, issuer: &Self, algorithms: &Algorithms) -> Result<(), Fault> {
        let candidates: Vec<_> = algorithms
            .iter()
            .copied()
            .filter(|algorithm| algorithm.signature_alg_id().as_ref() == self.signature_algorithm)
            .collect();
        if candidates.is_empty() || issuer.has_weak_key() {
            return Err(Fault::Algorithm);
        }
        let signed = self.fields.tbs_certificate.as_ref();
        if issuer.has_signed(signed, &self.fields.signature_value.data, &candidates) {
            Ok(())
        } else {
            Err(Fault::BadSignature)
        }
    }

    /// Whether this certificate's key made the signature, with the one of the algorithms that is
    /// for such keys.
    pub fn has_signed(&self, message: &[u8], signature: &[u8], algorithms: &Algorithms) -> bool {
        let key = &self.fields.public_key().subject_public_key.data;
        algorithms
            .iter()
            .find(|algorithm| algorithm.public_key_alg_id().as_ref() == self.key_algorithm)
            .is_some_and(|algorithm| algorithm.verify_signature(key, message, signature).is_ok())
    }

    /// No signature by such a key passes. This only tells why.
    pub fn has_weak_key(&self) -> bool {
        let key = self.fields.public_key().parsed();
        matches!(key, Ok(x509_parser::public_key::PublicKey::RSA(key)) if key.modulus.len() < 256)
    }
}

fn check_extension(extension: &X509Extension) -> Result<(), Fault> {
    let is_relied_on = [
        oids::OID_X509_EXT_BASIC_CONSTRAINTS,
        oids::OID_X509_EXT_KEY_USAGE,
        oids::OID_X509_EXT_EXTENDED_KEY_USAGE,
        oids::OID_X509_EXT_SUBJECT_ALT_NAME,
    ]
    .contains(&extension.oid);
    let unusable = || Err(Fault::Extension(extension.oid.to_id_string()));
    match extension.parsed_extension() {
        ParsedExtension::ExtendedKeyUsage(usage) if !usage.any && !usage.server_auth => {
            Err(Fault::NotForServers)
        }
        ParsedExtension::BasicConstraints(_)
        | ParsedExtension::KeyUsage(_)
        | ParsedExtension::ExtendedKeyUsage(_)
        | ParsedExtension::SubjectAlternativeName(_)
        | ParsedExtension::NameConstraints(_) => Ok(()),
        // No policy is asked for, and no list of revoked certificates is fetched.
        ParsedExtension::CertificatePolicies(_)
        | ParsedExtension::PolicyMappings(_)
        | ParsedExtension::InhibitAnyPolicy(_)
        | ParsedExtension::CRLDistributionPoints(_) => Ok(()),
        ParsedExtension::PolicyConstraints(policy) if policy.require_explicit_policy.is_none() => {
            Ok(())
        }
        _ if extension.critical || is_relied_on => unusable(),
        _ => Ok(()),
    }
}

fn timestamp(time: ASN1Time) -> Timestamp {
    Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX)
}

/// The members of a DER sequence.
pub fn members(sequence: &[u8]) -> Option<Vec<Any<'_>>> {
    match Any::from_der(sequence) {
        Ok(([], sequence)) => values(sequence.data),
        _ => None,
    }
}

/// DER values that follow each other.
pub fn values(mut der: &[u8]) -> Option<Vec<Any<'_>>> {
    let mut values = Vec::new();
    while !der.is_empty() {
        let (rest, value) = Any::from_der(der).ok()?;
        values.push(value);
        der = rest;
    }
    Some(values)
}
