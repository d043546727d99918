//! An EtcdadmConfig's status.

use serde::{Deserialize, Serialize};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub ready: bool,
    data_secret_name: String,
    initialization: Initialization,
    pub conditions: Vec<Condition>,
}

/// Where Cluster API's v1beta2 contract has `ready`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Initialization {
    data_secret_created: bool,
}

impl Status {
    /// Whether Cluster API may have been told of data, under either contract.
    pub fn has_data(&self) -> bool {
        self.ready || self.initialization.data_secret_created || !self.data_secret_name.is_empty()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}
