//! Which finalizers the rules allow, and which of those are known to be the plugin's own.

use oarlock_contract::grants::KubeRule;

/// In a rule's `finalizers`. It says what a plugin may change, and nothing about whose that is.
pub const ANY: &str = "*";

pub(crate) fn allows(rule: &KubeRule, finalizer: &str) -> bool {
    allows_any(rule) || names(rule, finalizer)
}

pub fn allows_any(rule: &KubeRule) -> bool {
    rule.finalizers.iter().any(|listed| listed == ANY)
}

/// Whether the rule spells it out.
pub fn names(rule: &KubeRule, finalizer: &str) -> bool {
    finalizer != ANY && rule.finalizers.iter().any(|listed| listed == finalizer)
}

pub(crate) fn names_some(rule: &KubeRule) -> bool {
    rule.finalizers.iter().any(|listed| listed != ANY)
}

/// A grant may narrow a need of any finalizer to some.
pub(crate) fn meets_need(grant: &KubeRule, needed: &str) -> bool {
    needed == ANY || allows(grant, needed)
}
