//! Reads certificate signing requests. They come from strangers, so what one asks for is only
//! reported, and all of it: an approver must not overlook what another signer would copy.

use super::material;
use super::public_key::Numbers;
use crate::capability::error::Error;
use crate::net::tls;
use oarlock_contract::pki::{SigningRequest, Usage};
use rcgen::SubjectPublicKeyInfo;
use x509_parser::prelude::{
    AttributeTypeAndValue, ExtendedKeyUsage, FromDer, GeneralName, ParsedCriAttribute,
    ParsedExtension, X509CertificationRequest, X509Extension,
};

/// The bits of `digitalSignature` and `keyEncipherment`.
const USUAL_KEY_USAGES: u16 = 0b101;

/// A request that its own key has signed.
pub struct Verified {
    pub key: SubjectPublicKeyInfo,
    pub facts: SigningRequest,
}

pub fn verify(text: &[u8]) -> Result<Verified, Error> {
    let [der] = &tls::pem::signing_requests(text)[..] else {
        return Err(Error::invalid(
            "the value must hold exactly one PEM certificate request",
        ));
    };
    let Ok(([], request)) = X509CertificationRequest::from_der(der) else {
        return Err(malformed());
    };
    let info = &request.certification_request_info;
    let unsupported = || {
        Error::invalid(
            "the request's key must be RSA of 2048 bits or more, ECDSA on P-256 or P-384, or Ed25519",
        )
    };
    let key = SubjectPublicKeyInfo::from_der(info.subject_pki.raw).map_err(|_| unsupported())?;
    let key_algorithm = Numbers::of(&key).and_then(|numbers| numbers.algorithm());
    let key_algorithm = key_algorithm.ok_or_else(unsupported)?;
    request.verify_signature().map_err(|_| {
        Error::invalid(
            "the request's signature is not by its own key, or is of an unsupported kind",
        )
    })?;

    let mut common_names = texts(info.subject.iter_common_name())?;
    if common_names.len() > 1 {
        return Err(Error::invalid("the request has several common names"));
    }
    let mut facts = SigningRequest {
        subject: info.subject.to_string(),
        common_name: common_names.pop().unwrap_or_default(),
        organizations: texts(info.subject.iter_organization())?,
        key_algorithm,
        ..SigningRequest::default()
    };
    for attribute in info.iter_attributes() {
        if let ParsedCriAttribute::ExtensionRequest(requested) = attribute.parsed_attribute() {
            for extension in &requested.extensions {
                note_extension(&mut facts, extension)?;
            }
        }
    }
    Ok(Verified { key, facts })
}

fn texts<'a>(
    attributes: impl Iterator<Item = &'a AttributeTypeAndValue<'a>>,
) -> Result<Vec<String>, Error> {
    let text = |attribute: &AttributeTypeAndValue| attribute.as_str().map(str::to_owned);
    let texts: Result<_, _> = attributes.map(text).collect();
    texts.map_err(|_| malformed())
}

fn note_extension(facts: &mut SigningRequest, extension: &X509Extension) -> Result<(), Error> {
    match extension.parsed_extension() {
        ParsedExtension::SubjectAlternativeName(names) => {
            for name in &names.general_names {
                note_name(facts, name);
            }
        }
        ParsedExtension::ExtendedKeyUsage(usages) => facts.usages.extend(usage_names(usages)),
        ParsedExtension::BasicConstraints(constraints) => facts.is_ca |= constraints.ca,
        ParsedExtension::KeyUsage(usage) => {
            facts.is_ca |= usage.key_cert_sign();
            if usage.flags & !USUAL_KEY_USAGES != 0 {
                facts.other_extensions.push(extension.oid.to_id_string());
            }
        }
        ParsedExtension::ParseError { .. } => return Err(malformed()),
        _ => facts.other_extensions.push(extension.oid.to_id_string()),
    }
    Ok(())
}

fn note_name(facts: &mut SigningRequest, name: &GeneralName) {
    match (name, material::name_as_text(name)) {
        (GeneralName::DNSName(_), Some(text)) => facts.dns_names.push(text),
        (GeneralName::IPAddress(_), Some(text)) => facts.ip_addresses.push(text),
        (GeneralName::RFC822Name(text), _) => facts.other_names.push(format!("email:{text}")),
        (GeneralName::URI(text), _) => facts.other_names.push(format!("URI:{text}")),
        (other, _) => facts.other_names.push(other.to_string()),
    }
}

fn usage_names(usages: &ExtendedKeyUsage) -> Vec<String> {
    let known = [
        (usages.server_auth, Usage::Server.as_str()),
        (usages.client_auth, Usage::Client.as_str()),
        (usages.code_signing, "1.3.6.1.5.5.7.3.3"),
        (usages.email_protection, "1.3.6.1.5.5.7.3.4"),
        (usages.time_stamping, "1.3.6.1.5.5.7.3.8"),
        (usages.ocsp_signing, "1.3.6.1.5.5.7.3.9"),
        (usages.any, "2.5.29.37.0"),
    ];
    let asked = known.into_iter().filter(|(is_asked, _)| *is_asked);
    let others = usages.other.iter().map(|oid| oid.to_id_string());
    asked
        .map(|(_, name)| name.to_owned())
        .chain(others)
        .collect()
}

fn malformed() -> Error {
    Error::invalid("the certificate request is malformed")
}
