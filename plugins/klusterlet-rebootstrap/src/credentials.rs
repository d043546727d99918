//! What the two Secrets say. Only their kubeconfigs enter the plugin.

use crate::config::Config;
use crate::kubeconfig::{Fault, Target};
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::reason;
use oarlock_sdk::secrets;
use sha2::{Digest, Sha256};

pub const BOOTSTRAP_SECRET: &str = "bootstrap-hub-kubeconfig";
pub const HUB_SECRET: &str = "hub-kubeconfig-secret";
pub const KUBECONFIG: &str = "kubeconfig";
pub const CERTIFICATE: &str = "tls.crt";

/// The Secret with which the agent registers.
pub struct Bootstrap {
    /// Of the whole kubeconfig, its token included.
    pub digest: String,
    pub target: Result<Target, Fault>,
}

/// The Secret that the agent writes once it is registered.
pub struct Hub {
    pub uid: String,
    pub is_terminating: bool,
    pub target: Result<Target, Fault>,
    /// The earliest `notAfter` of its certificates, in Unix seconds.
    pub not_after: Result<i64, CertificateFault>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CertificateFault {
    #[error("it is missing")]
    Missing,
    #[error("it has no PEM certificate, or a broken one")]
    Malformed,
}

impl Bootstrap {
    pub fn read(namespace: &str, cx: &Context<Config>) -> Result<Option<Self>> {
        let Some((_, kubeconfig)) = read(namespace, BOOTSTRAP_SECRET, cx)? else {
            return Ok(None);
        };
        let digest = hex::encode(Sha256::digest(&kubeconfig));
        Ok(Some(Self {
            digest,
            target: Target::parse(&kubeconfig),
        }))
    }
}

impl Hub {
    pub fn read(namespace: &str, cx: &Context<Config>) -> Result<Option<Self>> {
        let Some((metadata, kubeconfig)) = read(namespace, HUB_SECRET, cx)? else {
            return Ok(None);
        };
        let file = secrets::read(namespace, HUB_SECRET, CERTIFICATE);
        let not_after = match file.and_then(Handle::certificates) {
            Ok(found) => found
                .iter()
                .map(|certificate| certificate.not_after)
                .min()
                .ok_or(CertificateFault::Malformed),
            Err(error) if error.is(reason::NOT_FOUND) => Err(CertificateFault::Missing),
            Err(error) if error.is(reason::INVALID) => Err(CertificateFault::Malformed),
            Err(error) => return Err(error),
        };
        Ok(Some(Self {
            is_terminating: metadata.is_terminating(),
            uid: metadata.uid.unwrap_or_default(),
            target: Target::parse(&kubeconfig),
            not_after,
        }))
    }

    /// Whether the agent logs in with something else than `tls.crt`, such as a token or a cloud's
    /// identity.
    pub fn needs_no_certificate(&self) -> bool {
        let has_own_login = self
            .target
            .as_ref()
            .is_ok_and(|target| target.has_own_login);
        has_own_login && self.not_after == Err(CertificateFault::Missing)
    }
}

/// A Secret's metadata and its kubeconfig, which is empty if the key is missing.
fn read(
    namespace: &str,
    name: &str,
    cx: &Context<Config>,
) -> Result<Option<(ObjectMeta, Vec<u8>)>> {
    let Some(secret) = cx.api::<Secret>(namespace).live().get(name).found()? else {
        return Ok(None);
    };
    if secret.hidden_keys.iter().any(|key| key == KUBECONFIG) {
        return Err(Error::permanent(format!(
            "the grant for Secret {namespace}/{name} needs `reveal: [{KUBECONFIG}]`"
        )));
    }
    let kubeconfig = secret.value(KUBECONFIG).unwrap_or_default();
    Ok(Some((secret.metadata, kubeconfig)))
}
