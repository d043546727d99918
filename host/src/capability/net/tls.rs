//! The TLS settings of a connection, from the handles that a plugin names.

use crate::capability::error::Error;
use crate::capability::handles::Handles;
use crate::capability::pki::material;
use bytes::Bytes;
use oarlock_contract::secrets::{Handle, Tls};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use std::sync::{Arc, LazyLock};
use tokio_rustls::TlsConnector;
use url::Host;

static SYSTEM_ROOTS: LazyLock<Arc<RootCertStore>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    Arc::new(roots)
});

/// The key is part of it, so that knowing a certificate is not enough to get its connection from
/// the pool.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Settings {
    server_name: ServerName<'static>,
    roots: Option<Bytes>,
    identity: Option<(Bytes, Bytes)>,
    is_unverified: bool,
}

#[derive(Clone)]
pub struct Client {
    pub connector: TlsConnector,
    pub server_name: ServerName<'static>,
}

impl Settings {
    pub fn new(handles: &Handles, tls: &Tls, host: &Host) -> Result<Self, Error> {
        let bytes = |handle: Handle| handles.get(handle).map(|held| held.bytes.clone());
        let name = tls
            .server_name
            .clone()
            .unwrap_or_else(|| host.to_string().replace(['[', ']'], ""));
        let server_name = ServerName::try_from(name)
            .map_err(|_| Error::invalid("the TLS server name is no DNS name or IP address"))?;
        let roots = tls.roots.map(bytes).transpose()?;
        let identity = match tls.identity {
            Some(identity) => Some((bytes(identity.certificate)?, bytes(identity.key)?)),
            None => None,
        };
        Ok(Self {
            server_name,
            roots,
            identity,
            is_unverified: tls.unverified,
        })
    }

    pub fn client(&self, protocol: &str) -> Result<Client, Error> {
        let unusable = |what: &str, error: rustls::Error| {
            Error::invalid(format!("cannot use the TLS {what}: {error}"))
        };
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(|error| unusable("versions", error))?;
        let builder = match &self.roots {
            _ if self.is_unverified => {
                let verifier =
                    AnyCertificate(builder.crypto_provider().signature_verification_algorithms);
                builder
                    .dangerous()
                    .with_custom_certificate_verifier(Arc::new(verifier))
            }
            Some(text) => {
                let mut roots = RootCertStore::empty();
                for root in material::certificates(text)? {
                    roots.add(root).map_err(|error| unusable("roots", error))?;
                }
                builder.with_root_certificates(roots)
            }
            None => builder.with_root_certificates(SYSTEM_ROOTS.clone()),
        };
        let mut config = match &self.identity {
            Some((chain, key)) => {
                let chain = material::certificates(chain)?;
                for certificate in &chain {
                    material::parse(certificate)?;
                }
                builder
                    .with_client_auth_cert(chain, material::private_key(key)?)
                    .map_err(|error| unusable("identity", error))?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![protocol.into()];
        Ok(Client {
            connector: Arc::new(config).into(),
            server_name: self.server_name.clone(),
        })
    }
}

/// For rules with `unverifiedTls`.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, by, signed, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, by, signed, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
