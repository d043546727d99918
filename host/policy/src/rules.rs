//! Needs or grants, checked and parsed.

use crate::{pattern, remote, special, webhook};
use oarlock_contract::grants::{Grants, KubeRule, Verb};
use oarlock_contract::selector::Selector;
use std::collections::BTreeSet;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{interface}[{index}]: {problem}")]
pub struct InvalidRule {
    interface: &'static str,
    index: usize,
    problem: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rules {
    pub spec: Grants,
    /// The selector of each `kube` rule.
    pub(crate) selectors: Vec<Selector>,
    /// Those of each entry of `clusters`.
    pub(crate) remote_selectors: Vec<Vec<Selector>>,
    /// Set if the `kube` rules are those of another cluster.
    pub(crate) elsewhere: Option<remote::Elsewhere>,
    /// The namespaces that the Plugin is confined to. Unset for all, and for needs.
    pub(crate) served: Option<BTreeSet<String>>,
}

impl Rules {
    /// Checks the rules for objects and webhooks. Each other capability checks its own.
    /// With no namespace in `served`, all are.
    pub fn new(spec: Grants, served: Vec<String>) -> Result<Self, InvalidRule> {
        let selectors = check_each("kube", &spec.kube, check_kube)?;
        let remote_selectors = check_each("clusters", &spec.clusters, remote::check)?;
        webhook::check_rules(&spec)?;
        Ok(Self {
            spec,
            selectors,
            remote_selectors,
            elsewhere: None,
            served: (!served.is_empty()).then(|| served.into_iter().collect()),
        })
    }

    /// The same rules for other namespaces: for all, or for a set that may be empty.
    pub fn serving(&self, served: Option<BTreeSet<String>>) -> Self {
        Self {
            served,
            ..self.clone()
        }
    }

    pub(crate) fn kube(&self) -> impl Iterator<Item = (&KubeRule, &Selector)> {
        self.spec.kube.iter().zip(&self.selectors)
    }

    pub fn serves(&self, namespace: &str) -> bool {
        self.served
            .as_ref()
            .is_none_or(|served| served.contains(namespace))
    }

    pub(crate) fn uses_namespace_placeholder(&self) -> bool {
        serde_json::to_string(&self.spec).is_ok_and(|json| json.contains(pattern::NAMESPACE))
    }
}

/// Checks each rule of one interface, and names the first that is faulty.
pub fn check_each<R, T>(
    interface: &'static str,
    rules: &[R],
    check: impl Fn(&R) -> Result<T, String>,
) -> Result<Vec<T>, InvalidRule> {
    let checked = |(index, rule)| {
        check(rule).map_err(|problem| InvalidRule {
            interface,
            index,
            problem,
        })
    };
    rules.iter().enumerate().map(checked).collect()
}

pub(crate) fn check_kube(rule: &KubeRule) -> Result<Selector, String> {
    if rule.api_groups.is_empty() || rule.resources.is_empty() || rule.verbs.is_empty() {
        return Err(
            r#"apiGroups, resources and verbs must not be empty; the core group is """#.into(),
        );
    }
    check_groups(&rule.api_groups)?;
    if let Some(resource) = rule
        .resources
        .iter()
        .find(|resource| !special::is_resource(resource))
    {
        return Err(format!(
            "resources: {resource:?} must be `*` or a lower-case plural, alone or with /status, \
             /scale or /finalizers, or one of pods/eviction, pods/resize, serviceaccounts/token \
             and certificatesigningrequests/approval"
        ));
    }
    special::check(rule)?;
    if rule.verbs.contains(&Verb::Finalize) == rule.finalizers.is_empty() {
        return Err("the verb `finalize` and a list of `finalizers` go together".into());
    }
    rule.namespaces
        .iter()
        .chain(&rule.names)
        .try_for_each(|text| pattern::validate(text))?;
    rule.selector
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(|error| format!("selector: {error}"))
}

pub(crate) fn check_groups(groups: &[String]) -> Result<(), String> {
    let has_version = |group: &&String| group.contains('/') || *group == "v1";
    match groups.iter().find(has_version) {
        Some(group) => Err(format!(
            r#"apiGroups: {group:?} has a version: leave it out; the core group is """#
        )),
        None => Ok(()),
    }
}

/// Refuses a list that a rule must not leave empty.
pub fn non_empty<'a, T>(field: &str, items: &'a [T]) -> Result<&'a [T], String> {
    if items.is_empty() {
        Err(format!("{field} must not be empty"))
    } else {
        Ok(items)
    }
}
