//! Asks the API server what a user may do.

use super::{Cluster, Kind, Value, ensure, eventually, json, text};
use std::collections::BTreeSet;

const REVIEWS: Kind = Kind::new(
    "authorization.k8s.io/v1",
    "SubjectAccessReview",
    "subjectaccessreviews",
);

/// One verb on one resource. An empty namespace or name stands for all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Access<'a> {
    pub group: &'a str,
    /// It may have a subresource.
    pub resource: &'a str,
    pub verb: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Access<'a> {
    pub fn to(verb: &'a str, kind: Kind, namespace: &'a str) -> Self {
        Self {
            group: kind.group(),
            resource: kind.plural,
            verb,
            namespace,
            name: "",
        }
    }

    /// All that a role allows. Of a rule with names, it takes the first.
    pub fn in_role(role: &'a Value) -> BTreeSet<Self> {
        let texts = |list: &'a Value| list.as_array().into_iter().flatten().map(text);
        let mut all = BTreeSet::new();
        for rule in role["rules"].as_array().into_iter().flatten() {
            for group in texts(&rule["apiGroups"]) {
                for resource in texts(&rule["resources"]) {
                    all.extend(texts(&rule["verbs"]).map(|verb| Self {
                        group,
                        resource,
                        verb,
                        namespace: role["metadata"]["namespace"].as_str().unwrap_or_default(),
                        name: rule["resourceNames"][0].as_str().unwrap_or_default(),
                    }));
                }
            }
        }
        all
    }
}

pub fn account_user(namespace: &str, name: &str) -> String {
    format!("system:serviceaccount:{namespace}:{name}")
}

impl Cluster {
    pub async fn allows(&self, user: &str, access: Access<'_>) -> bool {
        let resource = access.resource;
        let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        let attributes = json!({
            "namespace": access.namespace,
            "group": access.group,
            "resource": plural,
            "subresource": subresource,
            "name": access.name,
            "verb": access.verb,
        });
        let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
        self.global(REVIEWS).create("", review).await["status"]["allowed"] == true
    }

    /// The API server authorizes from a cache.
    pub async fn wait_until_it_allows(&self, user: &str, access: Access<'_>) {
        let refusal = format!("{user} lacks {access:?}");
        eventually(async || ensure(self.allows(user, access).await, &refusal)).await;
    }
}
