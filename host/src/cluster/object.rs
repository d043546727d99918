//! An object as the host keeps it: compact JSON, with a few facts of its metadata beside it.

use super::error::Error;
use super::fields::Fields;
use super::hidden::{Digests, Hidden};
use super::outline::{self, Outline};
use super::resource::Resource;
use oarlock_contract::kube::{HIDDEN_ANNOTATIONS, IndexMatch, strings_at};
use oarlock_contract::reconcile::Key;
use oarlock_policy::{Meta, Policy, secret};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};
use std::sync::{Arc, LazyLock};

/// What an object costs beside its JSON, about.
const OVERHEAD: usize = 512;

#[derive(Clone, Debug)]
pub struct Object {
    /// Shared with every queue that holds it.
    pub key: Arc<Key>,
    pub uid: Box<str>,
    pub version: Box<str>,
    /// Its deletion has begun, and no finalizer or grace period delays it.
    pub is_final: bool,
    pub is_terminating: bool,
    pub meta: Meta,
    /// With `apiVersion` and `kind`, without `managedFields`, and without a Secret's hidden values.
    pub json: Arc<str>,
    /// Set for a Secret.
    pub(super) hidden: Option<Box<Hidden>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Identity {
    name: String,
    namespace: Option<String>,
    uid: Box<str>,
    resource_version: Box<str>,
    deletion_timestamp: Option<IgnoredAny>,
    deletion_grace_period_seconds: Option<i64>,
}

const IDENTITY_FIELDS: [&str; 6] = [
    "name",
    "namespace",
    "uid",
    "resourceVersion",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Status,
    Labels,
    /// What has changed is not in the cache, as a Secret's values and `managedFields` are not.
    Version,
}

/// An object's JSON, without its resource version.
struct Parts<'a> {
    status: Option<&'a str>,
    labels: Option<&'a str>,
    rest: String,
}

impl Object {
    /// Hides every value of a Secret.
    pub fn parse(json: &[u8], resource: &Resource) -> Result<Self, Error> {
        Self::parse_revealing(json, resource, |_, _, _| false)
    }

    /// `reveals` is asked about each key of a Secret's data.
    pub fn parse_revealing(
        json: &[u8],
        resource: &Resource,
        reveals: impl Fn(&Key, &Meta, &str) -> bool,
    ) -> Result<Self, Error> {
        Self::revealing(&outline::parse(json)?, resource, reveals)
    }

    /// Hides every value of a Secret.
    pub(super) fn of(outline: &Outline, resource: &Resource) -> Result<Self, Error> {
        Self::revealing(outline, resource, |_, _, _| false)
    }

    fn revealing(
        outline: &Outline,
        resource: &Resource,
        reveals: impl Fn(&Key, &Meta, &str) -> bool,
    ) -> Result<Self, Error> {
        let identity: Identity = outline.metadata.parse(&IDENTITY_FIELDS)?;
        let meta: Meta = outline.metadata.parse(&Meta::FIELDS)?;
        let metadata = outline.metadata.rewrite(&[], &["managedFields"]);
        let key = Arc::new(Key {
            namespace: identity.namespace,
            name: identity.name,
        });

        // The items of a list have neither.
        let api_version = serde_json::to_string(&resource.api_version)?;
        let kind = serde_json::to_string(&resource.kind)?;
        let mut json = outline.rest.rewrite(
            &[
                ("apiVersion", &api_version),
                ("kind", &kind),
                ("metadata", &metadata),
            ],
            &[],
        );

        let mut hidden = None;
        if resource.is_secret() {
            let mut secret: Map<String, Value> = serde_json::from_str(&json)?;
            let digests = Digests::of(&secret);
            secret::redact_data(&mut secret, |name| reveals(&key, &meta, name));
            let annotations = secret::take_annotations(&mut secret);
            hidden = Some(Box::new(Hidden {
                annotations,
                digests,
            }));
            json = serde_json::to_string(&secret)?;
        }

        let is_terminating = identity.deletion_timestamp.is_some();
        let has_grace = identity
            .deletion_grace_period_seconds
            .is_some_and(|seconds| seconds > 0);
        Ok(Self {
            key,
            uid: identity.uid,
            version: identity.resource_version,
            is_final: is_terminating && meta.finalizers.is_empty() && !has_grace,
            is_terminating,
            meta,
            json: json.into(),
            hidden,
        })
    }

    /// About how much memory it takes.
    pub fn size(&self) -> usize {
        let annotations = self
            .hidden_annotations()
            .map_or(0, secret::Annotations::size);
        self.json.len() + annotations + OVERHEAD
    }

    /// Equal versions are not enough, since a restored etcd hands them out again.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.version == other.version && self.json == other.json && self.hidden == other.hidden
    }

    /// It differs for states that are not the same. It means nothing outside this process.
    pub fn digest(&self) -> u64 {
        static HASHER: LazyLock<ahash::RandomState> = LazyLock::new(ahash::RandomState::new);
        let values = self.hidden.as_ref().map(|hidden| &hidden.digests);
        HASHER.hash_one((&self.json, values))
    }

    /// As a watch of metadata would have it.
    pub fn only_metadata(&self) -> Self {
        let Ok(fields) = serde_json::from_str::<Fields>(&self.json) else {
            return self.clone();
        };
        let json = fields.only(&["apiVersion", "kind", "metadata", HIDDEN_ANNOTATIONS]);
        Self {
            json: json.into(),
            ..self.clone()
        }
    }

    /// Of a Secret: what its JSON lacks, for [`Self::json_for`].
    pub fn hidden_annotations(&self) -> Option<&secret::Annotations> {
        self.hidden.as_ref()?.annotations.as_ref()
    }

    /// The object as a plugin with this policy may see it.
    pub fn json_for(&self, policy: &Policy) -> Arc<str> {
        self.json_revealing(|name| policy.reveals_annotation(&self.key, &self.meta, name))
    }

    fn json_revealing(&self, reveals: impl Fn(&str) -> bool) -> Arc<str> {
        let revealed = self
            .hidden_annotations()
            .filter(|hidden| hidden.names().any(&reveals));
        let Some(annotations) = revealed else {
            return self.json.clone();
        };
        let Ok(mut secret) = serde_json::from_str(&self.json) else {
            return self.json.clone();
        };
        annotations.restore(&mut secret, reveals);
        Value::Object(secret).to_string().into()
    }

    /// The whole object with all its annotations, for the host's own comparisons. It is null if it
    /// cannot be parsed, as when it is nested too deeply.
    pub fn value(&self) -> Value {
        oarlock_text::json::parse(self.json_revealing(|_| true).as_bytes()).unwrap_or_default()
    }

    /// What is all that differs from an earlier version, if that is one part.
    pub fn sole_difference(&self, earlier: &Self) -> Option<Part> {
        let new = self.parts()?;
        let old = earlier.parts()?;
        if new.rest != old.rest {
            return None;
        }
        match (new.status != old.status, new.labels != old.labels) {
            (true, false) => Some(Part::Status),
            (false, true) => Some(Part::Labels),
            (false, false) => Some(Part::Version),
            (true, true) => None,
        }
    }

    fn parts(&self) -> Option<Parts<'_>> {
        let fields: Fields = serde_json::from_str(&self.json).ok()?;
        let metadata: Fields = serde_json::from_str(fields.get("metadata")?).ok()?;
        let other_metadata = metadata.rewrite(&[], &["labels", "resourceVersion"]);
        Some(Parts {
            status: fields.get("status"),
            labels: metadata.get("labels"),
            rest: fields.rewrite(&[("metadata", &other_metadata)], &["status"]),
        })
    }

    /// Whether it has the index's value at the index's path.
    pub fn holds(&self, index: &IndexMatch) -> bool {
        strings_at(&self.value(), &index.path).contains(&index.value.as_str())
    }

    /// Whether an index found this object by an annotation that is hidden from the plugin, and
    /// would so confirm a guess.
    pub fn hides_match(&self, policy: &Policy, path: &str, text: &str) -> bool {
        if self.hidden_annotations().is_none() {
            return false;
        }
        let visible =
            oarlock_text::json::parse(self.json_for(policy).as_bytes()).unwrap_or_default();
        !strings_at(&visible, path).contains(&text)
    }
}

#[cfg(test)]
pub fn fixture(name: &str, version: u64, spec: Value) -> Arc<Object> {
    let resource = Resource::namespaced("v1", "pods", "Pod");
    let metadata = serde_json::json!({"name": name, "namespace": "team", "resourceVersion": version.to_string(), "managedFields": [{}]});
    let json = serde_json::json!({"metadata": metadata, "spec": spec}).to_string();
    Arc::new(Object::parse(json.as_bytes(), &resource).unwrap())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_status_is_told_from_an_edit() {
        let pod = |version: u32, spec: u32, status: u32| {
            let metadata = serde_json::json!({"name": "a", "resourceVersion": version.to_string()});
            let json = serde_json::json!({"metadata": metadata, "spec": spec, "status": status});
            let resource = Resource::namespaced("v1", "pods", "Pod");
            Object::parse(json.to_string().as_bytes(), &resource).unwrap()
        };
        assert_eq!(
            pod(2, 0, 1).sole_difference(&pod(1, 0, 0)),
            Some(Part::Status)
        );
        assert_eq!(pod(2, 1, 1).sole_difference(&pod(1, 0, 0)), None);
        assert_eq!(
            pod(2, 0, 0).sole_difference(&pod(1, 0, 0)),
            Some(Part::Version)
        );
    }

    #[test]
    fn an_object_gains_its_kind_and_loses_managed_fields() {
        let expected = r#"{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a","namespace":"team","resourceVersion":"7"},"spec":1}"#;
        assert_eq!(&*fixture("a", 7, 1.into()).json, expected);
    }
}
