//! A client's copy of its TLS Secret.

use super::fixture::{Fixture, NAME, etcdctl};
use crate::support::kind::SECRETS;
use crate::support::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use std::sync::Arc;

/// It does not follow later changes of the Secret.
pub struct Credentials {
    folder: Folder,
}

impl Credentials {
    pub async fn copy(fixture: &Fixture, secret: &str) -> Self {
        let secret = fixture.api(SECRETS).get(secret).await.unwrap();
        let folder = Folder::with(&[]);
        for (name, value) in secret["data"].as_object().unwrap() {
            folder.write(name, BASE64_STANDARD.decode(text(value)).unwrap());
        }
        Self { folder }
    }

    pub async fn generated(fixture: &Fixture) -> Self {
        Self::copy(fixture, &format!("{NAME}-client-tls")).await
    }

    /// Like [`Fixture::ctl`].
    pub async fn ctl(&self, fixture: &Fixture, arguments: &[&str]) -> String {
        patiently(async || self.etcdctl(&fixture.address(), arguments).await).await
    }

    /// etcdctl's, for the CA, the certificate and the key.
    pub fn flags(&self) -> [String; 3] {
        let folder = self.folder.path().display();
        [("cacert", "-ca.crt"), ("cert", ".crt"), ("key", ".key")]
            .map(|(flag, ending)| format!("--{flag}={folder}/etcd-client{ending}"))
    }

    pub async fn etcdctl(&self, address: &str, arguments: &[&str]) -> Result<String, String> {
        let flags = self.flags();
        let arguments = [&flags.each_ref().map(String::as_str), arguments].concat();
        etcdctl(&format!("https://{address}"), &arguments).await
    }

    pub fn roots(&self) -> Vec<CertificateDer<'static>> {
        self.certificates("etcd-client-ca.crt")
    }

    pub fn config(&self) -> Arc<ClientConfig> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.roots());
        let key = PrivateKeyDer::from_pem_file(self.folder.path().join("etcd-client.key")).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let config = config.unwrap().with_root_certificates(roots);
        Arc::new(
            config
                .with_client_auth_cert(self.certificates("etcd-client.crt"), key)
                .unwrap(),
        )
    }

    fn certificates(&self, file: &str) -> Vec<CertificateDer<'static>> {
        let certificates = CertificateDer::pem_file_iter(self.folder.path().join(file));
        certificates.unwrap().map(Result::unwrap).collect()
    }
}
