//! The names of revisions.

use super::messages::Spec;
use crate::controller::revision_name;
use oarlock_api::{Limits, Module, Pinned};
use oarlock_text::clip;
use serde_json::json;

/// The revision that a spec asks for, once its module is pinned. It has no version yet.
///
/// A revision keeps the name under which it became good, whatever made that name.
pub fn pin(spec: &Spec, module: &Module, last_good: Option<&Pinned>) -> Pinned {
    let mut pinned = Pinned {
        revision: String::new(),
        version: String::new(),
        module: module.clone(),
        config: spec.config.clone(),
        limits: Some(spec.limits),
    };
    let short_name = revision_name(pinned.digest(), &pinned.config);
    pinned.revision = match last_good {
        Some(good) if good.is_same_as(&pinned) => good.revision.clone(),
        Some(good) if good.revision == short_name => long_name(&short_name, spec.limits),
        _ => with_limits(short_name, spec.limits),
    };
    pinned
}

pub fn with_limits(short_name: String, limits: Limits) -> String {
    if limits == Limits::default() {
        short_name
    } else {
        long_name(&short_name, limits)
    }
}

fn long_name(short_name: &str, limits: Limits) -> String {
    let digest = oarlock_sandbox::digest(json!(limits).to_string().as_bytes());
    format!("{short_name}-{}", clip(&digest, 6))
}
