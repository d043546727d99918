//! Writes roles, bindings and service accounts as YAML.

use super::RoleOptions;
use crate::cli::output::yaml;
use anyhow::Result;
use oarlock_api::ServiceAccount;
use oarlock_text::escape_controls;
use serde_json::{Value, json};

const RBAC: &str = "rbac.authorization.k8s.io";
const AGGREGATE_TO: &str = "oarlock.dev/aggregate-to";

pub struct Role<'a> {
    pub name: &'a str,
    /// With none, it is a ClusterRole.
    pub namespace: Option<&'a str>,
    pub rules: Vec<Value>,
}

impl Role<'_> {
    pub fn unbound(&self) -> Result<String> {
        yaml(&self.object())
    }

    pub fn bound_to(&self, account: &ServiceAccount) -> Result<String> {
        let subject = json!({
            "kind": "ServiceAccount",
            "name": account.name,
            "namespace": account.namespace,
        });
        let binding = json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": format!("{}Binding", self.kind()),
            "metadata": self.metadata(),
            "roleRef": {"apiGroup": RBAC, "kind": self.kind(), "name": self.name},
            "subjects": [subject],
        });
        Ok(self.unbound()? + &yaml(&binding)?)
    }

    /// With a binding, unless it is aggregated. Only ClusterRoles can be.
    pub fn given_to_host(&self, options: &RoleOptions) -> Result<String> {
        if self.namespace.is_some() || options.bind {
            return self.bound_to(&options.hosts_account());
        }
        let mut role = self.object();
        role["metadata"]["labels"] = json!({AGGREGATE_TO: options.installation});
        yaml(&role)
    }

    fn object(&self) -> Value {
        json!({
            "apiVersion": format!("{RBAC}/v1"),
            "kind": self.kind(),
            "metadata": self.metadata(),
            "rules": self.rules,
        })
    }

    fn kind(&self) -> &'static str {
        self.namespace.map_or("ClusterRole", |_| "Role")
    }

    fn metadata(&self) -> Value {
        match self.namespace {
            Some(namespace) => json!({"name": self.name, "namespace": namespace}),
            None => json!({"name": self.name}),
        }
    }
}

pub fn service_account(account: &ServiceAccount) -> Result<String> {
    yaml(&json!({
        "apiVersion": "v1",
        "kind": "ServiceAccount",
        "metadata": {"name": account.name, "namespace": account.namespace},
    }))
}

/// The host also reads the account, since the API server lets it act as one that is deleted.
pub fn impersonation(account: &ServiceAccount) -> Value {
    json!({
        "apiGroups": [""],
        "resources": ["serviceaccounts"],
        "resourceNames": [account.name],
        "verbs": ["get", "impersonate"],
    })
}

/// A heading with notes beneath it, or nothing if there are no notes.
pub fn comment(heading: &str, notes: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let line = |note: &str| format!("#   {}\n", escape_controls(note));
    let lines = String::from_iter(notes.into_iter().map(|note| line(note.as_ref())));
    if lines.is_empty() {
        return lines;
    }
    format!("# {heading}:\n{lines}")
}
