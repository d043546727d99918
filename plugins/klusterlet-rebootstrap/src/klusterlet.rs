//! The Klusterlet: where its agent runs, and the condition that marks a re-bootstrap.

use crate::config::Scaling;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Timestamp, resource};
use serde::Deserialize;
use serde_json::{Value, json};

const CONDITION: &str = "RebootstrapProgressing";
const DEFAULT_NAMESPACE: &str = "open-cluster-management-agent";

#[derive(Debug, Deserialize)]
pub struct Klusterlet {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}
resource!(Klusterlet, "operator.open-cluster-management.io/v1", "Klusterlet", "klusterlets");

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    namespace: String,
    deploy_option: DeployOption,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct DeployOption {
    mode: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    /// Untyped, so that those of other controllers are written back whole.
    pub conditions: Vec<Value>,
}

impl Klusterlet {
    pub fn mode(&self) -> &str {
        &self.spec.deploy_option.mode
    }

    pub fn agent_namespace(&self) -> &str {
        match self.mode() {
            "Hosted" | "SingletonHosted" => self.name(),
            _ if self.spec.namespace.is_empty() => DEFAULT_NAMESPACE,
            _ => &self.spec.namespace,
        }
    }

    /// The Deployments that must stop. `None` if the mode is unknown.
    pub fn deployments(&self, scaling: Scaling) -> Option<Vec<String>> {
        let roles: &[&str] = match (self.mode(), scaling) {
            ("Singleton" | "SingletonHosted", _) => &["agent"],
            ("" | "Default" | "Hosted", Scaling::Plugin) => &["registration-agent", "work-agent"],
            ("" | "Default" | "Hosted", Scaling::Operator) => &["registration-agent"],
            _ => return None,
        };
        Some(roles.iter().map(|role| format!("{}-{role}", self.name())).collect())
    }

    /// When the re-bootstrap began, if one is in progress.
    pub fn rebootstrap_start(&self) -> Option<Timestamp> {
        let mut conditions = self.status.conditions.iter();
        let condition = conditions.find(|condition| condition["type"] == CONDITION && condition["status"] == "True")?;
        Some(Timestamp::deserialize(&condition["lastTransitionTime"]).unwrap_or_default())
    }

    /// A status patch that flips the condition. It conflicts if the Klusterlet has changed since it was read.
    pub fn transition(&self, status: &str, reason: &str, message: &str, now: Timestamp) -> Patch {
        let ours = json!({
            "type": CONDITION,
            "status": status,
            "reason": reason,
            "message": message,
            "lastTransitionTime": format!("{now:.0}"),
        });
        let mut conditions = self.status.conditions.clone();
        match conditions.iter_mut().find(|condition| condition["type"] == CONDITION) {
            Some(condition) => *condition = ours,
            None => conditions.push(ours),
        }
        Patch::Merge(json!({
            "metadata": {"uid": self.metadata.uid, "resourceVersion": self.metadata.resource_version},
            "status": {"conditions": conditions},
        }))
    }
}
