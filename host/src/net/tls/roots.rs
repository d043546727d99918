//! The certificates that are trusted without proof.

use super::{Error, pem};
use oarlock_text::read_file;
use rustls::pki_types::CertificateDer;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::LazyLock;

/// Where the systems keep their bundle. The first that can be read counts.
const SYSTEM_BUNDLES: [&str; 6] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/pki/tls/cacert.pem",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/cert.pem",
];
const SYSTEM_FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

static SYSTEM: LazyLock<Roots> = LazyLock::new(Roots::of_system);

#[derive(Clone, Debug)]
pub enum Trust {
    System,
    Only(Roots),
    SystemAnd(Roots),
    /// Any certificate will do.
    Unverified,
}

impl Trust {
    /// The roots with this subject, which is in DER.
    pub(super) fn roots_named(&self, subject: &[u8]) -> Vec<&CertificateDer<'static>> {
        let sets = match self {
            Self::System => vec![&*SYSTEM],
            Self::Only(roots) => vec![roots],
            Self::SystemAnd(roots) => vec![roots, &*SYSTEM],
            Self::Unverified => vec![],
        };
        let named = sets.iter().filter_map(|set| set.by_subject.get(subject));
        named.flatten().collect()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Roots {
    by_subject: HashMap<Vec<u8>, Vec<CertificateDer<'static>>>,
}

impl Roots {
    /// One usable certificate is enough, whatever else the bundle holds.
    pub fn from_pem(bundle: &[u8]) -> Result<Self, Error> {
        let roots = Self::of(pem::certificates(bundle));
        if roots.by_subject.is_empty() {
            return Err(Error::NoCertificate);
        }
        Ok(roots)
    }

    fn of(mut certificates: Vec<CertificateDer<'static>>) -> Self {
        // A system has most of them three times: in its bundle, in a file, and behind a link.
        certificates.sort_unstable_by(|a, b| a[..].cmp(&b[..]));
        certificates.dedup();
        let mut roots = Self::default();
        for der in certificates {
            let Ok(([], parsed)) = x509_parser::parse_x509_certificate(&der) else {
                continue;
            };
            let subject = parsed.subject().as_raw().to_vec();
            roots.by_subject.entry(subject).or_default().push(der);
        }
        roots
    }

    /// `SSL_CERT_FILE` replaces only the bundle, and `SSL_CERT_DIR` only the folders.
    fn of_system() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let bundles = match variable("SSL_CERT_FILE") {
            Some(file) => vec![file.into()],
            None => SYSTEM_BUNDLES.map(PathBuf::from).to_vec(),
        };
        let folders = match variable("SSL_CERT_DIR") {
            Some(list) => std::env::split_paths(&list).collect(),
            None => SYSTEM_FOLDERS.map(PathBuf::from).to_vec(),
        };
        let bundle = bundles.iter().find_map(|file| read_file(file).ok());
        let in_folders = folders
            .iter()
            .filter_map(|folder| folder.read_dir().ok())
            .flatten()
            .filter_map(|entry| Some(entry.ok()?.path()))
            .filter(|file| file.is_file())
            .filter_map(|file| read_file(&file).ok());
        let texts = bundle.into_iter().chain(in_folders);
        let mut certificates: Vec<_> = texts.flat_map(|text| pem::certificates(&text)).collect();
        if cfg!(target_os = "macos") {
            // There they are in the keychain.
            certificates.extend(rustls_native_certs::load_native_certs().certs);
        }
        Self::of(certificates)
    }
}
