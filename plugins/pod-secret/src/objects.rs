//! The fields of each kind that this controller uses.

use crate::config::Config;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{reason, resource};
use serde::{Deserialize, Serialize};

/// Where a Pod names its Node.
pub const NODE_NAME: &str = "/spec/nodeName";
/// Where a CouchDBUser names its Secret.
pub const USER_SECRET: &str = "/spec/user/secret/name";

/// The JSON pointer to a label's value.
pub fn label_path(key: &str) -> String {
    format!("/metadata/labels/{}", key.replace('/', "~1"))
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: ObjectMeta,
    pub spec: PodSpec,
    pub status: PodStatus,
}
resource!(Pod, "v1", "Pod", "pods");

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct PodStatus {
    pub phase: String,
}

impl Pod {
    /// The Secret that the pod asks for with this label. Only a live pod asks: scheduled,
    /// unfinished, not terminating.
    pub fn requested_secret(&self, label: &str) -> Option<&str> {
        let finished = matches!(self.status.phase.as_str(), "Succeeded" | "Failed");
        let live = !self.spec.node_name.is_empty() && !finished && !self.metadata.is_terminating();
        if !live {
            return None;
        }
        self.metadata.label(label).filter(|name| !name.is_empty())
    }

    pub fn node(&self, cx: &Context<Config>) -> Result<Node> {
        let name = &self.spec.node_name;
        let nodes = cx.cluster_api::<Node>().metadata_only();
        let node = match nodes.get(name) {
            // The cache may hear of a new Node after it has heard of that Node's pods.
            Err(error) if error.is(reason::NOT_FOUND) => nodes.live().get(name),
            cached => cached,
        };
        node.context(format_args!("cannot read Node {name}"))
    }
}

#[derive(Debug, Deserialize)]
pub struct Node {
    pub metadata: ObjectMeta,
}
resource!(Node, "v1", "Node", "nodes");

impl Node {
    /// Every other node is a touchpoint.
    pub fn is_control_plane(&self, config: &Config) -> bool {
        self.metadata.label(&config.control_plane_label).is_some()
    }
}

#[derive(Debug, Deserialize)]
pub struct ReplicaSet {
    pub metadata: ObjectMeta,
}
resource!(ReplicaSet, "apps/v1", "ReplicaSet", "replicasets");

/// Its group and version come from the configuration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CouchDbUser {
    pub metadata: ObjectMeta,
    pub spec: UserSpec,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct UserSpec {
    #[serde(rename = "type")]
    pub user_type: String,
    pub server_ref: ServerRef,
    pub user: Account,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ServerRef {
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    pub name: String,
    pub roles: Vec<String>,
    pub secret: SecretRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SecretRef {
    pub name: String,
    pub namespace: String,
}
