//! An EtcdadmConfig's status.

use oarlock_sdk::Conditions;
use serde::Deserialize;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub ready: bool,
    data_secret_name: String,
    initialization: Initialization,
    pub conditions: Conditions,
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
