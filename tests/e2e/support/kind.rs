//! The kinds that several tests use.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
}

const ETCD: &str = "etcd.database.coreos.com/v1beta2";
pub const ETCD_BACKUPS: Kind = Kind::new(ETCD, "EtcdBackup", "etcdbackups");
pub const ETCD_RESTORES: Kind = Kind::new(ETCD, "EtcdRestore", "etcdrestores");
pub const BUDGETS: Kind = Kind::new("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub const CLAIMS: Kind = Kind::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
pub const CONFIG_MAPS: Kind = Kind::new("v1", "ConfigMap", "configmaps");
pub const CRDS: Kind = Kind::new(
    "apiextensions.k8s.io/v1",
    "CustomResourceDefinition",
    "customresourcedefinitions",
);
pub const DEPLOYMENTS: Kind = Kind::new("apps/v1", "Deployment", "deployments");
pub const EVENTS: Kind = Kind::new("events.k8s.io/v1", "Event", "events");
pub const LEASES: Kind = Kind::new("coordination.k8s.io/v1", "Lease", "leases");
pub const NAMESPACES: Kind = Kind::new("v1", "Namespace", "namespaces");
pub const PODS: Kind = Kind::new("v1", "Pod", "pods");
pub const REQUESTS: Kind = Kind::new(
    "certificates.k8s.io/v1",
    "CertificateSigningRequest",
    "certificatesigningrequests",
);
pub const SECRETS: Kind = Kind::new("v1", "Secret", "secrets");
pub const SERVICE_ACCOUNTS: Kind = Kind::new("v1", "ServiceAccount", "serviceaccounts");

impl Kind {
    pub const fn new(api_version: &'static str, name: &'static str, plural: &'static str) -> Self {
        Self {
            api_version,
            name,
            plural,
        }
    }

    pub fn group(self) -> &'static str {
        self.api_version
            .split_once('/')
            .map_or("", |(group, _)| group)
    }

    /// A CRD with this one version, whose objects may hold anything.
    pub fn crd(self, scope: &str) -> Value {
        let (group, version) = self.api_version.split_once('/').unwrap();
        let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        json!({
            "metadata": {"name": format!("{}.{group}", self.plural)},
            "spec": {
                "group": group,
                "names": {"kind": self.name, "plural": self.plural},
                "scope": scope,
                "versions": [{
                    "name": version,
                    "served": true,
                    "storage": true,
                    "schema": {"openAPIV3Schema": schema},
                }],
            },
        })
    }

    /// A rule for needs, grants or RBAC.
    pub fn rule(self, verbs: &[&str]) -> Value {
        json!({"apiGroups": [self.group()], "resources": [self.plural], "verbs": verbs})
    }
}
