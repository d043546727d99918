//! Where each generation of k3k keeps things.

use oarlock_sdk::Kind;
use serde::Deserialize;
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layout {
    V1alpha1ClusterScoped,
    V1alpha1Namespaced,
    V1beta1,
}

/// Given `*` for the Cluster's name, each name is a pattern for needs.
impl Layout {
    pub fn cluster_kind(self) -> Kind {
        let api_version = match self {
            Self::V1beta1 => "k3k.io/v1beta1",
            _ => "k3k.io/v1alpha1",
        };
        Kind::new(api_version, "clusters")
    }

    pub fn is_namespaced(self) -> bool {
        self != Self::V1alpha1ClusterScoped
    }

    /// Whether a Cluster's servers can be in this namespace.
    pub fn may_host(self, cluster: &str, namespace: &str) -> bool {
        self.is_namespaced() || namespace.strip_prefix("k3k-") == Some(cluster)
    }

    /// Whether k3k puts the pods' finalizer on the StatefulSet too.
    pub fn finalizes_stateful_sets(self) -> bool {
        self == Self::V1beta1
    }

    pub fn has_token_secret(self) -> bool {
        self == Self::V1beta1
    }

    /// Whether `spec.expose` can renumber or drop the Service's ports.
    pub fn has_free_ports(self) -> bool {
        self == Self::V1beta1
    }

    /// Whether the Cluster can give its servers k3s settings from Secrets.
    pub fn mounts_secrets(self) -> bool {
        self == Self::V1beta1
    }

    pub fn stateful_set(self, cluster: &str) -> String {
        match self {
            Self::V1beta1 => current_name(cluster, "server"),
            _ => format!("{cluster}-k3k-server"),
        }
    }

    pub fn service(self, cluster: &str) -> String {
        match self {
            Self::V1alpha1ClusterScoped => "k3k-server-service".into(),
            Self::V1alpha1Namespaced => format!("k3k-{cluster}-service"),
            Self::V1beta1 => current_name(cluster, "service"),
        }
    }

    pub fn headless_service(self, cluster: &str) -> String {
        match self {
            Self::V1beta1 => current_name(cluster, "service-headless"),
            _ => format!("{cluster}-k3k-server-headless"),
        }
    }

    pub fn bootstrap_secret(self, cluster: &str) -> String {
        match self {
            Self::V1beta1 => current_name(cluster, "bootstrap"),
            _ => format!("{cluster}-bootstrap"),
        }
    }
}

/// `k3k-CLUSTER-SUFFIX`, or from 64 bytes on its start and part of its hash.
pub fn current_name(cluster: &str, suffix: &str) -> String {
    let name = format!("k3k-{cluster}-{suffix}");
    if name.len() < 64 {
        return name;
    }
    // The start ends in a letter or a digit, and the hash fills the name up to 63 bytes.
    let ends_well = matches!(name.as_bytes()[56], b'a'..=b'z' | b'0'..=b'9');
    let kept = if ends_well { 57 } else { 56 };
    let digits = 62 - kept;
    let hash = sha256(name.as_bytes());
    format!("{name:.kept$}-{hash:.digits$}")
}

/// In hex.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
