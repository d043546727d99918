//! Cluster API's objects. These fields read the same in v1beta1 and v1beta2.

use crate::cluster_status::ClusterStatus;
use crate::config::Config;
use crate::spec::EtcdadmConfig;
use oarlock_sdk::group_of;
use oarlock_sdk::prelude::*;
use serde::Deserialize;

pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";
pub const SECRET_TYPE: &str = "cluster.x-k8s.io/secret";
pub const GROUP: &str = "cluster.x-k8s.io";
const ETCD_LABEL: &str = "cluster.x-k8s.io/etcd-cluster";
/// etcdadm-controller sets it on a member that has passed a health check.
const ETCD_READY_LABEL: &str = "cluster.x-k8s.io/etcd-ready";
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
    pub status: ClusterStatus,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ClusterSpec {
    paused: bool,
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

    /// While a Cluster is moved or deleted, its objects come and go in any order, so their absence
    /// means nothing.
    pub fn is_active(&self) -> bool {
        !self.spec.paused && !self.metadata.is_terminating()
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
    pub fn part_metadata(&self, name: &str, owner: OwnerReference) -> ObjectMeta {
        let labels = [(CLUSTER_LABEL.into(), self.name().into())].into();
        ObjectMeta {
            labels,
            owner_references: vec![owner],
            ..ObjectMeta::named(name)
        }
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
    #[serde(rename = "providerID")]
    provider_id: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Bootstrap {
    config_ref: ConfigRef,
    data_secret_name: String,
}

/// v1beta1 has `apiVersion`, and v1beta2 `apiGroup`. Read in the other version with no conversion,
/// it has neither.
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
        self.metadata
            .label(CLUSTER_LABEL)
            .filter(|name| !name.is_empty())
    }

    pub fn is_for_etcd(&self) -> bool {
        self.config().is_some() || self.metadata.label(ETCD_LABEL).is_some()
    }

    /// Cluster API sets each of these only after the bootstrap data is ready.
    pub fn has_had_data(&self) -> bool {
        !self.spec.bootstrap.data_secret_name.is_empty()
            || !self.spec.provider_id.is_empty()
            || self.metadata.label(ETCD_READY_LABEL).is_some()
    }

    /// Its bootstrap config, if that is an EtcdadmConfig.
    pub fn config(&self) -> Option<Key> {
        let ConfigRef {
            api_version,
            api_group,
            kind,
            name,
        } = &self.spec.bootstrap.config_ref;
        let group = api_group
            .as_deref()
            .unwrap_or_else(|| group_of(api_version));
        let is_our_group = group.is_empty() || group == group_of(EtcdadmConfig::API_VERSION);
        let is_ours = kind == EtcdadmConfig::KIND && is_our_group;
        is_ours.then(|| Key::new(self.metadata.namespace.as_deref(), name))
    }
}

/// The name of the Machine that owns a config.
pub fn owning_machine(config: &EtcdadmConfig) -> Option<&str> {
    let owner = config
        .metadata
        .owner_references
        .iter()
        .find(|owner| owner.is(GROUP, "Machine"))?;
    Some(&owner.name)
}

/// A config's Machine and Cluster, if every link is there.
pub fn owners(config: &EtcdadmConfig, cx: &Context<Config>) -> Result<Option<(Machine, Cluster)>> {
    let Some(owner) = owning_machine(config) else {
        return Ok(None);
    };
    let Some(machine) = Machine::api(config.namespace(), cx).get(owner).found()? else {
        return Ok(None);
    };
    let Some(name) = machine.cluster_name() else {
        return Ok(None);
    };
    let Some(cluster) = Cluster::api(config.namespace(), cx).get(name).found()? else {
        return Ok(None);
    };
    Ok(Some((machine, cluster)))
}
