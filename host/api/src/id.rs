//! The one name by which a host knows a Plugin or a TenantPlugin.

use crate::{KIND, PLURAL, TENANT_KIND, TENANT_PLURAL};
use std::fmt;

/// As text it is a Plugin's `NAME`, or a TenantPlugin's `NAME.NAMESPACE`. Neither part can hold a
/// dot, so no two are alike. Logs, metrics, field managers and webhooks all use that text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PluginId<'a> {
    pub name: &'a str,
    /// Set for a TenantPlugin.
    pub namespace: Option<&'a str>,
}

impl<'a> PluginId<'a> {
    pub fn parse(text: &'a str) -> Self {
        match text.split_once('.') {
            Some((name, namespace)) => Self {
                name,
                namespace: Some(namespace),
            },
            None => Self {
                name: text,
                namespace: None,
            },
        }
    }

    pub fn is_tenant(self) -> bool {
        self.namespace.is_some()
    }

    pub fn kind(self) -> &'static str {
        if self.is_tenant() { TENANT_KIND } else { KIND }
    }

    pub fn plural(self) -> &'static str {
        if self.is_tenant() {
            TENANT_PLURAL
        } else {
            PLURAL
        }
    }
}

impl fmt::Display for PluginId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace {
            Some(namespace) => write!(f, "{}.{namespace}", self.name),
            None => f.write_str(self.name),
        }
    }
}
