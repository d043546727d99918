//! The RBAC for a TenantPlugin, within what its namespace's administrator can give.
//!
//! The API server refuses a whole Role if whoever writes it lacks one of its permissions. So what
//! the ClusterRole `admin` does not hold is set apart.

use super::{DividedRoles, Permissions, Roles, divide};
use crate::special;
use oarlock_contract::grants::KubeRule;
use std::collections::BTreeSet;

const READING: [&str; 3] = ["get", "list", "watch"];

/// Of each built-in group: what `admin` may read and write, and what it may only read.
const HELD_BY_ADMIN: [(&str, &[&str], &[&str]); 10] = [
    (
        "",
        &[
            "configmaps",
            "events",
            "persistentvolumeclaims",
            "pods",
            "replicationcontrollers",
            "replicationcontrollers/scale",
            "secrets",
            "serviceaccounts",
            "services",
        ],
        &[
            "endpoints",
            "limitranges",
            "persistentvolumeclaims/status",
            "pods/status",
            "replicationcontrollers/status",
            "resourcequotas",
            "resourcequotas/status",
            "services/status",
        ],
    ),
    (
        "apps",
        &[
            "daemonsets",
            "deployments",
            "deployments/scale",
            "replicasets",
            "replicasets/scale",
            "statefulsets",
            "statefulsets/scale",
        ],
        &[
            "controllerrevisions",
            "daemonsets/status",
            "deployments/status",
            "replicasets/status",
            "statefulsets/status",
        ],
    ),
    (
        "autoscaling",
        &["horizontalpodautoscalers"],
        &["horizontalpodautoscalers/status"],
    ),
    (
        "batch",
        &["cronjobs", "jobs"],
        &["cronjobs/status", "jobs/status"],
    ),
    ("coordination.k8s.io", &["leases"], &[]),
    ("discovery.k8s.io", &[], &["endpointslices"]),
    (
        "networking.k8s.io",
        &["ingresses", "networkpolicies"],
        &["ingresses/status"],
    ),
    (
        "policy",
        &["poddisruptionbudgets"],
        &["poddisruptionbudgets/status"],
    ),
    ("rbac.authorization.k8s.io", &["rolebindings", "roles"], &[]),
    (
        "resource.k8s.io",
        &["resourceclaims", "resourceclaimtemplates"],
        &["resourceclaims/status"],
    ),
];

/// The other built-in groups, of which `admin` holds little or nothing.
const OTHER_BUILT_IN_GROUPS: [&str; 12] = [
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    special::AUTHENTICATION,
    special::AUTHORIZATION,
    special::CERTIFICATES,
    special::EVENTS,
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "node.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
];

/// All of it is in the TenantPlugin's namespace.
#[derive(Debug, Default, PartialEq)]
pub struct TenantRoles {
    pub account: Permissions,
    pub host: Permissions,
    /// What the account needs too, but only a cluster administrator can give.
    pub withheld_from_account: Permissions,
    /// Likewise for the host's watches.
    pub withheld_from_host: Permissions,
    /// What the grants name, but no TenantPlugin can reach.
    pub cluster_scoped: BTreeSet<(String, String)>,
    /// The resources that `admin` holds only if a cluster administrator has added them to it.
    pub custom: BTreeSet<(String, String)>,
    /// Where RBAC has to allow more than the grants do.
    pub excess: BTreeSet<String>,
}

/// A kind whose scope is not known counts as namespaced, since a tenant has no use for another.
pub fn for_tenant(
    rules: &[KubeRule],
    namespace: &str,
    changes_owners: bool,
    is_namespaced: impl Fn(&str, &str) -> Option<bool>,
) -> TenantRoles {
    let scope = |group: &str, plural: &str| Some(is_namespaced(group, plural).unwrap_or(true));
    let served = [namespace.to_owned()];
    let DividedRoles { account, host } = divide(rules, &served, changes_owners, scope);
    let in_namespace = |roles: &Roles| {
        let permissions = roles.by_namespace.get(namespace);
        permissions.cloned().unwrap_or_default()
    };

    let mut needed = in_namespace(&account);
    // Also those of its timers are recorded here.
    let events = needed.entry((special::EVENTS.into(), "events".into()));
    events.or_default().extend(["create", "patch"]);
    let (given_to_account, withheld_from_account) = partition(needed);
    let (given_to_host, withheld_from_host) = partition(in_namespace(&host));

    let mut cluster_scoped = BTreeSet::from_iter(account.cluster.into_keys());
    // Every account may ask about itself.
    cluster_scoped.retain(|(_, resource)| !resource.starts_with("selfsubject"));
    let resources = given_to_account.keys();
    let custom = resources.filter(|(group, _)| !is_built_in(group)).cloned();
    TenantRoles {
        custom: custom.collect(),
        account: given_to_account,
        host: given_to_host,
        withheld_from_account,
        withheld_from_host,
        cluster_scoped,
        excess: &account.excess | &host.excess,
    }
}

/// What `admin` can give, and the rest.
fn partition(needed: Permissions) -> (Permissions, Permissions) {
    let mut given = Permissions::new();
    let mut withheld = Permissions::new();
    for (kind, verbs) in needed {
        let (group, resource) = &kind;
        for verb in verbs {
            let part = if admin_holds(group, resource, verb) {
                &mut given
            } else {
                &mut withheld
            };
            part.entry(kind.clone()).or_default().insert(verb);
        }
    }
    (given, withheld)
}

fn is_built_in(group: &str) -> bool {
    let is_listed = HELD_BY_ADMIN.iter().any(|(listed, ..)| *listed == group);
    is_listed || OTHER_BUILT_IN_GROUPS.contains(&group)
}

/// A custom kind is taken to be held.
fn admin_holds(group: &str, resource: &str, verb: &str) -> bool {
    match (group, resource) {
        ("*", _) => return false,
        _ if resource.starts_with('*') => return false,
        ("", special::EVICTION | special::TOKEN) => return verb == "create",
        (special::AUTHORIZATION, "localsubjectaccessreviews") => return verb == "create",
        // The chart adds these to `admin`, which has the same Events in the core group.
        (special::EVENTS, "events") => return ["create", "patch"].contains(&verb),
        _ => {}
    }
    let listed = HELD_BY_ADMIN.iter().find(|(listed, ..)| *listed == group);
    let Some((_, written, only_read)) = listed else {
        return !is_built_in(group);
    };
    written.contains(&resource) || (only_read.contains(&resource) && READING.contains(&verb))
}
