//! What a request's path names.

use crate::cluster::error::Error;
use oarlock_contract::kube::group_of;
use serde_json::Value;
use std::fmt;
use std::sync::Arc;

/// An object or, with no name, a collection.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// Unset for the host's own.
    pub cluster: Option<Arc<str>>,
    pub namespace: Option<String>,
    pub api_version: String,
    pub plural: String,
    pub name: String,
}

impl Address {
    /// With the subresource. Unset for the paths of discovery.
    pub(super) fn parse(path: &str) -> Option<(Self, Option<&str>)> {
        let segments = Vec::from_iter(path.split('/').skip(1));
        let (api_version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => (version.to_string(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => return None,
        };
        let (namespace, rest) = match rest {
            ["namespaces", _, "status"] => (None, rest),
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => {
                (Some(namespace.to_string()), rest)
            }
            _ => (None, rest),
        };
        let name = rest
            .get(1)
            .and_then(|name| url::form_urlencoded::parse(name.as_bytes()).next());
        let name = name.map(|(name, _)| name.into_owned()).unwrap_or_default();
        Some((
            Self {
                cluster: None,
                namespace,
                api_version,
                plural: rest.first()?.to_string(),
                name,
            },
            rest.get(2).copied(),
        ))
    }

    /// A Namespace in the same cluster.
    pub(super) fn of_namespace(&self, name: &str) -> Self {
        Self {
            cluster: self.cluster.clone(),
            namespace: None,
            api_version: "v1".into(),
            plural: "namespaces".into(),
            name: name.into(),
        }
    }

    pub(super) fn not_found(&self) -> Error {
        Error::not_found(format!("{self} not found"))
    }

    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    pub fn is_secret(&self) -> bool {
        self.group().is_empty() && self.plural == "secrets"
    }

    pub(super) fn holds(&self, object: &Self) -> bool {
        (&self.api_version, &self.plural) == (&object.api_version, &object.plural)
            && self.cluster == object.cluster
            && (self.namespace.is_none() || self.namespace == object.namespace)
    }

    pub(super) fn names(&self, object: &Value) -> bool {
        object["metadata"]["name"] == self.name
            && object["metadata"]["namespace"].as_str() == self.namespace.as_deref()
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.group().is_empty() { "" } else { "." };
        let slash = if self.namespace.is_some() { "/" } else { "" };
        let namespace = self.namespace.as_deref().unwrap_or_default();
        write!(
            f,
            "{}{dot}{} {namespace}{slash}{}",
            self.plural,
            self.group(),
            self.name
        )?;
        match &self.cluster {
            Some(cluster) => write!(f, " in {cluster}"),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_is_told_from_what_is_in_it() {
        let parse = |path| {
            Address::parse(path).map(|(address, subresource)| (address.to_string(), subresource))
        };
        assert_eq!(
            parse("/api/v1/namespaces/a"),
            Some(("namespaces a".into(), None))
        );
        assert_eq!(
            parse("/api/v1/namespaces/a/status"),
            Some(("namespaces a".into(), Some("status")))
        );
        assert_eq!(
            parse("/api/v1/namespaces/a/pods"),
            Some(("pods a/".into(), None))
        );
        assert_eq!(
            parse("/apis/g.io/v1/namespaces/a/xs/b%3Ac/scale"),
            Some(("xs.g.io a/b:c".into(), Some("scale")))
        );
        assert_eq!(
            [parse("/api/v1"), parse("/apis/g.io/v1"), parse("/readyz")],
            [None, None, None]
        );
    }
}
