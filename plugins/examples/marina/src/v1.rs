//! The Boat's first version, and how it converts.

use crate::{Config, v2};
use oarlock_sdk::crd::{CustomResource, JsonSchema, schemars};
use oarlock_sdk::{Result, ResultExt};
use serde::{Deserialize, Serialize};

/// Holds the crew but for the skipper, as JSON, since v1 has no field for them.
const HANDS: &str = "marina.example.com/hands";

/// A boat that wants a berth.
#[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
#[crd(group = "marina.example.com", version = "v1", kind = "Boat")]
#[crd(namespaced, status = v2::BoatStatus, storage = false)]
pub struct BoatSpec {
    /// In metres.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "u16", range(min = 1), extend("default" = v2::DINGHY))]
    pub length: Option<u16>,
    /// Who is in charge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipper: Option<String>,
}

pub fn up(mut boat: Boat, _: &Config) -> Result<v2::Boat> {
    let mut crew = Vec::from_iter(boat.spec.skipper);
    if let Some(hands) = boat.metadata.annotations.remove(HANDS) {
        let hands: Vec<String> = serde_json::from_str(&hands).context(HANDS)?;
        crew.extend(hands);
    }
    let metres = boat.spec.length;
    Ok(v2::Boat {
        metadata: boat.metadata,
        spec: v2::BoatSpec { metres, crew },
        status: boat.status,
    })
}

pub fn down(mut boat: v2::Boat, _: &Config) -> Result<Boat> {
    let annotations = &mut boat.metadata.annotations;
    match boat.spec.crew.as_slice() {
        [] | [_] => annotations.remove(HANDS),
        [_, hands @ ..] => annotations.insert(HANDS.into(), serde_json::to_string(hands)?),
    };
    let length = boat.spec.metres;
    let skipper = boat.spec.crew.into_iter().next();
    Ok(Boat {
        metadata: boat.metadata,
        spec: BoatSpec { length, skipper },
        status: boat.status,
    })
}
