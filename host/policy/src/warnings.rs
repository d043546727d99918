//! Rules that amount to more than they say.

use super::finalizer;
use super::kube::covers;
use super::special::{self, AUTHENTICATION, AUTHORIZATION, CERTIFICATES};
use oarlock_contract::grants::{Grants, KubeRule, Verb};

pub(crate) const WORKLOADS: &str =
    "can run any code with the Secrets and service accounts of a namespace";
pub(crate) const APPS: &[&str] = &["deployments", "statefulsets", "daemonsets", "replicasets"];
pub(crate) const JOBS: &[&str] = &["jobs", "cronjobs"];
pub(crate) const ROLES_AND_BINDINGS: &[&str] = &[
    "roles",
    "rolebindings",
    "clusterroles",
    "clusterrolebindings",
];
const POWERFUL: [(&str, &[&str], &str); 6] = [
    ("", &["pods", "replicationcontrollers"], WORKLOADS),
    ("apps", APPS, WORKLOADS),
    ("batch", JOBS, WORKLOADS),
    (
        "rbac.authorization.k8s.io",
        ROLES_AND_BINDINGS,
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

const MAPS_PERMISSIONS: &str = "reviews access can find out what any user or group may do";
/// A group, a resource, and what it amounts to that a plugin writes it.
const SPECIAL: [(&str, &str, &str); 10] = [
    (
        "",
        special::EVICTION,
        "evicts pods can delete any of them that no disruption budget protects",
    ),
    (
        "",
        special::RESIZE,
        "resizes pods can starve or restart their containers, and take their nodes' capacity",
    ),
    (
        "",
        special::TOKEN,
        "requests tokens can act as those service accounts, through any server or Secret that it \
         may give a token to",
    ),
    (
        CERTIFICATES,
        special::APPROVAL,
        "approves certificate requests lets anyone who can make one get any identity that those \
         signers vouch for",
    ),
    (AUTHORIZATION, "subjectaccessreviews", MAPS_PERMISSIONS),
    (AUTHORIZATION, "localsubjectaccessreviews", MAPS_PERMISSIONS),
    (
        AUTHORIZATION,
        "selfsubjectaccessreviews",
        "reviews its own access learns how far the host's roles go, within its grants",
    ),
    (
        AUTHORIZATION,
        "selfsubjectrulesreviews",
        "reviews its own rules learns all of the host's roles, also those for other plugins",
    ),
    (
        AUTHENTICATION,
        "selfsubjectreviews",
        "reviews its own identity learns the host's user and groups",
    ),
    (
        AUTHENTICATION,
        "tokenreviews",
        "reviews tokens can test any token, also a hidden one, and learn whose it is",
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
    let may_write = |group, resource| {
        let verbs = [Verb::Create, Verb::Patch, Verb::Update];
        verbs.into_iter().any(|verb| may(verb, group, resource))
    };
    let mut warnings = Vec::new();
    for (group, resources, effect) in POWERFUL {
        let written = resources
            .iter()
            .filter(|resource| may_write(group, resource));
        warnings
            .extend(written.map(|resource| format!("A plugin that writes {resource} {effect}.")));
    }
    for (group, resource, effect) in SPECIAL {
        if may_write(group, resource) {
            warnings.push(format!("A plugin that {effect}."));
        }
    }
    warnings.dedup();
    if grants.kube.iter().any(finalizer::allows_any) {
        warnings.push(
            "A plugin with the finalizer `*` can remove those of other controllers, and so skip \
             their clean-up. A grant may list its own instead."
                .into(),
        );
    }
    let lacks_signers = |rule: &KubeRule| {
        let names_status = rule.resources.iter().any(|named| named == special::SIGNING);
        names_status && special::changes_objects(rule) && rule.signers.is_empty()
    };
    if grants.kube.iter().any(lacks_signers) {
        warnings.push(format!(
            "The API server refuses to let a plugin sign through {}, unless the rule lists \
             `signers`.",
            special::SIGNING
        ));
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
