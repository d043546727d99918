//! What the two Secrets say. Only their kubeconfigs enter the plugin.

use crate::config::Config;
use crate::kubeconfig::Target;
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
    pub target: Result<Target, String>,
}

/// The Secret that the agent writes once it is registered.
pub struct Hub {
    pub uid: String,
    pub is_terminating: bool,
    pub target: Result<Target, String>,
    /// The earliest `notAfter` of its certificates, in Unix seconds.
    pub not_after: Result<i64, String>,
}

impl Bootstrap {
    pub fn read(namespace: &str, cx: &Context<Config>) -> Result<Option<Self>> {
        let Some((_, kubeconfig)) = read(namespace, BOOTSTRAP_SECRET, cx)? else { return Ok(None) };
        let digest = hex::encode(Sha256::digest(&kubeconfig));
        // Working credentials must not be given up for a kubeconfig that leads nowhere.
        let target = Target::parse(&kubeconfig).and_then(|target| {
            if target.server.is_empty() { Err("its current cluster has no server".into()) } else { Ok(target) }
        });
        Ok(Some(Self { digest, target }))
    }
}

impl Hub {
    pub fn read(namespace: &str, cx: &Context<Config>) -> Result<Option<Self>> {
        let Some((metadata, kubeconfig)) = read(namespace, HUB_SECRET, cx)? else { return Ok(None) };
        let not_after = match secrets::read(namespace, HUB_SECRET, CERTIFICATE).and_then(Handle::certificates) {
            Ok(found) => found.iter().map(|certificate| certificate.not_after).min().ok_or("it has no certificate"),
            Err(error) if error.is(reason::NOT_FOUND) => Err("it is missing"),
            Err(error) if error.is(reason::INVALID) => Err("it has no PEM certificate, or a broken one"),
            Err(error) => return Err(error),
        };
        Ok(Some(Self {
            is_terminating: metadata.is_terminating(),
            uid: metadata.uid.unwrap_or_default(),
            target: Target::parse(&kubeconfig),
            not_after: not_after.map_err(str::to_owned),
        }))
    }
}

fn read(namespace: &str, name: &str, cx: &Context<Config>) -> Result<Option<(ObjectMeta, Vec<u8>)>> {
    let Some(secret) = cx.api::<Secret>(namespace).live().get(name).found()? else { return Ok(None) };
    if secret.hidden_keys.iter().any(|key| key == KUBECONFIG) {
        return Err(Error::permanent(format!(
            "the grant for Secret {namespace}/{name} needs `reveal: [{KUBECONFIG}]`"
        )));
    }
    let kubeconfig = secret.value(KUBECONFIG).unwrap_or_default();
    Ok(Some((secret.metadata, kubeconfig)))
}
