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
