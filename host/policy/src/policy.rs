//! A plugin's needs and grants together, as they apply to one invocation.

use crate::{Error, Rules, Subject};
use serde::Serialize;
use std::sync::Arc;

/// A host call must match both the plugin's needs and its grants.
#[derive(Clone)]
pub struct Policy {
    pub needs: Arc<Rules>,
    pub grants: Arc<Rules>,
    /// Unset for watches and `map`, where each placeholder stands for any text.
    pub subject: Option<Arc<Subject>>,
}

impl Policy {
    /// What the plugin may do while it reconciles any object, not just this one. What it may
    /// reveal in any cluster counts too.
    pub fn for_any_object(&self) -> Self {
        Self {
            needs: self.needs.revealing_anywhere(),
            grants: self.grants.revealing_anywhere(),
            subject: None,
        }
    }

    /// Whether a rule has a `{namespace}`, which a cluster-scoped primary cannot supply.
    pub fn uses_namespace_placeholder(&self) -> bool {
        self.needs.uses_namespace_placeholder() || self.grants.uses_namespace_placeholder()
    }

    /// The object being reconciled, if there is one.
    pub fn subject(&self) -> Option<&Subject> {
        self.subject.as_deref()
    }

    /// Whether the test holds for the needs and for the grants.
    pub fn both(&self, test: impl Fn(&Rules) -> bool) -> bool {
        test(&self.needs) && test(&self.grants)
    }

    /// Passes if `allows` holds for both sides. Otherwise `explain` says what was refused and gives
    /// a rule for it.
    pub fn require<R: Serialize>(
        &self,
        allows: impl Fn(&Rules) -> bool,
        explain: impl FnOnce() -> (String, &'static str, R),
    ) -> Result<(), Error> {
        let is_needed = allows(&self.needs);
        if is_needed && allows(&self.grants) {
            return Ok(());
        }
        let (what, mut interface, rule) = explain();
        if interface == "kube" && self.needs.elsewhere.is_some() {
            interface = "clusters[].kube";
        }
        let (side, remedy) = match is_needed {
            true => ("grants", format!("this rule in spec.grants.{interface}")),
            false => (
                "own needs",
                format!("a build with this {interface} rule in its needs (for Go, in its roles)"),
            ),
        };
        let rule = serde_json::to_string(&rule).unwrap_or_default();
        Err(Error::denied(format!(
            "the plugin's {side} do not allow {what}; {remedy} would: {rule}"
        )))
    }
}
