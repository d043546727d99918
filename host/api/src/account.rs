//! A Plugin's `spec.serviceAccount`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::fmt;

const USER_PREFIX: &str = "system:serviceaccount:";

/// The service account that a plugin's requests are made as.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServiceAccount {
    /// The account's namespace. A TenantPlugin may leave it out, since it can only be its own.
    #[serde(default)]
    pub namespace: String,
    /// The account's name.
    pub name: String,
}

impl ServiceAccount {
    /// The name by which RBAC and the audit log know it.
    pub fn user(&self) -> String {
        format!("{USER_PREFIX}{}:{}", self.namespace, self.name)
    }

    /// Gives none if that user is no service account.
    pub fn of_user(user: &str) -> Option<Self> {
        let (namespace, name) = user.strip_prefix(USER_PREFIX)?.split_once(':')?;
        Some(Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        })
    }
}

impl fmt::Display for ServiceAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}
