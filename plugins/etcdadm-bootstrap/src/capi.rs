//! Cluster API's objects. These fields read the same in v1beta1 and v1beta2.

use crate::config::Config;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::group_of;
use oarlock_sdk::prelude::*;
use serde::Deserialize;

pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const SECRET_TYPE: &str = "cluster.x-k8s.io/secret";
const GROUP: &str = "cluster.x-k8s.io";
const PAUSED: &str = "cluster.x-k8s.io/paused";

pub fn is_annotated_paused(metadata: &ObjectMeta) -> bool {
    metadata.annotation(PAUSED).is_some()
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    api_version: String,
    pub metadata: ObjectMeta,
    #[serde(default)]
    spec: ClusterSpec,
    #[serde(default)]
    status: ClusterStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ClusterSpec {
    paused: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ClusterStatus {
    conditions: Vec<crate::status::Condition>,
}

impl Cluster {
    pub fn api(namespace: &str, cx: &Context<Config>) -> Api<Self> {
        cx.api_of(&cx.config().clusters(), Some(namespace))
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn is_paused(&self) -> bool {
        self.spec.paused
    }

    pub fn has_etcd(&self) -> bool {
        self.status.conditions.iter().any(|it| it.kind == "ManagedEtcdInitialized" && it.status == "True")
    }

    pub fn owner_reference(&self) -> OwnerReference {
        OwnerReference {
            api_version: self.api_version.clone(),
            kind: "Cluster".into(),
            name: self.name().into(),
            uid: self.metadata.uid.clone().unwrap_or_default(),
            ..OwnerReference::default()
        }
    }

    /// Metadata for an object that is part of this cluster.
    pub fn part(&self, name: &str, owner: OwnerReference) -> ObjectMeta {
        let labels = [(CLUSTER_LABEL.into(), self.name().into())].into();
        ObjectMeta { labels, owner_references: vec![owner], ..ObjectMeta::named(name) }
    }
}

#[derive(Debug, Deserialize)]
pub struct Machine {
    pub metadata: ObjectMeta,
    #[serde(default)]
    spec: MachineSpec,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct MachineSpec {
    bootstrap: Bootstrap,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bootstrap {
    config_ref: ConfigRef,
}

/// v1beta1 has `apiVersion`, and v1beta2 `apiGroup`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ConfigRef {
    api_version: String,
    api_group: Option<String>,
    kind: String,
    name: String,
}

impl Machine {
    pub fn api(namespace: &str, cx: &Context<Config>) -> Api<Self> {
        cx.api_of(&cx.config().machines(), Some(namespace))
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn cluster_name(&self) -> Option<&str> {
        self.metadata.label(CLUSTER_LABEL).filter(|name| !name.is_empty())
    }

    /// Its bootstrap config, if that is an EtcdadmConfig.
    pub fn config(&self) -> Option<Key> {
        let ConfigRef { api_version, api_group, kind, name } = &self.spec.bootstrap.config_ref;
        let group = api_group.as_deref().unwrap_or_else(|| group_of(api_version));
        let is_ours = kind == EtcdadmConfig::KIND && group == group_of(EtcdadmConfig::API_VERSION);
        is_ours.then(|| Key::new(self.metadata.namespace.as_deref(), name))
    }
}

/// A config's Machine and Cluster, if every link is there.
pub fn owners(config: &EtcdadmConfig, cx: &Context<Config>) -> Result<Option<(Machine, Cluster)>> {
    let Some(owner) = config.metadata.owner_references.iter().find(|owner| owner.is(GROUP, "Machine")) else {
        return Ok(None);
    };
    let Some(machine) = Machine::api(config.namespace(), cx).get(&owner.name).found()? else { return Ok(None) };
    let Some(name) = machine.cluster_name() else { return Ok(None) };
    Ok(Cluster::api(config.namespace(), cx).get(name).found()?.map(|cluster| (machine, cluster)))
}
