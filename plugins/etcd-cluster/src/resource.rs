//! The EtcdCluster resource, and the names that follow from it.

use crate::config::Config;
use crate::spec::{self, Role, Spec};
use crate::status::Status;
use oarlock_sdk::prelude::*;
use serde::Deserialize;
use std::collections::BTreeMap;

/// The annotation with a digest of what was applied to an object.
pub const APPLIED: &str = "etcd.database.coreos.com/applied";
pub const CLIENT_PORT: u16 = 2379;
pub const PEER_PORT: u16 = 2380;
/// Selects what belongs to any cluster.
pub const SELECTOR: &str = "app=etcd,etcd_cluster";
/// Selects the pods that take and restore snapshots, which no Service of a cluster selects.
pub const AGENT_SELECTOR: &str = "app=etcd-agent";
const SCOPE: &str = "etcd.database.coreos.com/scope";
/// A member's name is its cluster's, a `-`, and this many random characters.
pub const SUFFIX_LENGTH: usize = 10;

#[derive(Debug, Deserialize)]
pub struct EtcdCluster {
    pub metadata: ObjectMeta,
    #[serde(default, deserialize_with = "spec::read")]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
    /// Set if `spec` is the last valid one, in the place of one with this fault.
    #[serde(skip)]
    pub bypassed_fault: Option<String>,
}
oarlock_sdk::resource!(
    EtcdCluster,
    "etcd.database.coreos.com/v1beta2",
    "EtcdCluster",
    "etcdclusters"
);

/// How an EtcdBackup or an EtcdRestore refers to something of its namespace.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Named {
    pub name: String,
}

/// The Secret that holds a cluster's generated CA.
pub fn ca_secret(cluster: &str) -> String {
    format!("{cluster}-etcd-ca")
}

impl EtcdCluster {
    /// Whether a controller with this configuration runs the cluster.
    pub fn is_in_scope(&self, config: &Config) -> bool {
        match self.metadata.annotation(SCOPE) {
            None => !config.cluster_wide,
            Some(scope) => config.cluster_wide && scope == "clusterwide",
        }
    }

    /// Of a generated certificate.
    pub fn common_name(&self, role: Role) -> String {
        format!("{}-{}", self.name(), role.word())
    }

    pub fn restores(&self) -> bool {
        self.spec.restore.is_some()
    }

    pub fn default_client_service(&self) -> String {
        format!("{}-client", self.name())
    }

    /// The name of the Service for clients.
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
    pub fn child_metadata(&self, name: &str, cx: &Context<Config>) -> ObjectMeta {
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

    /// The Secret with a role's certificate. Unset if that side has no TLS.
    pub fn secret(&self, role: Role) -> Option<String> {
        if self.spec.tls.generated {
            return Some(role.generated_secret(self.name()));
        }
        let given = &self.spec.tls.r#static;
        let name = match role {
            Role::Peer => &given.member.peer_secret,
            Role::Server => &given.member.server_secret,
            Role::Client => &given.operator_secret,
        };
        if name.is_empty() {
            None
        } else {
            Some(name.clone())
        }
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

    /// The Kubernetes cluster's DNS domain, with a leading dot.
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
