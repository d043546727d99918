//! Answers rustls's questions about a server.

use super::Trust;
use super::certificate::Certificate;
use super::chain::Search;
use super::names::Name;
use super::refusal::{Fault, Refusal};
use jiff::Timestamp;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, PeerMisbehaved, SignatureScheme};

#[derive(Debug)]
pub struct Verifier {
    pub trust: Trust,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        intermediates: &[CertificateDer],
        server_name: &ServerName,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let leaf = parse(leaf)?;
        if leaf.has_weak_key() {
            return Err(leaf.refuse(Fault::Algorithm).into());
        }
        if matches!(self.trust, Trust::Unverified) {
            return Ok(ServerCertVerified::assertion());
        }
        let now = i64::try_from(now.as_secs()).ok();
        let now = now.and_then(|seconds| Timestamp::from_second(seconds).ok());
        let search = Search {
            server: Name::of_server(server_name),
            trust: &self.trust,
            intermediates: intermediates
                .iter()
                .filter_map(|der| Certificate::parse(der))
                .collect(),
            algorithms: self.algorithms.all,
            now: now.ok_or(Error::FailedToGetCurrentTime)?,
            signature_checks: Default::default(),
            name_comparisons: Default::default(),
        };
        search.verify(&leaf)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let mut schemes = self.algorithms.mapping.iter();
        let (_, algorithms) = schemes
            .find(|(scheme, _)| *scheme == signed.scheme)
            .ok_or(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme)?;
        if parse(leaf)?.has_signed(message, signed.signature(), algorithms) {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            Err(CertificateError::BadSignature.into())
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let leaf = parse(leaf)?;
        let key = leaf.fields.public_key().raw.into();
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse<'a>(der: &'a CertificateDer) -> Result<Certificate<'a>, Refusal> {
    Certificate::parse(der).ok_or(Refusal::Malformed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::tls::{Roots, parse_name};
    use rcgen::{
        BasicConstraints, CertificateParams, CertifiedIssuer, DnType, GeneralSubtree, IsCa,
        KeyPair, NameConstraints,
    };

    const SERVER: &str = "api.test";

    fn authority(name: &str) -> CertificateParams {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.name_constraints = Some(NameConstraints {
            permitted_subtrees: vec![GeneralSubtree::DnsName("test".into())],
            excluded_subtrees: vec![],
        });
        params
    }

    fn key() -> KeyPair {
        KeyPair::generate().unwrap()
    }

    fn leaf_of(issuer: &CertifiedIssuer<KeyPair>) -> CertificateDer<'static> {
        let params = CertificateParams::new([SERVER.to_owned()]).unwrap();
        params.signed_by(&key(), issuer).unwrap().into()
    }

    fn verify(root: &str, chain: &[CertificateDer]) -> Result<(), Error> {
        let verifier = Verifier {
            trust: Trust::Only(Roots::from_pem(root.as_bytes()).unwrap()),
            algorithms: rustls::crypto::aws_lc_rs::default_provider()
                .signature_verification_algorithms,
        };
        let name = parse_name(SERVER).unwrap();
        let verdict =
            verifier.verify_server_cert(&chain[0], &chain[1..], &name, &[], UnixTime::now());
        verdict.map(drop)
    }

    #[test]
    fn no_signed_byte_of_a_chain_can_be_changed() {
        let root = CertifiedIssuer::self_signed(authority("root"), key()).unwrap();
        let middle = CertifiedIssuer::signed_by(authority("middle"), key(), &root).unwrap();
        let chain = [leaf_of(&middle), middle.der().clone()];
        let root = root.pem();
        verify(&root, &chain).unwrap();

        for (index, der) in chain.iter().enumerate() {
            let fields = parse(der).unwrap().fields;
            // The certificate's own tag and length come first.
            let signed = 4..4 + fields.tbs_certificate.as_ref().len();
            let signature = der.len() - fields.signature_value.data.len()..der.len();
            for position in signed.chain(signature) {
                for bits in [0x01, 0x80, 0xff] {
                    let mut bytes = der.to_vec();
                    bytes[position] ^= bits;
                    let mut changed = chain.clone();
                    changed[index] = bytes.into();
                    let verdict = verify(&root, &changed);
                    assert!(verdict.is_err(), "byte {position} of certificate {index}");
                }
            }
        }
    }

    #[test]
    fn countless_names_are_not_compared_with_countless_constraints() {
        let names = || (0..600).map(|number| format!("{number}.test"));
        let mut params = authority("root");
        let subtrees = &mut params.name_constraints.as_mut().unwrap().permitted_subtrees;
        subtrees.extend(names().map(GeneralSubtree::DnsName));
        let root = CertifiedIssuer::self_signed(params, key()).unwrap();
        verify(&root.pem(), &[leaf_of(&root)]).unwrap();

        let params = CertificateParams::new(Vec::from_iter(names().chain([SERVER.into()])));
        let leaf = params.unwrap().signed_by(&key(), &root).unwrap();
        let error = verify(&root.pem(), &[leaf.into()]).unwrap_err().to_string();
        assert!(error.contains("too many"), "{error}");
    }

    #[test]
    fn a_root_may_be_saved_with_a_blank_line_after_each() {
        let root = CertifiedIssuer::self_signed(authority("root"), key()).unwrap();
        verify(&root.pem().replace('\n', "\n\n"), &[leaf_of(&root)]).unwrap();
    }

    #[test]
    fn the_search_ends_though_the_certificates_form_countless_chains() {
        let root = CertifiedIssuer::self_signed(authority("root"), key()).unwrap();
        let ring = CertifiedIssuer::self_signed(authority("ring"), key()).unwrap();
        let mut chain = vec![leaf_of(&ring)];
        for serial in 1..=20_u64 {
            let mut params = authority("ring");
            params.serial_number = Some(serial.into());
            chain.push(params.self_signed(ring.key()).unwrap().into());
        }
        let error = verify(&root.pem(), &chain).unwrap_err().to_string();
        assert!(error.contains("too many certificates"), "{error}");
    }
}
