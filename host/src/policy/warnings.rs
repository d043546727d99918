//! Rules that amount to more than they say.

use super::kube::covers;
use oarlock_contract::grants::{Grants, Verb};

const WORKLOADS: &str = "can run any code with the Secrets and service accounts of a namespace";
const POWERFUL: [(&str, &[&str], &str); 6] = [
    ("", &["pods", "replicationcontrollers"], WORKLOADS),
    ("apps", &["deployments", "statefulsets", "daemonsets", "replicasets"], WORKLOADS),
    ("batch", &["jobs", "cronjobs"], WORKLOADS),
    (
        "rbac.authorization.k8s.io",
        &["roles", "rolebindings", "clusterroles", "clusterrolebindings"],
        "can give anyone the host's own permissions",
    ),
    (
        "admissionregistration.k8s.io",
        &["mutatingwebhookconfigurations", "validatingwebhookconfigurations"],
        "can have every object, Secrets included, sent to a server of its choice",
    ),
    (crate::api::GROUP, &["plugins"], "can grant itself anything that the host may do"),
];

pub fn warnings(grants: &Grants) -> Vec<String> {
    let may = |verb, group, resource| grants.kube.iter().any(|rule| covers(rule, group, resource, verb));
    let mut warnings = Vec::new();
    for (group, resources, effect) in POWERFUL {
        let written =
            resources.iter().filter(|resource| may(Verb::Create, group, resource) || may(Verb::Patch, group, resource));
        warnings.extend(written.map(|resource| format!("A plugin that writes {resource} {effect}.")));
    }
    if may(Verb::Create, "", "secrets") && grants.kube.iter().any(|rule| rule.reveal.includes("token")) {
        warnings.push("A plugin that creates and reveals Secrets can obtain the token of a service account.".into());
    }
    let others = [
        (!grants.render.is_empty(), "A plugin that calls renderers decides, with them, what a machine runs at boot."),
        (
            grants.http.iter().any(|rule| rule.unverified_tls),
            "With unverifiedTls, whoever is on the network path gets what is sent.",
        ),
    ];
    warnings.extend(others.into_iter().filter(|(applies, _)| *applies).map(|(_, warning)| warning.to_owned()));
    warnings
}
