//! An EtcdCluster's status: a report for people, and the controller's only memory.

use crate::progress::{Restoring, Upkeep};
use crate::record::{HighMarks, History};
use crate::state::Memory;
use crate::version;
use oarlock_sdk::Conditions;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeMap;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub observed_generation: i64,
    pub phase: String,
    pub reason: String,
    pub control_paused: bool,
    pub size: usize,
    pub service_name: String,
    pub client_port: u16,
    pub members: Members,
    pub current_version: String,
    pub target_version: String,
    pub conditions: Conditions,
    pub storage: String,
    pub seed: String,
    #[serde(rename = "clusterID")]
    pub cluster_id: String,
    pub member_details: BTreeMap<String, History>,
    /// For the scale subresource.
    pub selector: String,
    #[serde(flatten)]
    pub marks: HighMarks,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_pod_template: Option<String>,
    pub upkeep: Upkeep,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub restore: Option<Restoring>,
    /// What a running cluster keeps to while its spec is faulty.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_valid_spec: Option<Map<String, Value>>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Members {
    pub ready: Vec<String>,
    pub unready: Vec<String>,
}

impl Status {
    pub fn has_held_data(&self) -> bool {
        // The original operator recorded no ID, and left `Failed` on clusters that had run.
        !self.cluster_id.is_empty() || self.phase == "Running" || self.size > 0
    }

    /// An older CRD has the API server drop this field, and those after it.
    pub fn has_current_crd(&self) -> bool {
        !self.selector.is_empty()
    }

    /// What earlier reconciles have recorded.
    pub fn memory(&self) -> Memory {
        let present = |text: &String| {
            if text.is_empty() {
                None
            } else {
                Some(text.clone())
            }
        };
        Memory {
            seed: present(&self.seed),
            cluster_id: present(&self.cluster_id),
            has_held_data: self.has_held_data(),
            is_recorded: self.has_held_data(),
            members: self.member_details.clone(),
            current_version: version::parse(&self.current_version),
            had_claims: matches!(self.storage.as_str(), "Persistent" | "Mixed"),
            marks: self.marks.clone(),
            first_template: self.first_pod_template.clone(),
            upkeep: self.upkeep.clone(),
            restore: self.restore.clone(),
            has_current_crd: self.has_current_crd(),
        }
    }
}
