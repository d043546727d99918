//! Where the credentials come from. It reads files, so it runs on no runtime that serves others.

use super::login::Login;
use super::{Error, Occasion, Snapshot};
use crate::net::tls::{self, Identity, Roots, Trust};
use rustls::ClientConfig;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// The kubelet and cert-manager replace their files while the old content is still valid.
const REREAD_PERIOD: Duration = Duration::from_secs(10);

/// Certificates or a key, in a kubeconfig or beside it.
pub enum Pem {
    Inline(Vec<u8>),
    File { field: &'static str, path: PathBuf },
}

impl Pem {
    pub fn read(&self) -> Result<Vec<u8>, Error> {
        match self {
            Self::Inline(bytes) => Ok(bytes.clone()),
            Self::File { field, path } => {
                oarlock_text::read_file(path).map_err(|error| Error::File {
                    field,
                    cause: error.to_string(),
                })
            }
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct KeyPair<T> {
    pub certificate: T,
    pub key: T,
}

impl KeyPair<Vec<u8>> {
    pub(super) fn identity(&self) -> Result<Identity, Error> {
        Identity::from_pem(&self.certificate, &self.key).map_err(Error::Identity)
    }
}

/// The TLS settings of new connections.
pub struct Security {
    /// It grows whenever the certificates change.
    pub generation: u64,
    pub tls: ClientConfig,
    authority: Option<Vec<u8>>,
    client: Option<KeyPair<Vec<u8>>>,
}

#[derive(Default)]
pub struct Sources {
    pub login: Login,
    /// With none, the system's roots count.
    pub authority: Option<Pem>,
    pub is_unverified: bool,
    pub client: Option<KeyPair<Pem>>,
    /// What was read last.
    security: Option<Arc<Security>>,
    /// Whether the certificates' files have been unusable since then.
    is_broken: bool,
}

impl Sources {
    pub(super) async fn read(&mut self, occasion: Occasion) -> Result<Snapshot, Error> {
        // Faults in these show before anyone is asked to log in.
        let authority = self.authority.as_ref().map(Pem::read).transpose();
        let has_authority = authority.is_ok();
        let authority = self.or_previous(authority, |previous| previous.authority.clone())?;
        let issued = self.login.issue(occasion).await?;
        let security = self.secure(authority, issued.client);
        self.is_broken &= !(has_authority && security.is_ok());
        let security = self.or_previous(security, Arc::clone)?;
        self.security = Some(security.clone());
        let reread_at = self.has_files().then(|| Instant::now() + REREAD_PERIOD);
        Ok(Snapshot {
            authorization: issued.authorization,
            security,
            expires_at: issued.expires_at,
            refresh_at: reread_at.into_iter().chain(issued.renew_at).min(),
        })
    }

    fn secure(
        &self,
        authority: Option<Vec<u8>>,
        issued: Option<KeyPair<Vec<u8>>>,
    ) -> Result<Arc<Security>, Error> {
        let client = match &self.client {
            Some(pair) => Some(KeyPair {
                certificate: pair.certificate.read()?,
                key: pair.key.read()?,
            }),
            None => issued,
        };
        if let Some(previous) = &self.security
            && previous.authority == authority
            && previous.client == client
        {
            return Ok(previous.clone());
        }
        let trust = match &authority {
            Some(bundle) => Trust::Only(Roots::from_pem(bundle).map_err(Error::Authority)?),
            None if self.is_unverified => Trust::Unverified,
            None => Trust::System,
        };
        let identity = client.as_ref().map(KeyPair::identity).transpose()?;
        Ok(Arc::new(Security {
            generation: self.security.as_ref().map_or(0, |old| old.generation + 1),
            tls: tls::config(trust, identity),
            authority,
            client,
        }))
    }

    /// A file may be caught while it is replaced, or a certificate before its key is.
    fn or_previous<T>(
        &mut self,
        fresh: Result<T, Error>,
        take: impl FnOnce(&Arc<Security>) -> T,
    ) -> Result<T, Error> {
        let (Err(error), Some(previous)) = (&fresh, &self.security) else {
            return fresh;
        };
        if !std::mem::replace(&mut self.is_broken, true) {
            tracing::warn!(parent: None, %error, "the earlier certificates stay in use");
        }
        Ok(take(previous))
    }

    fn has_files(&self) -> bool {
        let client = self.client.iter();
        let client = client.flat_map(|pair| [&pair.certificate, &pair.key]);
        let mut all = client.chain(&self.authority);
        matches!(self.login, Login::TokenFile { .. })
            || all.any(|pem| matches!(pem, Pem::File { .. }))
    }
}
