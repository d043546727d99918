//! The Boat as it is stored, and as the controller sees it.

use oarlock_sdk::Conditions;
use oarlock_sdk::crd::{CustomResource, JsonSchema, schemars};
use serde::{Deserialize, Serialize};

/// A boat that wants a berth.
#[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
#[crd(group = "marina.example.com", version = "v2", kind = "Boat")]
#[crd(namespaced, status = BoatStatus)]
#[crd(printcolumn(name = "Berth", type = "string", json_path = ".status.berth"))]
pub struct BoatSpec {
    /// Its length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u16", range(min = 1), extend("default" = DINGHY))]
    pub metres: Option<u16>,
    /// Who sails it, the skipper first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crew: Vec<String>,
}

pub const DINGHY: u16 = 4;

#[derive(Clone, Debug, Default, JsonSchema, Serialize, Deserialize)]
#[serde(default)]
pub struct BoatStatus {
    /// Where it lies.
    pub berth: Option<String>,
    pub conditions: Conditions,
}

impl Boat {
    pub fn metres(&self) -> u16 {
        self.spec.metres.unwrap_or(DINGHY)
    }

    pub fn berth(&self) -> Option<&str> {
        self.status.as_ref()?.berth.as_deref()
    }
}
