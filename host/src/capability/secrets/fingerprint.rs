//! Fingerprints of Secrets: an HMAC of their data, under a key that no plugin can reach.
//!
//! Only a Secret as the API server has it gets one, never a handle, and the MAC covers its name. So
//! the one way to have a guess fingerprinted is to write it into that very Secret. Data that the
//! plugin may have written is therefore bound to the Secret's version, which tells it nothing new.
//! A plugin that may patch the Secret can hide its write, but such a one can test guesses anyway.

use crate::capability::error::{Error, Refusal};
use crate::cluster::manager::{of_data_key, plugin_of};
use crate::cluster::{self, Request, Server, secrets};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use oarlock_contract::reconcile::Key;
use oarlock_contract::secrets::Fingerprint;
use oarlock_policy::secret::FINGERPRINT_KEY;
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use tokio::sync::OnceCell;

const KEY_BYTES: usize = 32;
const DATA_KEY: &str = "key";

/// The key of all hosts in one namespace. The first that needs it makes it.
pub struct FingerprintKey {
    server: Server,
    secret: Key,
    key: OnceCell<hmac::Key>,
}

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error("it has no `{DATA_KEY}` of {KEY_BYTES} bytes or more: delete it")]
    Malformed,
    #[error("there are no random bytes")]
    Random(#[from] aws_lc_rs::error::Unspecified),
}

impl FingerprintKey {
    pub fn new(server: Server, namespace: &str) -> Self {
        Self {
            server,
            secret: Key::new(Some(namespace), FINGERPRINT_KEY),
            key: OnceCell::new(),
        }
    }

    /// A failure is never `NotFound`, which a plugin would take to be about its own Secret.
    pub(super) async fn get(&self, is_preview: bool) -> Result<&hmac::Key, Error> {
        let key = self.key.get_or_try_init(|| self.load(is_preview)).await;
        key.map_err(|error| Error::Refused {
            refusal: Refusal::Unavailable,
            message: format!(
                "the host cannot get or create its key for fingerprints, the Secret {}: {error}",
                self.secret
            ),
            source: error.into(),
        })
    }

    /// A MAC by which the host later knows a claim for its own. No fingerprint's message begins so.
    pub async fn seal(&self, claim: &str) -> Result<String, KeyError> {
        let key = self.key.get_or_try_init(|| self.load(false)).await?;
        let message = format!("seal {claim}");
        Ok(hex::encode(hmac::sign(key, message.as_bytes())))
    }

    async fn load(&self, is_preview: bool) -> Result<hmac::Key, KeyError> {
        let bytes = match self.read().await {
            Err(KeyError::Cluster(cluster::Error::NotFound(_))) if is_preview => {
                tracing::warn!(
                    secret = %self.secret,
                    "there is no key for fingerprints, so these are made with a new one: if a host \
                     has one that you may read, give its namespace with --namespace"
                );
                random_key()?
            }
            Err(KeyError::Cluster(cluster::Error::Forbidden(_))) if is_preview => {
                tracing::warn!(
                    secret = %self.secret,
                    "you may not read the key for fingerprints, so these are made with a new one, \
                     and differ from the host's"
                );
                random_key()?
            }
            Err(KeyError::Cluster(cluster::Error::NotFound(_))) => self.create().await?,
            result => result?,
        };
        Ok(hmac::Key::new(hmac::HMAC_SHA256, &bytes))
    }

    async fn read(&self) -> Result<Vec<u8>, KeyError> {
        // A standby checks seals too.
        let stored = self
            .server
            .without_guard()
            .get(&secrets(), &self.secret)
            .await?;
        let encoded = stored["data"][DATA_KEY].as_str().unwrap_or_default();
        match BASE64_STANDARD.decode(encoded) {
            Ok(bytes) if bytes.len() >= KEY_BYTES => Ok(bytes),
            _ => Err(KeyError::Malformed),
        }
    }

    async fn create(&self) -> Result<Vec<u8>, KeyError> {
        let bytes = random_key()?;
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": FINGERPRINT_KEY},
            "immutable": true,
            "data": {DATA_KEY: BASE64_STANDARD.encode(&bytes)},
        });
        let request = Request::new(Method::POST, secrets().parent_path(&self.secret)?)
            .query("fieldManager", "oarlock")
            .body("application/json", secret.to_string());
        match self.server.send(&request).await {
            Ok(_) => Ok(bytes),
            // Another host was quicker.
            Err(cluster::Error::AlreadyExists(_)) => self.read().await,
            Err(error) => Err(error.into()),
        }
    }
}

fn random_key() -> Result<Vec<u8>, KeyError> {
    let mut bytes = vec![0; KEY_BYTES];
    aws_lc_rs::rand::fill(&mut bytes)?;
    Ok(bytes)
}

/// Of some keys of a Secret, or of all if none is named. `manager` is the plugin's field manager.
///
/// What goes into the MAC must never change, or an upgrade would look like a change of every Secret.
pub fn of(key: &hmac::Key, secret: &Value, data_keys: &[String], manager: &str) -> Fingerprint {
    let named: BTreeSet<&String> = data_keys.iter().collect();
    let data = secret["data"].as_object().into_iter().flatten();
    let counted: BTreeMap<&String, &Value> = data
        .filter(|(name, _)| named.is_empty() || named.contains(name))
        .collect();
    let metadata = &secret["metadata"];
    let is_own = |name: &&String| may_have_written(metadata, manager, name);
    let has_own_data = counted.keys().any(is_own);
    let version = has_own_data.then(|| [&metadata["uid"], &metadata["resourceVersion"]]);
    let message = (&metadata["namespace"], &metadata["name"], version, counted);
    let message = serde_json::to_vec(&message).unwrap_or_default();

    let key_name = hex::encode(&hmac::sign(key, b"key").as_ref()[..4]);
    let digest = hex::encode(&hmac::sign(key, &message).as_ref()[..16]);
    Fingerprint(format!("{key_name}-{digest}"))
}

fn may_have_written(metadata: &Value, manager: &str, data_key: &str) -> bool {
    let is_the_plugin = |other: &str| plugin_of(other) == plugin_of(manager);
    let managers = of_data_key(metadata, data_key);
    managers.is_none_or(|managers| managers.into_iter().any(is_the_plugin))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected text is from Python's `hmac`.
    #[test]
    fn a_fingerprint_is_the_same_in_every_release() {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &[7; KEY_BYTES]);
        let secret = json!({
            "metadata": {"namespace": "team", "name": "db", "uid": "1", "resourceVersion": "2",
                "managedFields": [{"manager": "kubectl", "fieldsV1": {"f:data": {"f:user": {}, "f:password": {}}}}]},
            "data": {"user": "YW5u", "password": "c2VjcmV0"},
        });
        assert_eq!(
            of(&key, &secret, &[], "oarlock/a").0,
            "a9eb69f8-cccd65c9ab74180232ce5763f67df3d5"
        );
    }

    #[test]
    fn data_that_no_manager_owns_is_bound_to_the_version() {
        let key = hmac::Key::new(hmac::HMAC_SHA256, &[7; KEY_BYTES]);
        let at = |version| {
            let secret = json!({"metadata": {"resourceVersion": version}, "data": {"pin": "MQ=="}});
            of(&key, &secret, &[], "oarlock/a").0
        };
        assert_ne!(at("1"), at("2"));
    }
}
