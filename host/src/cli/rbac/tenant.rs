//! The roles for a TenantPlugin, which the administrator of its namespace applies.

use super::objects::{self, Role};
use super::printer::{Printed, excess_comment};
use super::{RoleOptions, Scopes};
use anyhow::Result;
use oarlock_api::{Module, Plugin, ServiceAccount};
use oarlock_policy::rbac::{self, Permissions, TenantRoles};
use serde_json::{Value, json};

pub fn print(
    printed: &mut Printed,
    plugin: &Plugin,
    account: &ServiceAccount,
    options: &RoleOptions,
    scopes: &Scopes,
) -> Result<()> {
    let namespace = account.namespace.as_str();
    let mut roles = rbac::for_tenant(
        &plugin.spec.grants.kube,
        namespace,
        options.changes_owners,
        |group, plural| scopes.is_namespaced(group, plural),
    );
    let note = "configmaps: reading, creating and deleting any, for the host's copies of modules";
    roles.excess.insert(note.into());
    let warnings = warnings(plugin, account, options, &roles);
    printed.yaml += &excess_comment(plugin, &roles.excess);
    printed.yaml += &objects::comment("These roles may not be enough", &warnings);
    printed.warnings.extend(warnings);

    let prefix = format!("{}:tenantplugin:{}", options.installation, plugin.name);
    let accounts_role = Role {
        name: &format!("{prefix}:account"),
        namespace: Some(namespace),
        rules: rbac::rules(&roles.account),
    };
    printed.yaml += &accounts_role.bound_to(account)?;

    let mut rules = vec![objects::impersonation(account)];
    rules.extend(module_rules(&plugin.spec.module));
    rules.extend(rbac::rules(&roles.host));
    let hosts_role = Role {
        name: &format!("{prefix}:host"),
        namespace: Some(namespace),
        rules,
    };
    printed.yaml += &hosts_role.given_to_host(options)?;
    Ok(())
}

/// For the module's source and its copies, whose names depend on the TenantPlugin's UID.
fn module_rules(module: &Module) -> Vec<Value> {
    let mut verbs = vec!["create", "delete", "get", "list"];
    if module.config_map.is_some() {
        verbs.push("watch");
    }
    let mut rules = vec![json!({"apiGroups": [""], "resources": ["configmaps"], "verbs": verbs})];
    if let Some(secret) = module.oci.as_ref().and_then(|oci| oci.pull_secret.as_ref()) {
        rules.push(json!({
            "apiGroups": [""],
            "resources": ["secrets"],
            "resourceNames": [secret],
            "verbs": ["get"],
        }));
    }
    rules
}

fn warnings(
    plugin: &Plugin,
    account: &ServiceAccount,
    options: &RoleOptions,
    roles: &TenantRoles,
) -> Vec<String> {
    let mut warnings = Vec::new();
    let host = options.hosts_account();
    if host.namespace == account.namespace {
        warnings.push(format!(
            "These roles are for a host that runs as {host}: --namespace names the host's \
             namespace, not the tenant's."
        ));
    }
    if !roles.cluster_scoped.is_empty() {
        warnings.push(format!(
            "A TenantPlugin cannot reach what is cluster-scoped, so this is left out: {}.",
            listed(&roles.cluster_scoped)
        ));
    }
    let mut withheld_kinds = roles.withheld_from_account.keys();
    if withheld_kinds.any(|(group, resource)| group == "*" || resource.starts_with('*')) {
        let advice = "A namespace's administrator cannot give `*`: name the kinds in spec.grants.";
        warnings.push(advice.into());
    }
    warnings.extend(withheld(&roles.withheld_from_account, account));
    warnings.extend(withheld(&roles.withheld_from_host, &host));
    if !roles.custom.is_empty() {
        warnings.push(format!(
            "To apply these roles, you must hold what they give on {}. A cluster administrator \
             adds custom kinds to the ClusterRole admin.",
            listed(&roles.custom)
        ));
    }
    if !plugin.spec.grants.admission.is_empty() {
        warnings.push(
            "Admission hooks need a cluster administrator, who allows them in the TenantPolicy \
             and lets the host register them, as the chart's tenants.webhooks does."
                .into(),
        );
    }
    warnings
}

fn withheld(permissions: &Permissions, from: &ServiceAccount) -> Vec<String> {
    let mut warnings = Vec::new();
    for (kind, verbs) in permissions {
        let verbs = Vec::from_iter(verbs.iter().copied()).join(", ");
        warnings.push(format!(
            "Only a cluster administrator can give {from} this, so it is left out: {verbs} on {}.",
            listed([kind])
        ));
    }
    warnings
}

/// As `kubectl create role --resource` takes them.
fn listed<'a>(kinds: impl IntoIterator<Item = &'a (String, String)>) -> String {
    let name = |(group, resource): &(String, String)| match resource.split_once('/') {
        _ if group.is_empty() => resource.clone(),
        Some((plural, subresource)) => format!("{plural}.{group}/{subresource}"),
        None => format!("{resource}.{group}"),
    };
    Vec::from_iter(kinds.into_iter().map(name)).join(", ")
}
