//! The provider's own kinds, and what it reads of Cluster API's.

use oarlock_sdk::crd::{CustomResource, JsonSchema, schemars};
use oarlock_sdk::{Conditions, ObjectMeta, resource};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How one worker machine joins its cluster.
#[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
#[crd(
    group = "bootstrap.cluster.x-k8s.io",
    version = "v1alpha1",
    kind = "WorkerConfig"
)]
#[crd(namespaced, status = WorkerConfigStatus, category = "cluster-api")]
#[crd(label("cluster.x-k8s.io/v1beta2", "v1alpha1"))]
pub struct WorkerConfigSpec {
    /// The renderer Plugin that has the template.
    pub renderer: String,
    /// The template gets these as `variables`.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct WorkerConfigStatus {
    /// The Secret that holds the bootstrap data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub data_secret_name: Option<String>,
    /// What the Machine waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub initialization: Option<Initialization>,
    pub conditions: Conditions,
}

#[derive(Clone, Debug, PartialEq, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialization {
    pub data_secret_created: bool,
}

/// Cluster API makes a WorkerConfig from it for each machine of a MachineDeployment.
#[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
#[crd(
    group = "bootstrap.cluster.x-k8s.io",
    version = "v1alpha1",
    kind = "WorkerConfigTemplate"
)]
#[crd(namespaced, category = "cluster-api")]
#[crd(label("cluster.x-k8s.io/v1beta2", "v1alpha1"))]
pub struct WorkerConfigTemplateSpec {
    pub template: Template,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
pub struct Template {
    #[serde(default)]
    pub metadata: TemplateMetadata,
    pub spec: WorkerConfigSpec,
}

#[derive(Clone, Debug, Default, JsonSchema, Serialize, Deserialize)]
#[serde(default)]
pub struct TemplateMetadata {
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Machine {
    pub metadata: ObjectMeta,
    pub spec: MachineSpec,
    #[serde(default)]
    pub status: MachineStatus,
}
resource!(Machine, "cluster.x-k8s.io/v1beta2", "Machine", "machines");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineSpec {
    pub cluster_name: String,
    pub version: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineStatus {
    /// Set once its node has joined.
    pub node_ref: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
pub struct Cluster {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: ClusterSpec,
    #[serde(default)]
    pub status: ClusterStatus,
}
resource!(Cluster, "cluster.x-k8s.io/v1beta2", "Cluster", "clusters");

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterSpec {
    pub paused: bool,
    pub control_plane_endpoint: Endpoint,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClusterStatus {
    pub initialization: ClusterInitialization,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClusterInitialization {
    pub control_plane_initialized: bool,
}

impl Cluster {
    /// `HOST:PORT`, once a node could join there.
    pub fn endpoint(&self) -> Option<String> {
        let Endpoint { host, port } = &self.spec.control_plane_endpoint;
        let is_up = self.status.initialization.control_plane_initialized;
        if !is_up || host.is_empty() || *port == 0 {
            return None;
        }
        Some(if host.contains(':') {
            format!("[{host}]:{port}")
        } else {
            format!("{host}:{port}")
        })
    }
}
