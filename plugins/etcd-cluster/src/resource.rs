//! The EtcdCluster resource, and the names that follow from it.

use crate::config::Config;
use crate::status::Status;
use oarlock_sdk::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fmt;

pub const CLIENT_PORT: u16 = 2379;
pub const PEER_PORT: u16 = 2380;
/// Selects what belongs to any cluster.
pub const SELECTOR: &str = "app=etcd,etcd_cluster";

#[derive(Debug, Deserialize)]
pub struct EtcdCluster {
    pub metadata: ObjectMeta,
    #[serde(default, deserialize_with = "crate::unsupported::read_spec")]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}
oarlock_sdk::resource!(
    EtcdCluster,
    "etcd.database.coreos.com/v1beta2",
    "EtcdCluster",
    "etcdclusters"
);

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub size: i64,
    pub repository: String,
    pub version: String,
    pub paused: bool,
    pub pod: PodPolicy,
    #[serde(rename = "TLS")]
    pub tls: TlsPolicy,
    pub restore: Option<Restore>,
    pub deletion_policy: DeletionPolicy,
    pub service: ServicePolicy,
    pub pod_disruption_budget: Option<bool>,
    /// The paths of the fields that none of these types has.
    #[serde(skip)]
    pub unknown_fields: Vec<String>,
}

/// What becomes of the claims and the generated CA when the cluster is deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
pub enum DeletionPolicy {
    #[default]
    Retain,
    Delete,
}

/// The Service for clients.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct ServicePolicy {
    pub name: String,
    pub annotations: BTreeMap<String, String>,
}

/// What is only copied into a pod stays JSON, for the API server to judge.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodPolicy {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub node_selector: Value,
    pub affinity: Value,
    pub tolerations: Value,
    pub priority_class_name: Option<String>,
    pub security_context: Value,
    pub container_security_context: Value,
    pub anti_affinity: bool,
    pub resources: Value,
    pub etcd_env: Vec<Value>,
    pub persistent_volume_claim_spec: Option<Value>,
    /// If unset, a new cluster gets claims and a running one keeps its storage.
    pub ephemeral: Option<bool>,
    pub tmpfs: bool,
    pub busybox_image: String,
    #[serde(rename = "DNSTimeoutInSecond")]
    pub dns_timeout: i64,
    #[serde(rename = "ClusterDomain")]
    pub cluster_domain: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct TlsPolicy {
    pub r#static: StaticTls,
    pub generated: bool,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StaticTls {
    pub member: MemberSecrets,
    pub operator_secret: String,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct MemberSecrets {
    pub peer_secret: String,
    pub server_secret: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Restore {
    pub url: String,
    pub bump_revision: i64,
}

/// The kind of a `spec.TLS`. Its members' addresses, and what their clients trust, follow from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Encryption {
    #[default]
    None,
    Generated,
    Static,
    StaticForPeers,
    StaticForClients,
}

impl fmt::Display for Encryption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "no TLS",
            Self::Generated => "generated TLS",
            Self::Static => "static TLS for peers and clients",
            Self::StaticForPeers => "static TLS for peers only",
            Self::StaticForClients => "static TLS for clients only",
        })
    }
}

/// Whose certificate a Secret holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Peer,
    Server,
    Client,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Peer, Self::Server, Self::Client];

    pub fn word(self) -> &'static str {
        match self {
            Self::Peer => "peer",
            Self::Server => "server",
            Self::Client => "client",
        }
    }

    /// The Secret's keys for the certificate, its key and the CA.
    pub fn keys(self) -> [String; 3] {
        let stem = if self == Self::Client {
            "etcd-client"
        } else {
            self.word()
        };
        [".crt", ".key", "-ca.crt"].map(|suffix| format!("{stem}{suffix}"))
    }

    pub fn generated_secret(self, cluster: &str) -> String {
        format!("{cluster}-{}-tls", self.word())
    }
}

impl Spec {
    pub fn size(&self) -> usize {
        self.size.try_into().unwrap_or_default()
    }

    pub fn encryption(&self) -> Encryption {
        let secrets = &self.tls.r#static.member;
        match (
            secrets.peer_secret.is_empty(),
            secrets.server_secret.is_empty(),
        ) {
            _ if self.tls.generated => Encryption::Generated,
            (false, false) => Encryption::Static,
            (false, true) => Encryption::StaticForPeers,
            (true, false) => Encryption::StaticForClients,
            (true, true) => Encryption::None,
        }
    }
}

impl PodPolicy {
    /// The original operator stored `{}` where none were given.
    pub fn has_resources(&self) -> bool {
        self.resources
            .as_object()
            .is_some_and(|given| !given.is_empty())
    }

    /// As in the forks that have it, `tmpfs` gives way to a claim.
    pub fn asks_for_no_claims(&self) -> bool {
        self.ephemeral
            .unwrap_or(self.tmpfs && self.persistent_volume_claim_spec.is_none())
    }
}

impl EtcdCluster {
    pub fn restores(&self) -> bool {
        self.spec.restore.is_some()
    }

    pub fn default_client_service(&self) -> String {
        format!("{}-client", self.name())
    }

    pub fn client_service(&self) -> String {
        let given = &self.spec.service.name;
        if given.is_empty() {
            self.default_client_service()
        } else {
            given.clone()
        }
    }

    pub fn labels(&self) -> BTreeMap<String, String> {
        [
            ("app".into(), "etcd".into()),
            ("etcd_cluster".into(), self.name().into()),
        ]
        .into()
    }

    /// Metadata for one of the cluster's objects.
    pub fn part(&self, name: &str, cx: &Context<Config>) -> ObjectMeta {
        ObjectMeta {
            labels: self.labels(),
            ..cx.owned_metadata(name)
        }
    }

    pub fn owns(&self, object: &ObjectMeta) -> bool {
        object
            .controller()
            .is_some_and(|owner| owner.uid == self.uid())
    }

    /// Unset if that side has no TLS.
    pub fn secret(&self, role: Role) -> Option<String> {
        let TlsPolicy {
            r#static: given,
            generated,
        } = &self.spec.tls;
        let name = match role {
            _ if *generated => return Some(role.generated_secret(self.name())),
            Role::Peer => &given.member.peer_secret,
            Role::Server => &given.member.server_secret,
            Role::Client => &given.operator_secret,
        };
        Some(name.clone()).filter(|name| !name.is_empty())
    }

    pub fn scheme(&self, role: Role) -> &'static str {
        if self.secret(role).is_some() {
            "https"
        } else {
            "http"
        }
    }

    /// A member's DNS name, without the cluster's domain.
    pub fn host(&self, member: &str) -> String {
        format!("{member}.{}.{}.svc", self.name(), self.namespace())
    }

    /// With a leading dot.
    pub fn domain(&self, config: &Config) -> String {
        let given = &self.spec.pod.cluster_domain;
        if given.is_empty() {
            format!(".{}", config.cluster_domain)
        } else {
            given.clone()
        }
    }

    pub fn peer_url(&self, member: &str) -> String {
        format!(
            "{}://{}{}:{PEER_PORT}",
            self.scheme(Role::Peer),
            self.host(member),
            self.spec.pod.cluster_domain
        )
    }

    pub fn client_url(&self, member: &str) -> String {
        format!(
            "{}://{}{}:{CLIENT_PORT}",
            self.scheme(Role::Server),
            self.host(member),
            self.spec.pod.cluster_domain
        )
    }
}
