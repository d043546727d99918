//! The fake host's store of objects.

use crate::{Key, Kind};
use oarlock_contract::kube::group_of;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Objects {
    by_resource: BTreeMap<GroupResource, BTreeMap<Key, Value>>,
    last_version: u64,
}

/// A kind without its version, since every version shows the same objects.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupResource {
    group: String,
    plural: String,
}

impl GroupResource {
    fn of(kind: &Kind) -> Self {
        Self {
            group: group_of(&kind.api_version).to_owned(),
            plural: kind.plural.clone(),
        }
    }
}

impl Objects {
    pub fn get(&self, kind: &Kind, key: &Key) -> Option<&Value> {
        self.by_resource.get(&GroupResource::of(kind))?.get(key)
    }

    pub fn all(&self, kind: &Kind) -> Vec<Value> {
        match self.by_resource.get(&GroupResource::of(kind)) {
            Some(objects) => objects.values().cloned().collect(),
            None => vec![],
        }
    }

    pub fn remove(&mut self, kind: &Kind, key: &Key) {
        if let Some(objects) = self.by_resource.get_mut(&GroupResource::of(kind)) {
            objects.remove(key);
        }
    }

    /// Gives the object a new resource version, and a UID if it has none.
    pub fn store(&mut self, kind: &Kind, mut object: Value) -> Value {
        self.last_version += 1;
        object["apiVersion"] = kind.api_version.as_str().into();
        let metadata = &mut object["metadata"];
        metadata["resourceVersion"] = self.last_version.to_string().into();
        if metadata["uid"].is_null() {
            metadata["uid"] = format!("uid-{}", self.last_version).into();
        }
        let name = metadata["name"].as_str().expect("the object has a name");
        let key = Key::new(metadata["namespace"].as_str(), name);
        let objects = self.by_resource.entry(GroupResource::of(kind)).or_default();
        objects.insert(key, object.clone());
        object
    }
}
