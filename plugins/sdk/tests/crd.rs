//! What the derive refuses. The end-to-end tests give what it accepts to a real API server.
#![cfg(all(feature = "crd", not(target_arch = "wasm32")))]

use oarlock_sdk::crd::{CustomResource, JsonSchema, schemars};
use oarlock_sdk::export::crds::crds;
use serde::{Deserialize, Serialize};

/// The error for a spec with one field of this type.
macro_rules! refusal {
    ($field:ty) => {{
        #[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
        #[crd(group = "a.test", version = "v1", kind = "Boat")]
        struct BoatSpec {
            load: $field,
        }
        Boat::crd().unwrap_err().to_string()
    }};
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
struct Tree {
    branches: Vec<Tree>,
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
enum Mixed {
    Nothing,
    Tons(u8),
}

#[derive(Clone, Debug, JsonSchema, Serialize, Deserialize)]
#[serde(tag = "type")]
enum Clashing {
    Fish { amount: bool },
    Coal { amount: Vec<u8> },
}

#[test]
fn what_cannot_be_structural_is_named_with_its_place_and_a_way_out() {
    for (error, place, said) in [
        (refusal!(Tree), ".branches[*]", "contains itself"),
        (refusal!(Vec<Mixed>), "[*]", "write those without data as"),
        (refusal!(Option<Clashing>), ".amount", "a field of its own"),
        (refusal!((u8, String)), "", "use a struct"),
        (refusal!(()), "", "holds no value"),
    ] {
        let start = format!("Boat: spec.load{place} has no structural schema");
        assert!(error.starts_with(&start) && error.contains(said), "{error}");
    }
}

macro_rules! version {
    ($module:ident, $($option:tt)*) => {
        mod $module {
            use super::*;

            #[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
            #[crd(group = "a.test", kind = "Boat", $($option)*)]
            pub struct BoatSpec {}
        }
    };
}
version!(first, version = "v1");
version!(unstored, version = "v2", storage = false);
version!(stored, version = "v2");
version!(namespaced, version = "v2", storage = false, namespaced);

#[test]
fn versions_must_agree_and_one_is_stored() {
    assert!(crds(&[first::Boat::crd, unstored::Boat::crd]).is_ok());
    let error = crds(&[first::Boat::crd, stored::Boat::crd]).unwrap_err();
    assert!(error.contains("`storage = false`"), "{error}");
    let error = crds(&[first::Boat::crd, namespaced::Boat::crd]).unwrap_err();
    assert!(error.contains("the same names, scope"), "{error}");
}
