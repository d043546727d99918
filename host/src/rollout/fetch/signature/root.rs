//! Trusted roots: the authorities and the logs of one Sigstore.

use super::formats::without_byte_order_mark;
use super::refusal::shown;
use crate::cluster::{self, Cluster};
use crate::rollout::fetch::config_map::doubt_about;
use crate::rollout::fetch::{Error, config_maps};
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::reconcile::Key;
use serde_json::Value;
use sigstore_verify::Verifier;
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};

/// The public Sigstore's, as it was when the crate was released.
pub fn public() -> Result<Verifier, Error> {
    parse(SIGSTORE_PRODUCTION_TRUSTED_ROOT.as_bytes()).map_err(|cause| {
        Error::Unavailable(format!(
            "the built-in trusted root is unusable ({cause}): set trustedRoot"
        ))
    })
}

/// Its errors are worth another try, since the ConfigMap may be mended.
pub async fn read(
    cluster: &Cluster,
    namespace: &str,
    source: &oarlock_api::TrustedRoot,
) -> Result<Verifier, Error> {
    let key = Key::new(Some(namespace), &source.config_map);
    let name = source.key();
    let failure = |problem: String| {
        Error::Unavailable(format!("the trusted root's ConfigMap {key} {problem}"))
    };
    // A standby verifies modules too, and it holds no Lease.
    let object = cluster.unguarded.get(&config_maps(), &key).await;
    let object = object.map_err(|error| match error {
        cluster::Error::NotFound(_) => {
            failure(format!("was not found: create it, with the key {name}"))
        }
        _ => failure(format!("cannot be read: {error}")),
    })?;
    let Some(json) = content(&object, name) else {
        return Err(failure(format!(
            "has no key {name}: add that, or set trustedRoot.key"
        )));
    };
    if let Some(doubt) = doubt_about(&object, name) {
        return Err(failure(format!("{doubt}: create it anew yourself")));
    }
    parse(&json).map_err(|cause| {
        failure(format!(
            "has no usable root in {name} ({cause}): give what `cosign trusted-root create` prints"
        ))
    })
}

fn content(config_map: &Value, name: &str) -> Option<Vec<u8>> {
    if let Some(text) = config_map["data"][name].as_str() {
        return Some(text.into());
    }
    let encoded = config_map["binaryData"][name].as_str()?;
    BASE64_STANDARD.decode(encoded).ok()
}

fn parse(json: &[u8]) -> Result<Verifier, String> {
    let root: TrustedRoot = serde_json::from_slice(without_byte_order_mark(json)).map_err(shown)?;
    if root.certificate_authorities.is_empty() || root.tlogs.is_empty() || root.ctlogs.is_empty() {
        return Err("it needs certificateAuthorities, tlogs and ctlogs".into());
    }
    Verifier::new(&root).map_err(shown)
}
