//! May this call happen? Pure functions, with no I/O.

pub mod body;
mod custody;
mod fit;
pub mod json;
mod kube;
mod meta;
#[cfg(test)]
mod model;
mod outbound;
mod pattern;
pub mod rbac;
mod rules;
pub mod secret;
#[cfg(test)]
mod tests;
pub mod url;
pub mod warnings;

pub use custody::Origin;
pub use kube::{Access, Scope};
pub use meta::Meta;
pub use outbound::HttpAccess;
pub use rules::{InvalidRule, Rules};

use oarlock_contract::Failure;
use oarlock_contract::grants::KubeRule;
use serde::Serialize;
use std::sync::Arc;

/// The object being reconciled: the source of `{name}` and `{namespace}`, and the owner in `owned`.
#[derive(Clone, Debug)]
pub struct Subject {
    pub namespace: Option<String>,
    pub name: String,
    pub uid: Option<String>,
}

/// A call must match both the plugin's needs and its grants.
#[derive(Clone)]
pub struct Policy {
    pub needs: Arc<Rules>,
    pub grants: Arc<Rules>,
    /// Unset for watches and `map`, where each placeholder stands for any text.
    pub subject: Option<Arc<Subject>>,
}

impl Policy {
    /// What the plugin may do while it reconciles any object, not just this one.
    pub fn for_any_object(&self) -> Self {
        Self { subject: None, ..self.clone() }
    }

    /// Whether any Secret's value or any response's body could reach the plugin.
    pub fn may_reveal(&self) -> bool {
        self.both(|rules| rules.spec.kube.iter().any(KubeRule::reveals_anything))
            || self.both(|rules| rules.spec.http.iter().any(|rule| rule.reveal))
    }

    fn subject(&self) -> Option<&Subject> {
        self.subject.as_deref()
    }

    fn both(&self, test: impl Fn(&Rules) -> bool) -> bool {
        test(&self.needs) && test(&self.grants)
    }

    /// Passes if `allows` holds for both sides. Otherwise `explain` says what was refused and gives a rule for it.
    fn require<R: Serialize>(
        &self,
        allows: impl Fn(&Rules) -> bool,
        explain: impl FnOnce() -> (String, &'static str, R),
    ) -> Result<(), Failure> {
        let is_needed = allows(&self.needs);
        if is_needed && allows(&self.grants) {
            return Ok(());
        }
        let (what, interface, rule) = explain();
        let (side, remedy) = match is_needed {
            true => ("grants", format!("this rule in spec.grants.{interface}")),
            false => ("own needs", format!("a build whose `describe` asks for this {interface} rule")),
        };
        let rule = serde_json::to_string(&rule).unwrap_or_default();
        Err(Failure::denied(format!("the plugin's {side} do not allow {what}; {remedy} would: {rule}")))
    }
}
