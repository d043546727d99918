//! The objects of one cluster, and the kinds that it serves.

use super::failures::{invalid, unknowable};
use super::kinds::{
    BUILT_IN, CRDS, KindFacts, UNNAMED, is_built_in_group, plural_and_group, preference,
    resource_name,
};
use super::objects::{generation_of, tidy};
use super::ownership::{self, Owners, manager_of};
use super::values::{entries, text};
use crate::Key;
use jiff::Timestamp;
use oarlock_contract::discovery::{
    DiscoveryQuery, ServedKind, accepts_version, is_version_choice, version_of,
};
use oarlock_contract::kube::group_of;
use oarlock_contract::{Failure, reason};
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};

pub fn timestamp(time: Timestamp) -> Value {
    format!("{time:.0}").into()
}

/// An object, which may not exist.
#[derive(Clone)]
pub struct Target {
    pub kind: KindFacts,
    pub key: Key,
}

impl Target {
    pub fn failure(&self, reason: &str, what: &str) -> Failure {
        Failure::new(
            reason,
            format!("{} {} {what}", self.kind.resource, self.key),
        )
    }
}

#[derive(Default)]
pub struct Store {
    by_resource: BTreeMap<String, BTreeMap<Key, (Value, Owners)>>,
    last_version: u64,
    last_serial: u64,
}

impl Store {
    /// For UIDs and generated names.
    pub fn next_serial(&mut self) -> u64 {
        self.last_serial += 1;
        self.last_serial
    }

    pub fn facts(&self, api_version: &str, plural: &str) -> KindFacts {
        let resource = resource_name(api_version, plural);
        let crd = self
            .all(CRDS)
            .find(|crd| crd["metadata"]["name"] == resource);
        let mut kind = KindFacts::of(api_version, &resource, crd);
        if kind.name.is_none() {
            let mut names = self.all(&resource).map(|stored| text(&stored["kind"]));
            kind.name = names.find(|name| *name != UNNAMED).map(Into::into);
        }
        kind
    }

    /// The kind that a call names. Its version may be a choice, such as `*` or `v1|v2`.
    pub fn resolve(&self, api_version: &str, plural: &str) -> Result<KindFacts, Failure> {
        let kind = self.facts(api_version, plural);
        let stored = self.all(&kind.resource);
        let stored = stored.map(|stored| version_of(text(&stored["apiVersion"])).to_owned());
        let mut versions = kind.versions.clone().unwrap_or_else(|| stored.collect());
        versions.sort_by_key(|version| preference(version));
        for version in versions {
            let served = api_version_of(group_of(api_version), &version);
            if accepts_version(api_version, &served) {
                return Ok(self.facts(&served, plural));
            }
        }
        if kind.versions.is_none() && !is_built_in_group(&kind.resource) {
            return Ok(kind);
        }
        let message = format!("the server has no {plural} in {api_version}");
        Err(Failure::new(reason::UNKNOWN_KIND, message))
    }

    pub fn discover(&self, query: &DiscoveryQuery) -> Result<Vec<ServedKind>, Failure> {
        if query.group.is_none() && (query.kind.is_some() || query.plural.is_some()) {
            return Err(invalid("a query for a kind or a plural needs its group"));
        }
        let fits = |wanted: &Option<String>, value: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted == value)
        };
        let mut resources = BTreeSet::from_iter(entries(&BUILT_IN).map(|(name, _)| name.as_str()));
        resources.extend(self.all(CRDS).map(|crd| text(&crd["metadata"]["name"])));
        resources.extend(self.by_resource.keys().map(String::as_str));
        let mut served = Vec::new();
        for resource in resources {
            let (plural, group) = plural_and_group(resource);
            let facts = self.facts(&api_version_of(group, "*"), plural);
            let has_name = facts.name.is_none_or(|name| fits(&query.kind, &name));
            if !(has_name && fits(&query.group, group) && fits(&query.plural, plural)) {
                continue;
            }
            let Some(versions) = facts.versions else {
                unknowable!("how {resource} are served, unless the test stores their CRD");
            };
            for version in versions.iter().filter(|each| fits(&query.version, each)) {
                let kind = self.facts(&api_version_of(group, version), plural);
                served.push(served_kind(kind, plural, *version == versions[0]));
            }
        }
        served.sort_by_key(|kind| preference(version_of(&kind.api_version)));
        Ok(served)
    }

    /// By namespace and name, each in the version in which it was written.
    pub fn all<'a>(&'a self, resource: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        let stored = self.by_resource.get(resource).into_iter().flatten();
        stored.map(|(_, (object, _))| object)
    }

    fn stored(&self, target: &Target) -> Option<&(Value, Owners)> {
        self.by_resource
            .get(&target.kind.resource)?
            .get(&target.key)
    }

    pub fn find(&self, target: &Target) -> Option<Value> {
        let (stored, _) = self.stored(target)?;
        Some(view(&target.kind, stored))
    }

    pub fn get(&self, target: &Target) -> Result<Value, Failure> {
        let found = self.find(target);
        found.ok_or_else(|| target.failure(reason::NOT_FOUND, "not found"))
    }

    pub fn owners(&self, target: &Target) -> Owners {
        let owners = self.stored(target).map(|(_, owners)| owners.clone());
        owners.unwrap_or_default()
    }

    pub fn save(&mut self, target: &Target, mut new: Value, owners: Owners) -> Value {
        self.last_version += 1;
        new["metadata"]["resourceVersion"] = self.last_version.to_string().into();
        let objects = self.by_resource.entry(target.kind.resource.clone());
        let stored = (new.clone(), owners);
        objects.or_default().insert(target.key.clone(), stored);
        new
    }

    pub fn remove(&mut self, target: &Target) {
        if let Some(objects) = self.by_resource.get_mut(&target.kind.resource) {
            objects.remove(&target.key);
        }
        self.by_resource.retain(|_, objects| !objects.is_empty());
    }

    /// A test's write, which passes no check. With another UID, or with none, it is another object.
    pub fn put(&mut self, target: &Target, given: &Value, now: Timestamp) -> Value {
        let kind = &target.kind;
        let mut new = tidy(kind, given);
        new["apiVersion"] = kind.api_version.as_str().into();
        if new["kind"].is_null() {
            new["kind"] = kind.name.as_deref().unwrap_or(UNNAMED).into();
        }
        if text(&new["metadata"]["uid"]).is_empty() {
            new["metadata"]["uid"] = format!("uid-{}", self.next_serial()).into();
        }
        let stored = self.stored(target).cloned();
        let stored = stored.filter(|(old, _)| old["metadata"]["uid"] == new["metadata"]["uid"]);
        let generation = generation_of(kind, stored.as_ref().map(|(old, _)| old), &new);
        let (old, mut owners) = stored.unwrap_or_default();
        let metadata = &mut new["metadata"];
        if metadata["creationTimestamp"].is_null() {
            let earlier = old["metadata"].get("creationTimestamp").cloned();
            metadata["creationTimestamp"] = earlier.unwrap_or_else(|| timestamp(now));
        }
        let stated = &metadata["generation"];
        if generation.is_some() && (stated.is_null() || *stated == old["metadata"]["generation"]) {
            metadata["generation"] = generation.into();
        }
        let manager = manager_of("the test", false, None);
        ownership::update(kind, &old, &mut owners, &manager, &new);
        self.save(target, new, owners)
    }
}

/// The object as this version of its kind shows it.
pub fn view(kind: &KindFacts, stored: &Value) -> Value {
    let api_version = &kind.api_version;
    if is_version_choice(api_version) {
        unknowable!("which version {api_version} stands for, unless the test stores the CRD");
    }
    if kind.is_converted && stored["apiVersion"] != *api_version {
        unknowable!("how {} are converted to {api_version}", kind.resource);
    }
    let mut shown = stored.clone();
    shown["apiVersion"] = api_version.as_str().into();
    shown
}

fn api_version_of(group: &str, version: &str) -> String {
    match group {
        "" => version.to_owned(),
        _ => format!("{group}/{version}"),
    }
}

fn served_kind(kind: KindFacts, plural: &str, preferred: bool) -> ServedKind {
    let name = kind.name.unwrap_or_default();
    ServedKind {
        api_version: kind.api_version,
        singular: name.to_lowercase(),
        kind: name,
        plural: plural.into(),
        namespaced: kind.namespaced == Some(true),
        preferred,
        verbs: kind.verbs,
        subresources: kind.subresources,
    }
}
