//! Which kinds a plugin may learn of: those that its rules name, with any verb.

use crate::{Error, Policy, Rules};
use oarlock_contract::grants::{KubeRule, Verb};

impl Policy {
    /// With no plural: whether it may learn of any kind in the group.
    pub fn may_discover(&self, group: &str, plural: Option<&str>) -> bool {
        self.both(|rules| names_kind(rules, group, plural))
    }

    pub fn permit_discovery(&self, group: &str, plural: Option<&str>) -> Result<(), Error> {
        let explain = || {
            let plural = plural.unwrap_or("*");
            let rule = KubeRule {
                api_groups: vec![group.into()],
                resources: vec![plural.into()],
                verbs: vec![Verb::Discover],
                ..KubeRule::default()
            };
            (format!("discover on {plural} in {group:?}"), "kube", rule)
        };
        self.require(|rules| names_kind(rules, group, plural), explain)
    }
}

fn names_kind(rules: &Rules, group: &str, plural: Option<&str>) -> bool {
    rules
        .kube()
        .any(|(rule, _)| rule_names_kind(rule, group, plural))
}

pub(crate) fn rule_names_kind(rule: &KubeRule, group: &str, plural: Option<&str>) -> bool {
    let is_group = |named: &String| named == group || named == "*";
    let is_plural =
        |named: &String| plural.is_none() || named == "*" || named.split('/').next() == plural;
    rule.api_groups.iter().any(is_group) && rule.resources.iter().any(is_plural)
}
