//! The fake host's API server.

use super::{State, with_state};
use crate::{Key, Kind};
use oarlock_contract::kube::*;
use oarlock_contract::selector::Selector;
use oarlock_contract::{Failure, reason};
use serde_json::{Value, json};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Objects {
    by_kind: BTreeMap<(String, String), BTreeMap<Key, Value>>,
    version: u64,
}

/// Every version of a kind shows the same objects.
fn storage(kind: &Kind) -> (String, String) {
    (group_of(&kind.api_version).to_owned(), kind.plural.clone())
}

impl Objects {
    pub fn get(&self, kind: &Kind, key: &Key) -> Option<&Value> {
        self.by_kind.get(&storage(kind))?.get(key)
    }

    pub fn all(&self, kind: &Kind) -> impl Iterator<Item = &Value> {
        self.by_kind
            .get(&storage(kind))
            .into_iter()
            .flat_map(BTreeMap::values)
    }

    pub fn remove(&mut self, kind: &Kind, key: &Key) {
        self.by_kind.entry(storage(kind)).or_default().remove(key);
    }

    pub fn store(&mut self, kind: &Kind, mut object: Value) -> Value {
        self.version += 1;
        object["apiVersion"] = kind.api_version.as_str().into();
        let metadata = &mut object["metadata"];
        metadata["resourceVersion"] = self.version.to_string().into();
        if metadata["uid"].is_null() {
            metadata["uid"] = format!("uid-{}", self.version).into();
        }
        let key = Key::new(
            metadata["namespace"].as_str(),
            metadata["name"].as_str().expect("the object has a name"),
        );
        self.by_kind
            .entry(storage(kind))
            .or_default()
            .insert(key, object.clone());
        object
    }
}

/// One object's place, during one call.
struct Slot<'a> {
    state: &'a mut State,
    kind: Kind,
    key: Key,
}

impl Slot<'_> {
    fn current(&self) -> Result<Value, Failure> {
        let missing = || {
            Failure::new(
                reason::NOT_FOUND,
                format!("{} {} not found", self.kind.plural, self.key),
            )
        };
        self.state
            .objects
            .get(&self.kind, &self.key)
            .cloned()
            .ok_or_else(missing)
    }

    fn check(&self, uid: Option<&str>, version: Option<&str>) -> Result<(), Failure> {
        let Ok(current) = self.current() else {
            return Ok(());
        };
        let differs = |field, wanted: Option<&str>| {
            wanted.is_some_and(|wanted| current["metadata"][field] != wanted)
        };
        if differs("uid", uid) || differs("resourceVersion", version) {
            return Err(Failure::new(
                reason::CONFLICT,
                format!("{} has changed", self.key),
            ));
        }
        Ok(())
    }

    fn save(&mut self, mut object: Value) -> Result<String, Failure> {
        let metadata = &mut object["metadata"];
        self.check(
            metadata["uid"].as_str(),
            metadata["resourceVersion"].as_str(),
        )?;
        metadata["name"] = self.key.name.as_str().into();
        if let Some(namespace) = &self.key.namespace {
            metadata["namespace"] = namespace.as_str().into();
        }
        let gone = !metadata["deletionTimestamp"].is_null() && metadata["finalizers"][0].is_null();
        let object = self.state.objects.store(&self.kind, object);
        if gone {
            self.state.objects.remove(&self.kind, &self.key);
        }
        Ok(object.to_string())
    }
}

fn call<T>(
    verb: &str,
    collection: &Collection,
    name: &str,
    perform: impl FnOnce(&mut Slot) -> Result<T, Failure>,
) -> Result<T, Failure> {
    with_state(|state| {
        let planned = state
            .failures
            .iter()
            .position(|(on, plural, _)| on == verb && *plural == collection.plural);
        if let Some(position) = planned {
            return Err(state.failures.remove(position).2);
        }
        let kind = Kind::new(&collection.api_version, &collection.plural);
        let mut slot = Slot {
            state,
            kind,
            key: Key::new(collection.namespace.as_deref(), name),
        };
        let reply = perform(&mut slot)?;
        if !matches!(verb, "get" | "list") {
            slot.state
                .writes
                .push(format!("{verb} {} {}", collection.plural, slot.key));
        }
        Ok(reply)
    })
}

fn invalid(error: impl ToString) -> Failure {
    Failure::invalid(error.to_string())
}

fn parse(json: &str, options: &WriteOptions) -> Result<Value, Failure> {
    let mut body = serde_json::from_str(json).map_err(invalid)?;
    super::handles::fill_secret(&mut body, &options.fill).map(|()| body)
}

pub fn get(collection: &Collection, name: &str, _: &GetOptions) -> Result<String, Failure> {
    call("get", collection, name, |slot| {
        Ok(slot.current()?.to_string())
    })
}

pub fn list(collection: &Collection, options: &ListOptions) -> Result<Vec<String>, Failure> {
    let selector: Selector = options
        .label_selector
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(invalid)?;
    let keep = |object: &&Value| {
        let metadata = &object["metadata"];
        collection
            .namespace
            .as_ref()
            .is_none_or(|namespace| metadata["namespace"] == **namespace)
            && selector.matches(|key| metadata["labels"][key].as_str())
            && options
                .field_selector
                .iter()
                .flat_map(|fields| fields.split(','))
                .all(|term| has_field(object, term))
            && options
                .index
                .iter()
                .all(|index| strings_at(object, &index.path).contains(&index.value.as_str()))
    };
    call("list", collection, "", |slot| {
        Ok(slot
            .state
            .objects
            .all(&slot.kind)
            .filter(keep)
            .map(Value::to_string)
            .collect())
    })
}

fn has_field(object: &Value, term: &str) -> bool {
    let (field, wanted) = term.split_once('=').unwrap_or((term, ""));
    let found = field
        .trim_end_matches('!')
        .split('.')
        .fold(object, |value, name| &value[name]);
    (found.as_str().unwrap_or_default() == wanted.trim_start_matches('=')) != field.ends_with('!')
}

pub fn create(
    collection: &Collection,
    object: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let object = parse(object, options)?;
    let name = object["metadata"]["name"]
        .as_str()
        .ok_or_else(|| invalid("the object has no name"))?
        .to_owned();
    call("create", collection, &name, |slot| match slot.current() {
        Ok(_) => Err(Failure::new(
            reason::ALREADY_EXISTS,
            format!("{} already exists", slot.key),
        )),
        Err(_) => slot.save(object),
    })
}

pub fn apply(
    collection: &Collection,
    name: &str,
    fields: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let fields = parse(fields, options)?;
    call("apply", collection, name, |slot| {
        let mut object = slot.current().unwrap_or_default();
        json_patch::merge(&mut object, &json!({"data": null}));
        json_patch::merge(&mut object, &fields);
        slot.save(object)
    })
}

pub fn patch(
    collection: &Collection,
    name: &str,
    patch: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let patch = parse(patch, options)?;
    call("patch", collection, name, |slot| {
        let mut object = slot.current()?;
        if options.patch_type == Some(PatchType::Json) {
            let operations: json_patch::Patch = serde_json::from_value(patch).map_err(invalid)?;
            json_patch::patch(&mut object, &operations).map_err(invalid)?;
        } else {
            json_patch::merge(&mut object, &patch);
        }
        slot.save(object)
    })
}

pub fn delete(collection: &Collection, name: &str, options: &DeleteOptions) -> Result<(), Failure> {
    call("delete", collection, name, |slot| {
        slot.check(options.uid.as_deref(), options.resource_version.as_deref())?;
        let mut object = slot.current()?;
        object["metadata"]["deletionTimestamp"] = slot.state.now.to_string().into();
        slot.save(object).map(drop)
    })
}

pub fn finalize(
    collection: &Collection,
    name: &str,
    change: &FinalizerChange,
) -> Result<(), Failure> {
    call("finalize", collection, name, |slot| {
        let mut object = match slot
            .check(change.uid.as_deref(), None)
            .and_then(|()| slot.current())
        {
            Err(_) if !change.present => return Ok(()),
            result => result?,
        };
        let mut finalizers = object["metadata"]["finalizers"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        finalizers.retain(|finalizer| *finalizer != change.finalizer);
        finalizers.extend(change.present.then(|| change.finalizer.as_str().into()));
        object["metadata"]["finalizers"] = finalizers.into();
        slot.save(object).map(drop)
    })
}

pub fn record_event(event: &Event) -> Result<(), Failure> {
    with_state(|state| state.events.push(event.clone()));
    Ok(())
}
