//! A Plugin's status. Doc comments on its types become the CRD's descriptions.

use super::Module;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What runs, and why not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct PluginStatus {
    /// The generation of the spec that this status is about.
    pub observed_generation: i64,
    #[schemars(
        description = "`Ready` is true while the spec's revision runs, `Settled` once that is \
        past its probation, and `Serving` while any runs."
    )]
    pub conditions: Vec<Condition>,
    /// The revision that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub running: Option<Running>,
    /// The latest revision that passed its probation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_good: Option<Pinned>,
    /// The latest revision that failed its probation. It is not run again until it is retried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected: Option<Rejected>,
    /// How many objects failed their latest reconcile.
    pub failing_objects: usize,
    /// The latest few of those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failures: Vec<ObjectFailure>,
    #[schemars(
        description = "Up to five objects that are reconciled only twice a second, since the \
        plugin keeps writing or failing for them."
    )]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub throttled: Vec<Throttled>,
    /// The value of the annotation oarlock.dev/reconcile that was last acted on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_reconcile: Option<String>,
    /// The Lease, as NAMESPACE/NAME, of the installation that runs this Plugin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub holder: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    pub r#type: String,
    pub status: String,
    pub reason: String,
    pub message: String,
    pub observed_generation: i64,
    pub last_transition_time: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Running {
    /// The start of the module's digest and of the configuration's.
    pub revision: String,
    /// The version that the module names.
    pub version: String,
    /// Whether it may still be rolled back.
    pub on_probation: bool,
}

/// All that is needed to load a revision again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pinned {
    /// The start of the module's digest and of the configuration's.
    pub revision: String,
    /// The version that the module names.
    pub version: String,
    /// The module, by digest.
    pub module: Module,
    /// The configuration.
    #[serde(default)]
    pub config: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rejected {
    /// The start of the module's digest and of the configuration's.
    pub revision: String,
    /// The version that the module names.
    pub version: String,
    /// What it did.
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ObjectFailure {
    /// NAMESPACE/NAME.
    pub object: String,
    /// Why its reconcile failed.
    pub error: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Throttled {
    /// NAMESPACE/NAME.
    pub object: String,
}

impl PluginStatus {
    /// The transition time moves only when the condition's truth does.
    pub fn set_condition(&mut self, r#type: &str, is_true: bool, reason: &str, message: &str) {
        let status = if is_true { "True" } else { "False" };
        let mut condition = Condition {
            r#type: r#type.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            observed_generation: self.observed_generation,
            last_transition_time: format!("{:.0}", jiff::Timestamp::now()),
        };
        let Some(old) = self.conditions.iter_mut().find(|old| old.r#type == r#type) else {
            self.conditions.push(condition);
            return;
        };
        if old.status == status {
            condition.last_transition_time = old.last_transition_time.clone();
        }
        *old = condition;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_status_may_be_partial() {
        let status = PluginStatus::deserialize(json!({
            "holder": "system/oarlock",
            "lastGood": {"revision": "a", "version": "1", "module": {"file": "a.wasm"}},
            "rejected": {"revision": "b", "version": "2", "reason": "it trapped"},
        }))
        .unwrap();
        assert!(status.holder.is_some());
        assert!(status.last_good.is_some());
        assert!(status.rejected.is_some());
    }
}
