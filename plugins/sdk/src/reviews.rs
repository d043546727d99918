//! Questions to the API server about who someone is and what they may do. To ask one, create it:
//! nothing is stored, and the answer is in the reply's `status`. It needs `create` on its kind.
//!
//! ```
//! use oarlock_sdk::prelude::*;
//! use oarlock_sdk::reviews::{ResourceAttributes, SubjectAccessReview};
//!
//! fn may_read_secrets(user: &str, namespace: &str, cx: &Context<()>) -> Result<bool> {
//!     let attributes = ResourceAttributes {
//!         verb: "get".into(),
//!         resource: "secrets".into(),
//!         namespace: namespace.into(),
//!         ..Default::default()
//!     };
//!     let question = SubjectAccessReview::new(user, attributes);
//!     let answer = cx.cluster_api::<SubjectAccessReview>().create(&question)?;
//!     Ok(answer.status.allowed)
//! }
//! ```
#![expect(missing_docs, reason = "Kubernetes documents these fields")]

use crate::{ObjectMeta, resource};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

macro_rules! access_review {
    ($(#[$doc:meta])* $name:ident, $plural:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            pub metadata: ObjectMeta,
            pub spec: AccessReviewSpec,
            #[serde(skip_serializing)]
            pub status: AccessReviewStatus,
        }
        resource!($name, "authorization.k8s.io/v1", stringify!($name), $plural);
    };
}

access_review! {
    /// Whether a user or a group may do something.
    SubjectAccessReview, "subjectaccessreviews"
}
access_review! {
    /// The same within one namespace, for which a need in that namespace is enough.
    LocalSubjectAccessReview, "localsubjectaccessreviews"
}
access_review! {
    /// Whether this plugin may do something, by its needs, its grants and the host's RBAC.
    SelfSubjectAccessReview, "selfsubjectaccessreviews"
}

impl SubjectAccessReview {
    /// About a user alone. Add `spec.groups` for what those allow.
    pub fn new(user: impl Into<String>, attributes: ResourceAttributes) -> Self {
        Self {
            spec: AccessReviewSpec::about(user.into(), attributes),
            ..Self::default()
        }
    }
}

impl LocalSubjectAccessReview {
    /// Create it in the namespace that the attributes name.
    pub fn new(user: impl Into<String>, attributes: ResourceAttributes) -> Self {
        Self {
            spec: AccessReviewSpec::about(user.into(), attributes),
            ..Self::default()
        }
    }
}

impl SelfSubjectAccessReview {
    pub fn new(attributes: ResourceAttributes) -> Self {
        Self {
            spec: AccessReviewSpec::about(String::new(), attributes),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AccessReviewSpec {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub user: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_attributes: Option<ResourceAttributes>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub non_resource_attributes: Option<NonResourceAttributes>,
}

impl AccessReviewSpec {
    fn about(user: String, attributes: ResourceAttributes) -> Self {
        Self {
            user,
            resource_attributes: Some(attributes),
            ..Self::default()
        }
    }
}

/// A request for objects. An empty `namespace` or `name` stands for all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceAttributes {
    pub verb: String,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
}

/// A request for a path such as `/metrics`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NonResourceAttributes {
    pub verb: String,
    pub path: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct AccessReviewStatus {
    pub allowed: bool,
    pub denied: bool,
    pub reason: String,
    pub evaluation_error: String,
}

/// Whose token this is. Give the token with [`Api::token`](crate::Api::token).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenReview {
    pub metadata: ObjectMeta,
    pub spec: TokenReviewSpec,
    #[serde(skip_serializing)]
    pub status: TokenReviewStatus,
}
resource!(
    TokenReview,
    "authentication.k8s.io/v1",
    "TokenReview",
    "tokenreviews"
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenReviewSpec {
    /// The token must be for one of these. The API server's own, if empty.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub audiences: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenReviewStatus {
    pub authenticated: bool,
    pub user: UserInfo,
    pub audiences: Vec<String>,
    pub error: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserInfo {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<String, Vec<String>>,
}
