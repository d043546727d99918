//! Rules that amount to more than they say.

use super::kube::covers;
use oarlock_contract::grants::{Grants, Verb};

const WORKLOADS: &str = "can run any code with the Secrets and service accounts of a namespace";
const POWERFUL: [(&str, &[&str], &str); 6] = [
    ("", &["pods", "replicationcontrollers"], WORKLOADS),
    (
        "apps",
        &["deployments", "statefulsets", "daemonsets", "replicasets"],
        WORKLOADS,
    ),
    ("batch", &["jobs", "cronjobs"], WORKLOADS),
    (
        "rbac.authorization.k8s.io",
        &[
            "roles",
            "rolebindings",
            "clusterroles",
            "clusterrolebindings",
        ],
        "can give anyone the host's own permissions",
    ),
    (
        "admissionregistration.k8s.io",
        &[
            "mutatingwebhookconfigurations",
            "validatingwebhookconfigurations",
        ],
        "can have every object, Secrets included, sent to a server of its choice",
    ),
    (
        oarlock_api::GROUP,
        &["plugins"],
        "can grant itself anything that the host may do",
    ),
];

/// What the `kube` rules amount to, where that is more than they say.
pub fn kube_warnings(grants: &Grants) -> Vec<String> {
    let may = |verb, group, resource| {
        grants
            .kube
            .iter()
            .any(|rule| covers(rule, group, resource, verb))
    };
    let mut warnings = Vec::new();
    for (group, resources, effect) in POWERFUL {
        let written = resources.iter().filter(|resource| {
            may(Verb::Create, group, resource) || may(Verb::Patch, group, resource)
        });
        warnings
            .extend(written.map(|resource| format!("A plugin that writes {resource} {effect}.")));
    }
    if may(Verb::Create, "", "secrets")
        && grants.kube.iter().any(|rule| rule.reveal.includes("token"))
    {
        warnings.push(
            "A plugin that creates and reveals Secrets can obtain the token of a service account."
                .into(),
        );
    }
    warnings
}
