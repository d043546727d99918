//! An EtcdCluster's `spec`.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use std::fmt;
use std::mem::swap;

/// The fields from which members and Services are made.
const SHAPE: [&str; 6] = ["size", "repository", "version", "pod", "TLS", "service"];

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
    /// An EtcdBackup's spec, which the API server judges as such.
    pub backup: Option<Map<String, Value>>,
    pub deletion_policy: DeletionPolicy,
    pub service: ServicePolicy,
    pub pod_disruption_budget: Option<bool>,
    /// The paths of the fields that none of these types has.
    #[serde(skip)]
    pub unknown_fields: Vec<String>,
    /// Those of [`SHAPE`], as they are written.
    #[serde(skip)]
    pub shape: Map<String, Value>,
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
#[serde(default, rename_all = "camelCase")]
pub struct TlsPolicy {
    pub r#static: StaticTls,
    pub generated: bool,
    /// Raising it rotates the generated CA.
    pub ca_generation: i64,
    pub ca_overlap_seconds: Option<i64>,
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

    /// As in the names of Secrets, volumes and certificates.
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

    /// Exchanges the fields of [`SHAPE`].
    pub fn swap_shape(&mut self, other: &mut Self) {
        swap(&mut self.size, &mut other.size);
        swap(&mut self.repository, &mut other.repository);
        swap(&mut self.version, &mut other.version);
        swap(&mut self.pod, &mut other.pod);
        swap(&mut self.tls, &mut other.tls);
        swap(&mut self.service, &mut other.service);
        swap(&mut self.shape, &mut other.shape);
    }

    pub fn encryption(&self) -> Encryption {
        if self.tls.generated {
            return Encryption::Generated;
        }
        let secrets = &self.tls.r#static.member;
        let for_peers = !secrets.peer_secret.is_empty();
        let for_clients = !secrets.server_secret.is_empty();
        match (for_peers, for_clients) {
            (true, true) => Encryption::Static,
            (true, false) => Encryption::StaticForPeers,
            (false, true) => Encryption::StaticForClients,
            (false, false) => Encryption::None,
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

    /// The entry of `etcdEnv` that counts.
    pub fn env(&self, name: &str) -> Option<&Value> {
        self.etcd_env.iter().rfind(|entry| entry["name"] == name)
    }

    /// What `persistentVolumeClaimSpec` asks for, as it is written.
    pub fn claim_size(&self) -> Option<&Value> {
        let spec = self.persistent_volume_claim_spec.as_ref()?;
        spec.pointer("/resources/requests/storage")
    }

    /// As in the forks that have it, `tmpfs` gives way to a claim.
    pub fn asks_for_no_claims(&self) -> bool {
        self.ephemeral
            .unwrap_or(self.tmpfs && self.persistent_volume_claim_spec.is_none())
    }
}

/// Reads a spec, and notes the path of each field that [`Spec`] lacks.
pub fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Spec, D::Error> {
    let mut given = Map::deserialize(deserializer)?;
    let mut unknown_fields = Vec::new();
    let spec = serde_ignored::deserialize(&given, |path| {
        // `?` stands for the inside of an `Option`.
        unknown_fields.push(format!("spec.{path}").replace(".?", ""));
    });
    let spec: Spec = spec.map_err(D::Error::custom)?;
    given.retain(|name, _| SHAPE.contains(&name.as_str()));
    Ok(Spec {
        unknown_fields,
        shape: given,
        ..spec
    })
}
