//! Gives the host of a scenario the RBAC that `oarlock rbac` prints, and no more.

use super::objects::{Objects, wait_until};
use crate::cluster::Request;
use anyhow::Result;
use http::Method;
use oarlock_api::Plugin;
use oarlock_policy::rbac::{self, NamedRule, Permissions, Roles};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const RBAC: &str = "rbac.authorization.k8s.io";
const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

/// The user as whom the plugins of one scenario act.
pub struct Account {
    pub user: String,
    /// As for `oarlock rbac`.
    pub changes_owners: bool,
    /// All that it has had, since it must still unregister a webhook whose grant is gone.
    pub webhook_rules: Vec<NamedRule>,
}

impl Account {
    /// Returns once the API server goes by the Plugin's roles.
    pub async fn allow(&mut self, objects: &Objects<'_>, plugin: &Plugin) -> Result<()> {
        let mut roles = self.roles_of(objects, plugin).await;
        // The host's own role has this, for the Warning on an object whose reconcile fails.
        let events = ("events.k8s.io".to_owned(), "events".to_owned());
        let verbs = roles.cluster.entry(events).or_default();
        verbs.extend(["create", "patch"]);
        let mut new_rules = std::mem::take(&mut roles.webhooks);
        new_rules.retain(|rule| !self.webhook_rules.contains(rule));
        self.webhook_rules.extend(new_rules.clone());
        roles.webhooks.clone_from(&self.webhook_rules);

        let name = format!("{}-{}", self.user, plugin.id());
        for (namespace, permissions) in &roles.by_namespace {
            let namespace = Some(namespace.as_str());
            self.bind(objects, &name, namespace, rbac::rules(permissions))
                .await?;
            self.wait_for(objects, namespace, permissions).await?;
        }
        self.bind(objects, &name, None, roles.cluster_rules())
            .await?;
        self.wait_for(objects, None, &roles.cluster).await?;
        for rule in &new_rules {
            self.wait_for_named(objects, rule).await?;
        }
        Ok(())
    }

    async fn roles_of(&self, objects: &Objects<'_>, plugin: &Plugin) -> Roles {
        let spec = &plugin.spec;
        let discovery = &objects.cluster.discovery;
        let mut scopes = BTreeMap::new();
        for (group, resource) in spec.grants.kube.iter().flat_map(rbac::kinds) {
            let (plural, _) = resource.split_once('/').unwrap_or((resource, ""));
            if let Ok(found) = discovery.resolve_any_version(group, plural).await {
                scopes.insert(format!("{plural}.{group}"), found.namespaced);
            }
        }
        let scope = |group: &str, plural: &str| scopes.get(&format!("{plural}.{group}")).copied();
        let served = spec.known_namespaces();
        let mut roles = rbac::derive(&spec.grants.kube, served, self.changes_owners, scope);
        roles.allow_webhooks(&plugin.id().to_string(), &spec.grants);
        if spec.namespace_selector.is_some() {
            roles.allow_selecting_namespaces();
        }
        roles
    }

    async fn bind(
        &self,
        objects: &Objects<'_>,
        name: &str,
        namespace: Option<&str>,
        rules: Vec<Value>,
    ) -> Result<()> {
        let kind = namespace.map_or("ClusterRole", |_| "Role");
        let metadata = match namespace {
            Some(namespace) => json!({"name": name, "namespace": namespace}),
            None => json!({"name": name}),
        };
        let role = json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": kind,
            "metadata": metadata,
            "rules": rules,
        });
        let binding = json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": format!("{kind}Binding"),
            "metadata": metadata,
            "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
            "subjects": [{"apiGroup": RBAC, "kind": "User", "name": self.user}],
        });
        objects.apply(&role.try_into()?).await?;
        objects.apply(&binding.try_into()?).await
    }

    /// The authorizer hears of roles through a watch.
    async fn wait_for(
        &self,
        objects: &Objects<'_>,
        namespace: Option<&str>,
        permissions: &Permissions,
    ) -> Result<()> {
        for ((group, resource), verbs) in permissions {
            let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            for verb in verbs {
                let attributes = json!({
                    "namespace": namespace,
                    "group": group,
                    "resource": plural,
                    "subresource": subresource,
                    "verb": verb,
                });
                self.wait_until_allowed(objects, attributes).await?;
            }
        }
        Ok(())
    }

    /// A rule arrives whole, so one of its verbs on one of its objects tells.
    async fn wait_for_named(&self, objects: &Objects<'_>, rule: &NamedRule) -> Result<()> {
        let attributes = json!({
            "group": rule.group,
            "resource": rule.resource,
            "name": rule.names.first(),
            "verb": rule.verbs.first(),
        });
        self.wait_until_allowed(objects, attributes).await
    }

    async fn wait_until_allowed(&self, objects: &Objects<'_>, attributes: Value) -> Result<()> {
        let review = json!({"spec": {"user": self.user, "resourceAttributes": attributes}});
        let request = Request::new(Method::POST, REVIEWS.into());
        let request = request.body("application/json", review.to_string());
        let is_allowed = async || Ok(objects.send(&request).await?["status"]["allowed"] == true);
        wait_until(is_allowed, "heed the plugin's roles").await
    }
}
