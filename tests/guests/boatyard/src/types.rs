//! Kinds with every shape and option that the derive knows.

use oarlock_sdk::crd::{CustomResource, IntOrString, JsonSchema, Validation, schemars};
use oarlock_sdk::{Conditions, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};

/// A rowing boat.
#[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
#[crd(group = "boatyard.test", version = "v1", kind = "Boat", namespaced)]
#[crd(status = BoatStatus, shortname = "bt", category = "vessels")]
#[crd(printcolumn(
    name = "Oars",
    type = "integer",
    json_path = ".spec.oars",
    priority = 0
))]
#[crd(scale(
    spec_replicas_path = ".spec.oars",
    status_replicas_path = ".status.oars"
))]
#[crd(selectable = ".spec.hull")]
#[crd(validation = Validation::new("self.metadata.name != 'titanic'").message("it is unlucky"))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BoatSpec {
    /// How many oars it has.
    #[serde(default = "two")]
    #[schemars(range(max = 8))]
    #[schemars(transform = Validation::new("self % 2 == 0").message("oars come in pairs"))]
    oars: u32,
    /// What it is made of.
    hull: Hull,
    /// What its deck is made of.
    deck: Option<Hull>,
    flag: Option<Flag>,
    #[schemars(transform = Validation::new("self == oldSelf").message("it is final"))]
    builder: Option<String>,
    launched: Option<Timestamp>,
    draught: Option<f64>,
    pier: Option<IntOrString>,
    #[serde(default)]
    crew: BTreeMap<String, Rower>,
    #[serde(default)]
    seats: BTreeMap<u8, String>,
    #[serde(default)]
    tags: BTreeSet<String>,
    position: Option<(i16, i16)>,
    #[serde(default)]
    cargo: Value,
    #[serde(default)]
    papers: Map<String, Value>,
    engine: Option<Engine>,
    mooring: Option<Mooring>,
    load: Option<Load>,
    owner: Option<Owner>,
    trip: Option<Trip>,
}

fn two() -> u32 {
    2
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
enum Hull {
    /// It needs varnish.
    Wood,
    Carbon,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
enum Flag {
    Red,
    Blue,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
struct Rower {
    weight: u16,
    #[serde(default)]
    steers: bool,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Engine {
    Petrol { litres: u8 },
    Electric(u16),
    Sail {},
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Mooring {
    Adrift,
    Buoy { number: u8 },
    Quay { number: u8, side: String },
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(tag = "kind", content = "of")]
enum Load {
    Fish { tons: u8 },
    People { count: u8 },
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(untagged)]
enum Owner {
    Person { name: String },
    Club { club: String },
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
struct Trip {
    days: u8,
    #[serde(flatten)]
    mooring: Mooring,
    #[serde(flatten)]
    engine: Option<Engine>,
}

#[derive(Clone, Debug, Default, JsonSchema, Serialize, Deserialize)]
#[serde(default)]
pub struct BoatStatus {
    pub conditions: Conditions,
    oars: u32,
    /// It stays unset, so a null is applied.
    last_flag: Option<Flag>,
}

#[derive(Clone, Debug, PartialEq, CustomResource, JsonSchema, Serialize, Deserialize)]
#[crd(group = "boatyard.test", version = "v1", kind = "Ferry", derive = PartialEq)]
#[crd(
    label("boatyard.test/fleet", "public"),
    annotation("boatyard.test/note", "on")
)]
pub struct FerrySpec {}

pub mod older {
    use super::*;

    #[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
    #[crd(
        group = "boatyard.test",
        version = "v1beta1",
        kind = "Boat",
        namespaced
    )]
    #[crd(shortname = "bt", category = "vessels")]
    #[crd(storage = false, served = false, deprecated = "use v1")]
    pub struct BoatSpec {
        hull: Hull,
    }
}
