//! The RBAC for a Plugin that has a service account, divided between that and the host.

use super::{Roles, derive, kinds, namespaces};
use crate::special;
use oarlock_contract::grants::{KubeRule, Verb};
use std::collections::BTreeSet;

/// The API server keeps the Events about cluster-scoped objects there, and the host a timer's.
pub(super) const HOME_OF_EVENTS: &str = "default";

#[derive(Debug, Default, PartialEq)]
pub struct DividedRoles {
    /// For every request of the plugin, and for the Events about its failures.
    pub account: Roles,
    /// For the watches, which plugins share.
    pub host: Roles,
}

/// Takes what [`derive()`] takes.
pub fn divide(
    rules: &[KubeRule],
    served: &[String],
    changes_owners: bool,
    is_namespaced: impl Fn(&str, &str) -> Option<bool>,
) -> DividedRoles {
    let mut account = derive(rules, served, changes_owners, &is_namespaced);
    let mut host = Roles::default();
    // None stands for all.
    let mut event_places = Some(BTreeSet::from([HOME_OF_EVENTS.to_owned()]));

    let is_watching = |rule: &&KubeRule| rule.verbs.contains(&Verb::Watch);
    for rule in rules.iter().filter(is_watching) {
        for (group, resource) in kinds(rule) {
            if resource.contains('/') || special::is_only_created(group, resource) {
                continue;
            }
            let scope = is_namespaced(group, resource);
            let places = namespaces(rule, served).filter(|_| scope == Some(true));
            for verb in ["list", "watch"] {
                host.allow(places.as_ref(), group, resource, verb);
            }
            if group.is_empty() && resource == "secrets" {
                let note = "secrets: the values, for the host too, since it watches them";
                host.excess.insert(note.into());
            }
            if scope != Some(false) {
                event_places = union(event_places, namespaces(rule, served));
            }
        }
    }
    for verb in ["create", "patch"] {
        account.allow(event_places.as_ref(), special::EVENTS, "events", verb);
    }
    DividedRoles { account, host }
}

fn union(
    some: Option<BTreeSet<String>>,
    others: Option<BTreeSet<String>>,
) -> Option<BTreeSet<String>> {
    Some(&some? | &others?)
}

#[cfg(test)]
mod tests {
    use super::super::{built_in_scope, rules};
    use super::*;
    use serde_json::{Value, json};

    fn divided(served: &[String]) -> DividedRoles {
        let grants = json!([
            {"apiGroups": [""], "resources": ["pods", "pods/status"], "verbs": ["watch", "patch"]},
            {"apiGroups": [""], "resources": ["nodes"], "verbs": ["watch"]},
            {"apiGroups": [""], "resources": ["secrets"], "verbs": ["list"], "namespaces": ["keys"]},
        ]);
        let grants: Vec<KubeRule> = serde_json::from_value(grants).unwrap();
        divide(&grants, served, false, built_in_scope)
    }

    fn watching(resource: &str) -> Value {
        json!({"apiGroups": [""], "resources": [resource], "verbs": ["list", "watch"]})
    }

    #[test]
    fn the_host_only_watches_and_the_account_records_events_where_its_objects_are() {
        let events = (special::EVENTS.to_owned(), "events".to_owned());
        let DividedRoles { account, host } = divided(&["team".into()]);
        assert_eq!(host.cluster_rules(), [watching("nodes")]);
        assert_eq!(Vec::from_iter(host.by_namespace.keys()), ["team"]);
        assert_eq!(rules(&host.by_namespace["team"]), [watching("pods")]);
        for (namespace, has_events) in [("default", true), ("keys", false), ("team", true)] {
            let permissions = &account.by_namespace[namespace];
            assert_eq!(permissions.contains_key(&events), has_events, "{namespace}");
        }
        assert!(!account.cluster.contains_key(&events));

        let DividedRoles { account, host } = divided(&[]);
        assert_eq!(host.cluster_rules(), [watching("nodes"), watching("pods")]);
        assert!(account.cluster.contains_key(&events));
    }
}
