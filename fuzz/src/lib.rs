//! What must hold of each parser, whatever it is given. One module per target.

/// The host's own files, at the paths by which they import each other.
#[path = "../../host/src/api"]
pub mod api {
    pub mod documents;
    mod module;
    mod plugin;
    mod units;
    mod yaml;

    pub use module::*;
    pub use plugin::*;
    pub use units::{ByteSize, Span};
}
#[path = "../../host/src/policy/mod.rs"]
pub mod policy;
#[path = "../../host/src/capability/net/resolve.rs"]
mod redirect;

pub mod body;
pub mod document;
pub mod pattern;
pub mod resolve;
pub mod selector;
pub mod units;
pub mod url;

use policy::{Policy, Rules, Subject};
use std::sync::Arc;

/// A policy that needs and grants these rules, while it reconciles `team/NAME`. `None` if the rules are refused.
fn allowing(rules: serde_json::Value, name: &str) -> Option<Policy> {
    let rules = Arc::new(Rules::new(serde_json::from_value(rules).unwrap(), vec![]).ok()?);
    let subject = Subject { namespace: Some("team".into()), name: name.into(), uid: None };
    Some(Policy { needs: rules.clone(), grants: rules, subject: Some(Arc::new(subject)) })
}
