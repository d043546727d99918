//! The logins in a pull Secret, of either of Kubernetes' two types.

use super::Logins;
use super::auths::{self, Malformed};
use crate::cluster::{self, Cluster, Resource};
use crate::rollout::fetch::Error;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::reconcile::Key;
use oci_spec::distribution::Reference;
use serde_json::Value;

const CONFIG_KEY: &str = ".dockerconfigjson";
/// It holds what the other has under `auths`.
const LEGACY_KEY: &str = ".dockercfg";
const LEGACY_TYPE: &str = "kubernetes.io/dockercfg";

/// As for the kubelet, a Secret with no login for the repository is no error: that may be public.
pub async fn in_pull_secret(
    cluster: &Cluster,
    key: &Key,
    reference: &Reference,
) -> Result<Logins, Error> {
    let place = format!("the Secret {key}");
    let secrets = Resource::namespaced("v1", "secrets", "Secret");
    // A standby reads modules too, and it holds no Lease.
    let secret = cluster.unguarded.get(&secrets, key).await;
    let secret = secret.map_err(|error| match error {
        cluster::Error::NotFound(_) => {
            format!("the pull Secret {key} was not found: a Plugin's must be in the host's namespace, and a \
                 TenantPlugin's in its own")
        }
        _ => format!("cannot read {place}: {error}"),
    });
    let logins = secret.and_then(|secret| logins(&secret, reference, &place));
    logins.map_err(Error::Unavailable)
}

fn logins(secret: &Value, reference: &Reference, place: &str) -> Result<Logins, String> {
    let data = &secret["data"];
    let is_legacy = secret["type"] == LEGACY_TYPE || data[CONFIG_KEY].is_null();
    let name = if is_legacy { LEGACY_KEY } else { CONFIG_KEY };
    let encoded = data[name].as_str();
    let Some(json) = encoded.and_then(|text| BASE64_STANDARD.decode(text).ok()) else {
        return Err(format!(
            "{place} has neither the key {CONFIG_KEY} nor {LEGACY_KEY}: make it with `kubectl \
             create secret docker-registry`"
        ));
    };

    let read = || {
        let config = auths::parse(&json)?;
        if is_legacy {
            return auths::logins(&config, reference, place);
        }
        let entries = auths::field(&config, "auths").as_object();
        auths::logins(entries.ok_or(Malformed::NoAuths)?, reference, place)
    };
    let candidates = read().map_err(|fault| format!("cannot use {name} in {place}: {fault}"))?;
    Ok(Logins {
        candidates,
        if_none: format!("{place} has no login for this repository"),
    })
}
