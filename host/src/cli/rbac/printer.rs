//! Decides which objects a Plugin needs, and what they are called.
//!
//! The host's roles for a Plugin are `INSTALLATION-plugin-NAME`. All others have colons between
//! their parts. No part can hold one, so no two plugins ever share a role.

use super::objects::{self, Role};
use super::{RoleOptions, Scopes, tenant};
use anyhow::Result;
use oarlock_api::{Plugin, ServiceAccount};
use oarlock_policy::rbac::{self, DividedRoles, Roles};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Printed {
    pub yaml: String,
    /// For standard error, since the YAML may go straight to kubectl.
    pub warnings: Vec<String>,
}

pub struct Printer<'a> {
    options: &'a RoleOptions,
    scopes: &'a Scopes,
    /// Those that were printed. Several plugins may share one.
    accounts: Vec<ServiceAccount>,
}

impl<'a> Printer<'a> {
    pub fn new(options: &'a RoleOptions, scopes: &'a Scopes) -> Self {
        Self {
            options,
            scopes,
            accounts: Vec::new(),
        }
    }

    /// The account, roles and bindings for one Plugin or TenantPlugin.
    pub fn print(&mut self, plugin: &Plugin) -> Result<Printed> {
        let Some(account) = &plugin.spec.service_account else {
            let yaml = self.for_host_alone(plugin)?;
            let warnings = Vec::new();
            return Ok(Printed { yaml, warnings });
        };
        let mut printed = Printed::default();
        if self.is_ours_to_print(account) {
            self.accounts.push(account.clone());
            printed.yaml += &objects::service_account(account)?;
        }
        if *account == self.options.hosts_account() {
            printed.warnings.push(format!(
                "{account} is the host's own account, so {} gets all of the host's roles.",
                plugin.name
            ));
        } else if account.name == "default" {
            printed.warnings.push(format!(
                "Every pod in {} that names no account gets the roles of {}.",
                account.namespace, plugin.name
            ));
        }
        if plugin.id().is_tenant() {
            tenant::print(&mut printed, plugin, account, self.options, self.scopes)?;
        } else {
            printed.yaml += &self.for_account_and_host(plugin, account)?;
        }
        Ok(printed)
    }

    /// Deleting or pruning the output must not take an account that Kubernetes or the chart made.
    fn is_ours_to_print(&self, account: &ServiceAccount) -> bool {
        let host = self.options.hosts_account();
        let charts_prefix = format!("{}-shipped-", self.options.installation);
        let is_the_charts = account.namespace == host.namespace
            && (account.name == host.name || account.name.starts_with(&charts_prefix));
        let is_anothers = self.options.skip_account || is_the_charts || account.name == "default";
        !is_anothers && !self.accounts.contains(account)
    }

    fn for_host_alone(&self, plugin: &Plugin) -> Result<String> {
        let mut roles = self.undivided(plugin);
        allow_hosts_part(&mut roles, plugin);
        let mut text = self.excess(plugin, &[&roles]);
        for role in each_role(&self.hosts_role_name(plugin), &roles) {
            text += &role.given_to_host(self.options)?;
        }
        Ok(text)
    }

    fn for_account_and_host(&self, plugin: &Plugin, account: &ServiceAccount) -> Result<String> {
        let spec = &plugin.spec;
        let DividedRoles {
            account: accounts_roles,
            host: mut hosts_roles,
        } = rbac::divide(
            &spec.grants.kube,
            spec.known_namespaces(),
            self.options.changes_owners,
            |group, plural| self.scopes.is_namespaced(group, plural),
        );
        allow_hosts_part(&mut hosts_roles, plugin);

        let prefix = format!("{}:plugin:{}", self.options.installation, plugin.name);
        let mut text = self.excess(plugin, &[&accounts_roles, &hosts_roles]);
        for role in each_role(&format!("{prefix}:account"), &accounts_roles) {
            text += &role.bound_to(account)?;
        }
        let impersonation = Role {
            name: &format!("{prefix}:impersonate"),
            namespace: Some(&account.namespace),
            rules: vec![objects::impersonation(account)],
        };
        text += &impersonation.given_to_host(self.options)?;

        let name = self.hosts_role_name(plugin);
        let needed = each_role(&name, &hosts_roles);
        for role in &needed {
            text += &role.given_to_host(self.options)?;
        }
        for mut former in each_role(&name, &self.undivided(plugin)) {
            if needed.iter().all(|role| role.namespace != former.namespace) {
                former.rules.clear();
                text += "# This takes back what the host had here, if the Plugin had no account.\n";
                text += &former.unbound()?;
            }
        }
        Ok(text)
    }

    /// What the `kube` grants need.
    fn undivided(&self, plugin: &Plugin) -> Roles {
        rbac::derive(
            &plugin.spec.grants.kube,
            plugin.spec.known_namespaces(),
            self.options.changes_owners,
            |group, plural| self.scopes.is_namespaced(group, plural),
        )
    }

    /// With an account it is the same, so that applying the output narrows the host's roles.
    fn hosts_role_name(&self, plugin: &Plugin) -> String {
        format!("{}-plugin-{}", self.options.installation, plugin.name)
    }

    fn excess(&self, plugin: &Plugin, all: &[&Roles]) -> String {
        let mut notes = BTreeSet::from_iter(all.iter().flat_map(|roles| roles.excess.clone()));
        if !plugin.spec.known_namespaces().is_empty() {
            let kinds = all.iter().flat_map(|roles| roles.cluster.keys());
            for (_, plural) in kinds.filter(|kind| self.scopes.is_only_claimed(kind)) {
                notes.insert(format!(
                    "{plural}: the whole cluster, since the module's CRD has that scope"
                ));
            }
        }
        excess_comment(plugin, &notes)
    }
}

pub fn excess_comment(plugin: &Plugin, notes: &BTreeSet<String>) -> String {
    let name = &plugin.name;
    let heading = format!("For {name}, RBAC has to allow more than the grants do");
    objects::comment(&heading, notes)
}

/// What the host does for a Plugin as itself, whether or not that has an account.
fn allow_hosts_part(roles: &mut Roles, plugin: &Plugin) {
    roles.allow_webhooks(&plugin.name, &plugin.spec.grants);
    if plugin.spec.namespace_selector.is_some() {
        roles.allow_selecting_namespaces();
    }
}

fn each_role<'a>(name: &'a str, roles: &'a Roles) -> Vec<Role<'a>> {
    let mut all = vec![Role {
        name,
        namespace: None,
        rules: roles.cluster_rules(),
    }];
    for (namespace, permissions) in &roles.by_namespace {
        all.push(Role {
            name,
            namespace: Some(namespace),
            rules: rbac::rules(permissions),
        });
    }
    all.retain(|role| !role.rules.is_empty());
    all
}
