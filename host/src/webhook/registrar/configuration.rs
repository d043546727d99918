//! A Plugin's webhook configurations, as they should be.

use crate::cluster::Resource;
use crate::webhook::address::{Action, Address, Route};
use crate::webhook::lineup::Terms;
use crate::webhook::password::Password;
use oarlock_api::{self as api, PluginId};
use oarlock_contract::grants::Grants;
use oarlock_contract::kube::group_of;
use oarlock_contract::selector::Selector;
use oarlock_contract::webhook::{AdmissionHook, FailurePolicy};
use oarlock_policy::webhook::{DEFAULT_TIMEOUT_SECONDS, Interception};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};

pub const PLUGIN_LABEL: &str = "oarlock.dev/plugin";
const NAME_LABEL: &str = "kubernetes.io/metadata.name";

pub fn resource(mutating: bool) -> Resource {
    let (plural, kind) = match mutating {
        true => (
            "mutatingwebhookconfigurations",
            "MutatingWebhookConfiguration",
        ),
        false => (
            "validatingwebhookconfigurations",
            "ValidatingWebhookConfiguration",
        ),
    };
    Resource::cluster_scoped("admissionregistration.k8s.io/v1", plural, kind)
}

/// All that goes into them, apart from the hooks.
pub struct Blueprint<'a> {
    pub plugin: &'a str,
    /// Unset for a Plugin from a file.
    pub uid: Option<&'a str>,
    pub grants: &'a Grants,
    pub terms: &'a Terms,
    pub own_namespace: Option<&'a str>,
    pub address: &'a Address,
    pub password: &'a Password,
    pub bundle: &'a str,
    /// CEL that holds for as long as the host is installed.
    pub while_installed: Option<&'a str>,
}

/// What an entry can have only one of. Two versions of a kind are apart, so that during a trial
/// each revision is sent the one that it knows.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Manner<'a> {
    version: &'a str,
    failure_policy: FailurePolicy,
    timeout_seconds: u32,
}

/// Operations, by group and resource.
type Rules<'a> = BTreeMap<(&'a str, &'a str), BTreeSet<String>>;

/// One `namespaceSelector`.
struct Reach {
    expressions: Vec<Value>,
    /// Cluster-scoped objects match every selector, and must come only once.
    has_cluster_scope: bool,
    /// A Namespace's labels decide its policy, so its tenant has no say in them.
    has_namespaces: bool,
}

impl Blueprint<'_> {
    /// One of the two, with the names of the hooks in it. Gives none if it would be empty. The same
    /// name may come twice, from two revisions.
    pub fn configuration(
        &self,
        mutating: bool,
        hooks: &[(&AdmissionHook, &Selector)],
    ) -> Option<(Value, Vec<String>)> {
        let mut names = Vec::new();
        let mut entries = Vec::new();
        let own = || hooks.iter().filter(|(hook, _)| hook.mutating == mutating);
        // The API server calls mutating hooks in this order.
        for (first, _) in own() {
            if !names.contains(&first.name) {
                let namesakes = Vec::from_iter(own().filter(|(hook, _)| hook.name == first.name));
                let of_hook = self.entries(first, &namesakes);
                names.extend((!of_hook.is_empty()).then(|| first.name.clone()));
                entries.extend(of_hook);
            }
        }
        let resource = resource(mutating);
        let configuration = json!({
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "metadata": self.metadata(),
            "webhooks": entries,
        });
        (!names.is_empty()).then_some((configuration, names))
    }

    fn metadata(&self) -> Value {
        let plugin = PluginId::parse(self.plugin);
        // A cluster-scoped object cannot belong to a namespaced one.
        let uid = self.uid.filter(|_| !plugin.is_tenant());
        let owner = |uid| json!({"apiVersion": api::API_VERSION, "kind": api::KIND, "name": self.plugin, "uid": uid});
        json!({
            "name": api::webhook_configuration(self.plugin),
            "labels": {PLUGIN_LABEL: plugin.name, "app.kubernetes.io/managed-by": "oarlock"},
            // AKS would add exemptions of its own, and add them again after each repair.
            "annotations": {"admissions.enforcer/disabled": "true"},
            "ownerReferences": Vec::from_iter(uid.map(owner)),
        })
    }

    fn entries(
        &self,
        hook: &AdmissionHook,
        namesakes: &[&(&AdmissionHook, &Selector)],
    ) -> Vec<Value> {
        // Where revisions differ, the host applies each one's own.
        let selectors = Vec::from_iter(namesakes.iter().map(|(_, selector)| *selector));
        let is_common = selectors.windows(2).all(|pair| pair[0] == pair[1]);
        let labels = selectors.first().filter(|_| is_common);
        let labels = labels
            .map(|selector| selector.expressions())
            .unwrap_or_default();
        let route = Route {
            action: Action::of_hook(hook.mutating),
            plugin: self.plugin,
            name: &hook.name,
        };
        let condition =
            |expression| json!({"name": "oarlock-is-installed", "expression": expression});

        let mut entries = Vec::new();
        for (manner, rules) in self.granted(namesakes.iter().map(|(hook, _)| *hook)) {
            for reach in self.reaches() {
                let number = match entries.len() {
                    0 => String::new(),
                    earlier => format!(".{}", earlier + 1),
                };
                entries.push(json!({
                    "name": format!("{}.{}{number}.{}", hook.name, self.plugin, api::GROUP),
                    "admissionReviewVersions": ["v1"],
                    "clientConfig": self.address.for_hook(route, self.password, self.bundle),
                    "failurePolicy": manner.failure_policy,
                    "timeoutSeconds": manner.timeout_seconds,
                    "sideEffects": "None",
                    "matchPolicy": "Equivalent",
                    "matchConditions": Vec::from_iter(self.while_installed.map(condition)),
                    "namespaceSelector": {"matchExpressions": reach.expressions},
                    "objectSelector": {"matchExpressions": labels},
                    "rules": reach.rules(manner.version, &rules),
                }));
            }
        }
        entries
    }

    /// As much of what the hooks ask for as the grants allow.
    fn granted<'h>(
        &self,
        hooks: impl Iterator<Item = &'h AdmissionHook>,
    ) -> BTreeMap<Manner<'h>, Rules<'h>> {
        let mut by_manner: BTreeMap<Manner, Rules> = BTreeMap::new();
        for hook in hooks {
            for resource in &hook.resources {
                for operation in &hook.operations {
                    let interception = Interception {
                        group: group_of(&resource.api_version),
                        resource: &resource.plural,
                        operation: *operation,
                        mutating: hook.mutating,
                    };
                    let Some(rule) = interception.rule_in(self.grants) else {
                        continue;
                    };
                    let manner = Manner {
                        version: resource.version(),
                        failure_policy: rule.failure_policy.unwrap_or(FailurePolicy::Fail),
                        timeout_seconds: rule.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS),
                    };
                    let rules = by_manner.entry(manner).or_default();
                    let operations = rules.entry((interception.group, interception.resource));
                    operations
                        .or_default()
                        .insert(operation.as_str().to_uppercase());
                }
            }
        }
        by_manner
    }

    /// A label selector cannot say "or", so listed and selected namespaces take one each.
    fn reaches(&self) -> Vec<Reach> {
        let Terms {
            namespaces,
            selector,
        } = self.terms;
        let by_name = |operator, names: &BTreeSet<&str>| json!({"key": NAME_LABEL, "operator": operator, "values": names});
        let exempt = self.terms.exempt(self.own_namespace);
        let listed = BTreeSet::from_iter(namespaces.iter().map(String::as_str));
        let mut all = Vec::new();
        if !listed.is_empty() {
            let exemption = (!exempt.is_empty()).then(|| by_name("NotIn", &exempt));
            all.push(Vec::from_iter(
                [by_name("In", &listed)].into_iter().chain(exemption),
            ));
        }
        if listed.is_empty() || selector.is_some() {
            let mut expressions = selector
                .as_ref()
                .map(Selector::expressions)
                .unwrap_or_default();
            expressions.push(by_name("NotIn", &(&exempt | &listed)));
            all.push(expressions);
        }
        let is_tenant = PluginId::parse(self.plugin).is_tenant();
        let reach = |(index, expressions)| Reach {
            expressions,
            has_cluster_scope: index == 0 && !is_tenant,
            has_namespaces: !is_tenant,
        };
        all.into_iter().enumerate().map(reach).collect()
    }
}

impl Reach {
    fn rules(&self, version: &str, rules: &Rules) -> Vec<Value> {
        let rule = |((group, resource), operations): (&(&str, &str), &BTreeSet<String>)| {
            // A selector applies to a Namespace's own labels.
            let is_namespace = group.is_empty() && resource.split('/').next() == Some("namespaces");
            let is_unscoped = self.has_cluster_scope || (is_namespace && self.has_namespaces);
            json!({
                "apiGroups": [group],
                "apiVersions": [version],
                "resources": [resource],
                "operations": operations,
                "scope": if is_unscoped { "*" } else { "Namespaced" },
            })
        };
        rules.iter().map(rule).collect()
    }
}
