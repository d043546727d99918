//! CustomResourceDefinitions from types. It needs the feature `crd`.
//!
//! Derive [`CustomResource`](macro@CustomResource) on the struct of a kind's `spec`. That makes a
//! struct with the kind's name and the fields `metadata`, `spec` and, if it has one, `status`.
//! [`crds!`](crate::crds!) has the module carry the CRD.
//!
//! ```
//! use oarlock_sdk::Conditions;
//! use oarlock_sdk::crd::{CustomResource, JsonSchema, Validation, schemars};
//! use serde::{Deserialize, Serialize};
//!
//! /// A rowing boat.
//! #[derive(Clone, Debug, CustomResource, JsonSchema, Serialize, Deserialize)]
//! #[crd(group = "example.com", version = "v1", kind = "Boat", namespaced, status = BoatStatus)]
//! #[crd(printcolumn(name = "Oars", type = "integer", json_path = ".spec.oars"))]
//! struct BoatSpec {
//!     /// How many oars it has.
//!     #[schemars(range(max = 8))]
//!     #[schemars(transform = Validation::new("self % 2 == 0").message("oars come in pairs"))]
//!     oars: u8,
//! }
//!
//! #[derive(Clone, Debug, Default, JsonSchema, Serialize, Deserialize)]
//! #[serde(default)]
//! struct BoatStatus {
//!     conditions: Conditions,
//! }
//!
//! oarlock_sdk::crds!(Boat);
//!
//! # fn main() {
//! assert_eq!(Boat::crd().unwrap()["metadata"]["name"], "boats.example.com");
//! # }
//! ```
//!
//! | In `#[crd(...)]` | Gives |
//! |---|---|
//! | `group = "…"`, `version = "…"`, `kind = "…"` | The names. These three are required |
//! | `plural = "…"` | A plural that is not the regular one |
//! | `namespaced` | Objects in namespaces. Without it, the kind is cluster-scoped |
//! | `status = Type` | A status, with its subresource |
//! | `derive = Trait` | One more derive on the kind's struct, which has `Clone`, `Debug` and serde's |
//! | `shortname = "…"`, `category = "…"` | Other names for `kubectl get` |
//! | `printcolumn(name = "…", type = "…", json_path = "…")` | A column. It may also have `description`, `format` and `priority` |
//! | `selectable = ".spec.field"` | A field for field selectors |
//! | `scale(spec_replicas_path = "…", status_replicas_path = "…")` | The scale subresource. It may also have `label_selector_path` |
//! | `validation = …` | A rule on the whole object: a [`Validation`], or only its text |
//! | `label("…", "…")`, `annotation("…", "…")` | Metadata of the CRD |
//! | `storage = false`, `served = false`, `deprecated`, `deprecated = "…"` | For one of several versions |
//!
//! The schema follows serde's attributes and those of [`schemars`], and doc comments become
//! descriptions. What has no structural schema is an error of [`CustomResource::crd`], and so of
//! `oarlock build`.

mod alternatives;
pub(crate) mod definition;
mod schemas;
mod structural;
mod validation;

pub use oarlock_sdk_derive::CustomResource;
pub use schemars::{self, JsonSchema};
pub use validation::Validation;

use crate::{Resource, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A kind that has a CustomResourceDefinition.
pub trait CustomResource: Resource {
    /// The CustomResourceDefinition, with only this type's version.
    fn crd() -> Result<Value>;
}

/// A value such as a port, which is a number or a name.
#[derive(Clone, Debug, PartialEq, Eq, JsonSchema, Serialize, Deserialize)]
#[serde(untagged)]
pub enum IntOrString {
    /// Such as `8080`.
    Int(i64),
    /// Such as `http` or `25%`.
    String(String),
}
