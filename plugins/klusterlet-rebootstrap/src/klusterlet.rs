//! The Klusterlet: where its agent runs, and the condition that marks a re-bootstrap.

use crate::agent::Deployments;
use crate::config::Scaling;
use oarlock_sdk::prelude::*;
use oarlock_sdk::{Condition, Conditions, Timestamp, resource};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const CONDITION: &str = "RebootstrapProgressing";
/// How the condition's message begins when this controller sets it.
pub const STARTED: &str = "Re-bootstrap started";
const DEFAULT_NAMESPACE: &str = "open-cluster-management-agent";

#[derive(Debug, Deserialize)]
pub struct Klusterlet {
    pub metadata: ObjectMeta,
    /// Untyped, so that a field that this controller does not know is noticed.
    #[serde(default)]
    pub spec: Map<String, Value>,
    #[serde(default)]
    pub status: Status,
}
resource!(
    Klusterlet,
    "operator.open-cluster-management.io/v1",
    "Klusterlet",
    "klusterlets"
);

/// A re-bootstrap in progress.
#[derive(Clone, Copy)]
pub struct Progress {
    pub since: Timestamp,
    /// Whether this controller began it, and so knows its cause.
    pub is_ours: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub conditions: Conditions,
}

impl Klusterlet {
    /// `spec.deployOption.mode`, or empty.
    pub fn mode(&self) -> &str {
        self.spec
            .get("deployOption")
            .and_then(|option| option["mode"].as_str())
            .unwrap_or_default()
    }

    pub fn agent_namespace(&self) -> &str {
        let chosen = self
            .spec
            .get("namespace")
            .and_then(Value::as_str)
            .unwrap_or_default();
        match self.mode() {
            "Hosted" | "SingletonHosted" => self.name(),
            _ if chosen.is_empty() => DEFAULT_NAMESPACE,
            _ => chosen,
        }
    }

    /// The Deployments that must stop. `None` if the mode is unknown.
    pub fn deployments(&self, scaling: Scaling) -> Option<Deployments> {
        let name = self.name();
        let single = vec![format!("{name}-agent")];
        let mut split = vec![format!("{name}-registration-agent")];
        if scaling == Scaling::Plugin {
            split.push(format!("{name}-work-agent"));
        }
        match self.mode() {
            "Singleton" | "SingletonHosted" => Some(Deployments {
                of_this_mode: single,
                of_other_modes: split,
            }),
            "" | "Default" | "Hosted" => Some(Deployments {
                of_this_mode: split,
                of_other_modes: single,
            }),
            _ => None,
        }
    }

    /// Set while the condition is true.
    pub fn progress(&self) -> Option<Progress> {
        let condition = self.status.conditions.get(CONDITION)?;
        condition.is_true().then(|| Progress {
            since: condition.last_transition_time().unwrap_or_default(),
            is_ours: condition.message().starts_with(STARTED),
        })
    }

    /// A status patch that flips the condition. It conflicts if the Klusterlet has changed since it
    /// was read.
    pub fn transition(&self, status: bool, reason: &str, message: &str, now: Timestamp) -> Patch {
        let mut conditions = self.status.conditions.clone();
        conditions.set(Condition::new(CONDITION, status, reason, message), now);
        Patch::Merge(json!({
            "metadata": {
                "uid": self.metadata.uid,
                "resourceVersion": self.metadata.resource_version,
            },
            "status": {"conditions": conditions},
        }))
    }
}
