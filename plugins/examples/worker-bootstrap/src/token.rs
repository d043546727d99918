//! A machine's join token, which is a Secret in the workload cluster.

use crate::Config;
use oarlock_sdk::SignedDuration;
use oarlock_sdk::objects::Secret;
use oarlock_sdk::prelude::*;
use oarlock_sdk::remote::Cluster;
use serde_json::json;

const NAMESPACE: &str = "kube-system";
const PREFIX: &str = "bootstrap-token-";
/// It holds the UID of the token's WorkerConfig.
const OWNER_LABEL: &str = "oarlock.dev/worker-config";

/// Only the tokens that this plugin has made.
pub fn rule() -> Rule {
    Rule::of::<Secret>([Verb::Get, Verb::List, Verb::Create, Verb::Patch])
        .namespaces([NAMESPACE])
        .names([format!("{PREFIX}*")])
        .selector(OWNER_LABEL)
}

pub struct Tokens<'a> {
    pub cluster: Cluster,
    pub cx: &'a Context<Config>,
}

impl Tokens<'_> {
    /// Puts off a token's expiry. Returns whether it still exists.
    pub fn refresh(&self, id: &str) -> Result<bool> {
        let patch = Patch::Merge(json!({"stringData": {"expiration": self.expiration()}}));
        let refreshed = self.api().patch(&format!("{PREFIX}{id}"), &patch);
        Ok(refreshed.found()?.is_some())
    }

    /// The ID of a config's token. One that was made just before a crash is found by its label.
    pub fn find_or_create(&self, owner_uid: &str) -> Result<String> {
        let existing = self.api().labels(format!("{OWNER_LABEL}={owner_uid}"));
        for token in existing.list()? {
            let id = token.name().trim_start_matches(PREFIX);
            if self.refresh(id)? {
                return Ok(id.to_owned());
            }
        }
        let id = self.random_word(6);
        self.api().create(&json!({
            "metadata": {"name": format!("{PREFIX}{id}"), "labels": {OWNER_LABEL: owner_uid}},
            "type": "bootstrap.kubernetes.io/token",
            "stringData": {
                "token-id": id,
                "token-secret": self.random_word(16),
                "expiration": self.expiration(),
                "usage-bootstrap-authentication": "true",
                "usage-bootstrap-signing": "true",
                "auth-extra-groups": "system:bootstrappers:kubeadm:default-node-token",
            },
        }))?;
        Ok(id)
    }

    /// The part after the dot.
    pub fn secret(&self, id: &str) -> Result<Handle> {
        let name = format!("{PREFIX}{id}");
        self.cluster.read_secret(NAMESPACE, &name, "token-secret")
    }

    fn api(&self) -> Api<Secret> {
        self.cluster.api(NAMESPACE)
    }

    fn expiration(&self) -> String {
        let lifetime = SignedDuration::from_secs(self.cx.config().token_seconds.get().into());
        format!("{:.0}", self.cx.now() + lifetime)
    }

    /// Lower-case letters and digits. 128 bits are enough for 16 of them.
    fn random_word(&self, length: usize) -> String {
        const ALPHABET: &[u8; 36] = b"0123456789abcdefghijklmnopqrstuvwxyz";
        let mut number = u128::from_le_bytes(self.cx.random());
        let mut word = String::new();
        for _ in 0..length {
            word.push(ALPHABET[(number % 36) as usize].into());
            number /= 36;
        }
        word
    }
}
