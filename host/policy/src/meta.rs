//! What rules and triggers need to know of an object.

use oarlock_contract::selector::Selector;
use serde::Deserialize;
use std::collections::BTreeMap;

/// The part of an object's metadata that rules and triggers look at.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "Fields")]
pub struct Meta {
    /// A slice, because a map costs a cached object several times as much.
    labels: Box<[(Box<str>, Box<str>)]>,
    pub owners: Box<[Owner]>,
    pub finalizers: Box<[String]>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Owner {
    pub api_version: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    pub uid: Box<str>,
    pub controller: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields {
    labels: Option<BTreeMap<Box<str>, Box<str>>>,
    owner_references: Option<Box<[Owner]>>,
    finalizers: Option<Box<[String]>>,
}

impl From<Fields> for Meta {
    fn from(fields: Fields) -> Self {
        Self {
            labels: fields.labels.into_iter().flatten().collect(),
            owners: fields.owner_references.unwrap_or_default(),
            finalizers: fields.finalizers.unwrap_or_default(),
        }
    }
}

impl Meta {
    /// Those of the metadata that it is made from.
    pub const FIELDS: [&str; 3] = ["labels", "ownerReferences", "finalizers"];

    pub fn label(&self, key: &str) -> Option<&str> {
        self.labels
            .iter()
            .find(|(name, _)| **name == *key)
            .map(|(_, value)| &**value)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.label(key))
    }

    pub fn is_owned_by(&self, uid: &str) -> bool {
        self.owners.iter().any(|owner| *owner.uid == *uid)
    }

    /// Whether this names every label, owner and finalizer that `other` has.
    pub fn restates(&self, other: &Self) -> bool {
        other
            .labels
            .iter()
            .all(|(key, _)| self.label(key).is_some())
            && other
                .owners
                .iter()
                .all(|owner| self.is_owned_by(&owner.uid))
            && other
                .finalizers
                .iter()
                .all(|finalizer| self.finalizers.contains(finalizer))
    }
}
