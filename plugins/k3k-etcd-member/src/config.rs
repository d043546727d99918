//! The Plugin's `spec.config`.

use crate::layout::Layout;
use serde::Deserialize;
use std::num::NonZeroU32;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub layout: Layout,
    /// Tried in order.
    pub ca_sources: Vec<CaSource>,
    pub retry_seconds: NonZeroU32,
    /// Unset: a pod is held until its member is removed.
    pub release_after_seconds: Option<u32>,
    /// Widens the needs to the names that k3k has shortened.
    pub long_names: bool,
    pub k3s: K3s,
}

/// Where etcd's CA comes from: k3k's bootstrap Secret, or the k3s server.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CaSource {
    Secret,
    Endpoint,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct K3s {
    pub ask_about_datastore: bool,
    pub trust: Trust,
    pub split_token: bool,
    pub token_secrets: Vec<String>,
}

/// What the certificate of a k3s server is checked against.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub enum Trust {
    BootstrapSecret,
    /// In the name, [`CLUSTER`] stands for the Cluster's.
    Secret {
        name: String,
        key: String,
    },
    TokenHash,
    Unverified,
}

pub const CLUSTER: &str = "{cluster}";

impl Default for Config {
    fn default() -> Self {
        Self {
            layout: Layout::V1beta1,
            ca_sources: vec![CaSource::Secret],
            retry_seconds: const { NonZeroU32::new(10).unwrap() },
            release_after_seconds: Some(600),
            long_names: false,
            k3s: K3s::default(),
        }
    }
}

impl Default for K3s {
    fn default() -> Self {
        Self {
            ask_about_datastore: false,
            trust: Trust::BootstrapSecret,
            split_token: false,
            token_secrets: vec!["k3k-*-token".into()],
        }
    }
}

impl Config {
    pub fn check(&self) -> Result<(), &'static str> {
        if self.ca_sources.is_empty() {
            return Err("caSources is empty: list `secret`, `endpoint` or both");
        }
        if self.k3s.token_secrets.is_empty() {
            return Err("k3s.tokenSecrets is empty: list name patterns, such as `k3k-*-token`");
        }
        if let Trust::Secret { name, key } = &self.k3s.trust
            && (name.is_empty() || key.is_empty())
        {
            return Err("k3s.trust.secret needs a name and a key");
        }
        Ok(())
    }

    pub fn has_source(&self, source: CaSource) -> bool {
        self.ca_sources.contains(&source)
    }

    /// Whether the plugin must see a token that is in a Secret.
    pub fn reads_token(&self) -> bool {
        self.k3s.split_token || self.k3s.trust == Trust::TokenHash
    }
}
