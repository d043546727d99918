//! Write Kubernetes controllers that run as Oarlock plugins.
//!
//! A controller is two functions: `describe` says what to watch and what it needs, and `reconcile`
//! brings one object to its desired state. [`controller!`] exports them. Every invocation runs in a
//! fresh instance, so statics do not last. A [`Module`] holds several controllers, timers,
//! admission hooks and conversions.
//!
//! ```
//! use oarlock_sdk::prelude::*;
//! use oarlock_sdk::objects::{ConfigMap, Namespace};
//!
//! #[derive(serde::Deserialize)]
//! struct Config {}
//!
//! fn describe(_: &Config) -> Controller {
//!     Controller::of::<Namespace>().owns::<ConfigMap>()
//! }
//!
//! fn reconcile(namespace: Namespace, cx: &Context<Config>) -> Result<Action> {
//!     let greeting = ConfigMap {
//!         metadata: cx.owned_metadata("greeting"),
//!         ..Default::default()
//!     };
//!     cx.api::<ConfigMap>(namespace.name()).apply(&greeting)?;
//!     Ok(Action::await_change())
//! }
//!
//! oarlock_sdk::controller!(describe, reconcile);
//! # fn main() {}
//! ```
//!
//! Later versions add fields and variants. So end a struct with `..Default::default()`, a pattern
//! with `..`, and a `match` with `_`.
#![warn(missing_docs)]

mod action;
mod admission;
mod api;
mod condition;
mod context;
mod conversion;
#[cfg(feature = "crd")]
pub mod crd;
mod describe;
pub mod discovery;
mod edit;
mod error;
pub mod etcd;
#[doc(hidden)]
pub mod export;
mod filter;
mod finalizer;
mod host;
pub mod http;
mod json;
mod meta;
mod module;
pub mod objects;
pub mod pki;
pub mod remote;
pub mod render;
mod resource;
pub mod reviews;
mod rule;
pub mod secrets;
pub mod telemetry;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod time;
mod watch;

pub use action::Action;
pub use admission::{Admission, Hook, Verdict};
pub use api::{Api, Patch};
pub use condition::{Condition, ConditionStatus, Conditions};
pub use context::{Change, Context};
pub use describe::Controller;
pub use error::{Error, Result, ResultExt};
pub use filter::WatchEvent;
pub use finalizer::Finalizable;
pub use jiff::{SignedDuration, Timestamp};
pub use meta::{ObjectMeta, OwnerReference};
pub use module::{Module, Reconciler};
pub use oarlock_contract::grants::Verb;
pub use oarlock_contract::kube::{
    BoundObject, DeleteOptions, Propagation, Token, TokenRequest, group_of,
};
pub use oarlock_contract::reconcile::Key;
pub use oarlock_contract::webhook::{AdmissionOperation as Operation, User};
pub use oarlock_contract::{names, reason};
pub use resource::{Kind, ObjectId, Resource};
pub use rule::{Need, Rule};
pub use watch::Watch;

/// What nearly every controller uses.
pub mod prelude {
    pub use crate::secrets::{Handle, HandleExt};
    pub use crate::{
        Action, Api, Context, Controller, Error, Key, Kind, ObjectMeta, OwnerReference, Patch,
        Resource, Result, ResultExt, Rule, Verb, Watch,
    };
    pub use crate::{Admission, Hook, Module, Operation, Verdict, WatchEvent};
}
