//! What `admission` and `conversion` rules amount to.

use crate::kube::names_kind;
use crate::rbac::{EXTENSIONS, built_in_scope};
use crate::special::{CERTIFICATES, SIGNING_REQUESTS};
use crate::warnings::{APPS, JOBS, ROLES_AND_BINDINGS, WORKLOADS};
use oarlock_contract::grants::Grants;
use oarlock_contract::webhook::{AdmissionRule, FailurePolicy};
use std::collections::BTreeSet;

const ANY_HOOK: &str = "An admission hook sees every object that it is asked about, and who writes \
    it, and can block those writes.";
const ANY_MUTATION: &str = "A mutating hook writes with the rights of whoever makes the request, \
    so the host's own roles do not limit it.";
const FAILING_NODES: &str = "With failurePolicy Fail on nodes, a new node may be unable to join \
    while no host answers, and the host may need that node in order to start.";

const REDIRECTS: &str = "can send their traffic to a server of its choice";
/// A group, some resources, and what it amounts to that a hook changes them.
const POWERFUL: [(&str, &[&str], &str); 14] = [
    (
        "",
        &["pods", "pods/ephemeralcontainers", "replicationcontrollers"],
        WORKLOADS,
    ),
    ("apps", APPS, WORKLOADS),
    ("batch", JOBS, WORKLOADS),
    (
        "rbac.authorization.k8s.io",
        ROLES_AND_BINDINGS,
        "can give anyone the permissions of whoever writes one, who is often an administrator",
    ),
    (
        "",
        &["secrets"],
        "cannot see or change their values, but can add keys that their readers will trust",
    ),
    (
        "",
        &["namespaces"],
        "can lift Pod Security, and any other policy that goes by their labels",
    ),
    ("", &["nodes"], "can decide which pods run where"),
    (
        "",
        &["persistentvolumes"],
        "can give pods the files of their node",
    ),
    ("", &["services", "endpoints"], REDIRECTS),
    ("discovery.k8s.io", &["endpointslices"], REDIRECTS),
    ("networking.k8s.io", &["ingresses"], REDIRECTS),
    ("apiregistration.k8s.io", &["apiservices"], REDIRECTS),
    (
        EXTENSIONS,
        &["customresourcedefinitions"],
        "can change their schemas, and have all their objects sent to a server of its choice",
    ),
    (
        CERTIFICATES,
        &[SIGNING_REQUESTS],
        "can put in a key of its own, and so obtain the identity that was asked for",
    ),
];

/// What the `admission` and `conversion` rules amount to.
pub fn admission_warnings(grants: &Grants) -> Vec<String> {
    let mut warnings = Vec::new();
    if !grants.admission.is_empty() {
        warnings.push(ANY_HOOK.to_owned());
    }
    warnings.extend(of_mutating(&grants.admission));
    warnings.extend(of_failing(&grants.admission));

    let crds = grants.conversion.iter().flat_map(|rule| &rule.crds);
    for crd in BTreeSet::from_iter(crds) {
        warnings.push(format!(
            "A plugin that converts {crd} sees and can rewrite every such object, in all \
             namespaces. While no host answers, they are served only in their stored version."
        ));
    }
    warnings
}

fn of_mutating(rules: &[AdmissionRule]) -> Vec<String> {
    let mutating = Vec::from_iter(rules.iter().filter(|rule| rule.mutating));
    if mutating.is_empty() {
        return Vec::new();
    }
    let mut warnings = vec![ANY_MUTATION.to_owned()];
    for (group, resources, effect) in POWERFUL {
        let mut changed = resources.to_vec();
        changed.retain(|resource| mutating.iter().any(|rule| covers(rule, group, resource)));
        if !changed.is_empty() {
            let changed = changed.join(", ");
            warnings.push(format!("A hook that mutates {changed} {effect}."));
        }
    }
    warnings
}

/// The exempt namespaces, which let the host start again, do nothing for cluster-scoped kinds.
fn of_failing(rules: &[AdmissionRule]) -> Vec<String> {
    let fails = |rule: &&AdmissionRule| rule.failure_policy != Some(FailurePolicy::Ignore);
    let failing = Vec::from_iter(rules.iter().filter(fails));
    let mut warnings = Vec::new();

    let resources = failing.iter().copied().flat_map(cluster_scoped);
    let resources = BTreeSet::from_iter(resources);
    if !resources.is_empty() {
        let resources = Vec::from_iter(resources).join(", ");
        warnings.push(format!(
            "With failurePolicy Fail, writes to cluster-scoped objects ({resources}) stop while \
             no host answers, whatever the Plugin's namespaces."
        ));
    }
    if failing.iter().any(|rule| covers(rule, "", "nodes")) {
        warnings.push(FAILING_NODES.to_owned());
    }
    warnings
}

/// The resources of a rule that are known to be cluster-scoped, or may be since they are `*`.
fn cluster_scoped(rule: &AdmissionRule) -> Vec<&str> {
    let mut resources = Vec::from_iter(rule.resources.iter().map(String::as_str));
    resources.retain(|&resource| {
        let (plural, _) = resource.split_once('/').unwrap_or((resource, ""));
        let mut groups = rule.api_groups.iter();
        plural == "*" || groups.any(|group| built_in_scope(group, plural) == Some(false))
    });
    resources
}

fn covers(rule: &AdmissionRule, group: &str, resource: &str) -> bool {
    names_kind(&rule.api_groups, &rule.resources, group, resource)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn of_grants(grants: Value) -> Vec<String> {
        admission_warnings(&serde_json::from_value(grants).unwrap())
    }

    /// Of a validating rule for ConfigMaps, with these fields on top.
    fn of_rule(fields: Value) -> Vec<String> {
        let mut rule =
            json!({"apiGroups": [""], "resources": ["configmaps"], "operations": ["create"]});
        json_patch::merge(&mut rule, &fields);
        of_grants(json!({"admission": [rule]}))
    }

    #[test]
    fn every_hook_sees_and_blocks_and_a_mutating_one_borrows_rights() {
        assert_eq!(of_grants(json!({})), [""; 0]);
        assert_eq!(of_rule(json!({"resources": ["pods"]})), [ANY_HOOK]);
        assert_eq!(of_rule(json!({"mutating": true})), [ANY_HOOK, ANY_MUTATION]);
    }

    #[test]
    fn mutating_a_powerful_kind_is_spelt_out_also_behind_a_wildcard() {
        for (group, resource, expected) in [
            ("", "pods", "mutates pods can run any code"),
            ("*", "secrets", "mutates secrets cannot see"),
            ("batch", "*", "mutates jobs, cronjobs can run any code"),
            (EXTENSIONS, "*", "can change their schemas"),
        ] {
            let fields = json!({
                "apiGroups": [group],
                "resources": [resource],
                "mutating": true,
                "failurePolicy": "Ignore",
            });
            let warnings = of_rule(fields);
            assert_eq!(warnings.len(), 3, "{warnings:?}");
            assert!(warnings[2].contains(expected), "{warnings:?}");
        }
    }

    #[test]
    fn only_fail_on_a_cluster_scoped_kind_risks_the_cluster() {
        let resources = ["configmaps", "namespaces", "nodes"];
        let failing = of_rule(json!({"resources": resources}));
        assert!(failing[1].contains("(namespaces, nodes)"), "{failing:?}");
        assert_eq!(failing[2], FAILING_NODES);

        let ignoring = of_rule(json!({"resources": resources, "failurePolicy": "Ignore"}));
        assert_eq!(ignoring, [ANY_HOOK]);
    }

    #[test]
    fn each_converted_crd_is_named_once() {
        let rule = json!({"crds": ["boats.example.com"]});
        let warnings = of_grants(json!({"conversion": [rule, rule]}));
        assert_eq!(warnings.len(), 1, "{warnings:?}");
        assert!(warnings[0].contains("boats.example.com sees and can rewrite"));
    }
}
