//! The parts of Kubernetes objects that this controller reads.

use oarlock_sdk::{Conditions, ObjectMeta, SignedDuration, Timestamp, resource};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::net::IpAddr;

pub const FINALIZER: &str = "etcdpod.k3k.io/finalizer";
pub const SERVER_LABEL: &str = "role=server";

#[derive(Deserialize)]
pub struct StatefulSet {
    pub metadata: ObjectMeta,
    spec: StatefulSetSpec,
}
resource!(StatefulSet, "apps/v1", "StatefulSet", "statefulsets");

#[derive(Deserialize)]
struct StatefulSetSpec {
    selector: LabelSelector,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LabelSelector {
    match_labels: BTreeMap<String, String>,
}

impl StatefulSet {
    /// Where [`Self::cluster_label`] is.
    pub const CLUSTER_LABEL: &str = "/spec/selector/matchLabels/cluster";

    pub fn cluster_label(&self) -> Option<&str> {
        self.spec
            .selector
            .match_labels
            .get("cluster")
            .map(String::as_str)
    }
}

#[derive(Deserialize)]
pub struct Pod {
    pub metadata: ObjectMeta,
    #[serde(default)]
    status: PodStatus,
}
resource!(Pod, "v1", "Pod", "pods");

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodStatus {
    conditions: Conditions,
    #[serde(rename = "podIP")]
    ip: String,
    #[serde(rename = "podIPs")]
    ips: Vec<PodIp>,
}

#[derive(Deserialize)]
struct PodIp {
    ip: String,
}

impl Pod {
    /// A pod that was orphaned still counts while it has the finalizer, or nothing would ever
    /// release it.
    pub fn belongs_to(&self, stateful_set: &str) -> bool {
        if let Some(owner) = self.metadata.controller() {
            return owner.is("apps", "StatefulSet") && owner.name == stateful_set;
        }
        let Some((prefix, _ordinal)) = self.metadata.name.rsplit_once('-') else {
            return false;
        };
        self.is_held() && prefix == stateful_set
    }

    /// Whether it has the finalizer.
    pub fn is_held(&self) -> bool {
        self.metadata.has_finalizer(FINALIZER)
    }

    /// Live and Ready.
    pub fn is_serving(&self) -> bool {
        !self.metadata.is_terminating() && self.status.conditions.is_true("Ready")
    }

    pub fn has_ip(&self, ip: IpAddr) -> bool {
        self.status
            .ips
            .iter()
            .map(|entry| &entry.ip)
            .chain([&self.status.ip])
            .any(|text| text.parse() == Ok(ip))
    }

    /// When its deletion was asked for. The timestamp itself is the end of the grace period, and
    /// moves with it.
    pub fn deleted_at(&self) -> Option<Timestamp> {
        let grace =
            SignedDuration::from_secs(self.metadata.deletion_grace_period_seconds.unwrap_or(0));
        self.metadata.deletion_timestamp?.checked_sub(grace).ok()
    }
}

#[derive(Deserialize)]
pub struct Service {
    metadata: ObjectMeta,
    spec: ServiceSpec,
}
resource!(Service, "v1", "Service", "services");

#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceSpec {
    ports: Vec<ServicePort>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ServicePort {
    name: Option<String>,
    pub port: u16,
    /// A number or a name.
    target_port: Option<serde_json::Value>,
}

impl Service {
    pub fn port(self, name: &str) -> Option<ServicePort> {
        self.spec
            .ports
            .into_iter()
            .find(|port| port.name.as_deref() == Some(name))
    }
}

impl ServicePort {
    /// The pods' port, unless it is given by name.
    pub fn target(&self) -> Option<u16> {
        match &self.target_port {
            None => Some(self.port),
            Some(target) => target.as_u64()?.try_into().ok(),
        }
    }
}
