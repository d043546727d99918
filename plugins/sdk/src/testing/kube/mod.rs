//! The fake host's API server.

pub mod store;

use super::handles::fill_secret;
use super::state::{PlannedFailure, State, with_state};
use crate::{Key, Kind};
use oarlock_contract::kube::*;
use oarlock_contract::selector::Selector;
use oarlock_contract::{Failure, reason};
use serde_json::{Value, json};
/// The object that a host call names, which may not exist.
struct Target<'a> {
    state: &'a mut State,
    kind: Kind,
    key: Key,
}

impl Target<'_> {
    fn current(&self) -> Result<Value, Failure> {
        match self.state.objects.get(&self.kind, &self.key) {
            Some(object) => Ok(object.clone()),
            None => {
                let message = format!("{} {} not found", self.kind.plural, self.key);
                Err(Failure::new(reason::NOT_FOUND, message))
            }
        }
    }

    fn check_preconditions(&self, uid: Option<&str>, version: Option<&str>) -> Result<(), Failure> {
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
        self.check_preconditions(
            metadata["uid"].as_str(),
            metadata["resourceVersion"].as_str(),
        )?;
        metadata["name"] = self.key.name.as_str().into();
        if let Some(namespace) = &self.key.namespace {
            metadata["namespace"] = namespace.as_str().into();
        }
        let is_terminating = !metadata["deletionTimestamp"].is_null();
        let has_finalizers = !metadata["finalizers"][0].is_null();
        let object = self.state.objects.store(&self.kind, object);
        if is_terminating && !has_finalizers {
            self.state.objects.remove(&self.kind, &self.key);
        }
        Ok(object.to_string())
    }
}

/// Fails as the test planned, or else performs the request and records it if it is a write.
fn serve<T>(
    verb: &str,
    collection: &Collection,
    name: &str,
    perform: impl FnOnce(&mut Target) -> Result<T, Failure>,
) -> Result<T, Failure> {
    with_state(|state| {
        let is_for_this =
            |planned: &PlannedFailure| planned.verb == verb && planned.plural == collection.plural;
        if let Some(position) = state.planned_failures.iter().position(is_for_this) {
            return Err(state.planned_failures.remove(position).failure);
        }
        let kind = Kind::new(&collection.api_version, &collection.plural);
        let mut target = Target {
            state,
            kind,
            key: Key::new(collection.namespace.as_deref(), name),
        };
        let reply = perform(&mut target)?;
        if !matches!(verb, "get" | "list") {
            let write = format!("{verb} {} {}", collection.plural, target.key);
            target.state.writes.push(write);
        }
        Ok(reply)
    })
}

fn invalid(error: impl ToString) -> Failure {
    Failure::invalid(error.to_string())
}

fn parse(json: &str, options: &WriteOptions) -> Result<Value, Failure> {
    let mut body = serde_json::from_str(json).map_err(invalid)?;
    fill_secret(&mut body, &options.fill)?;
    Ok(body)
}

pub fn get(collection: &Collection, name: &str, _: &GetOptions) -> Result<String, Failure> {
    serve("get", collection, name, |target| {
        Ok(target.current()?.to_string())
    })
}

pub fn list(collection: &Collection, options: &ListOptions) -> Result<Vec<String>, Failure> {
    let labels = options.label_selector.as_deref().unwrap_or_default();
    let labels: Selector = labels.parse().map_err(invalid)?;
    let mut objects = serve("list", collection, "", |target| {
        Ok(target.state.objects.all(&target.kind))
    })?;
    objects.retain(|object| labels.matches(|key| object["metadata"]["labels"][key].as_str()));
    if let Some(namespace) = &collection.namespace {
        objects.retain(|object| object["metadata"]["namespace"] == *namespace);
    }
    if let Some(fields) = &options.field_selector {
        objects.retain(|object| fields.split(',').all(|term| matches_field(object, term)));
    }
    if let Some(index) = &options.index {
        objects.retain(|object| strings_at(object, &index.path).contains(&index.value.as_str()));
    }
    Ok(objects.iter().map(Value::to_string).collect())
}

/// Whether an object matches `PATH=VALUE`, `PATH==VALUE` or `PATH!=VALUE`.
fn matches_field(object: &Value, term: &str) -> bool {
    let (path, wanted) = term.split_once('=').unwrap_or((term, ""));
    let mut field = object;
    for name in path.trim_end_matches('!').split('.') {
        field = &field[name];
    }
    let is_equal = field.as_str().unwrap_or_default() == wanted.trim_start_matches('=');
    if path.ends_with('!') {
        !is_equal
    } else {
        is_equal
    }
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
    serve("create", collection, &name, |target| {
        match target.current() {
            Ok(_) => Err(Failure::new(
                reason::ALREADY_EXISTS,
                format!("{} already exists", target.key),
            )),
            Err(_) => target.save(object),
        }
    })
}

pub fn apply(
    collection: &Collection,
    name: &str,
    fields: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let fields = parse(fields, options)?;
    serve("apply", collection, name, |target| {
        let mut object = target.current().unwrap_or_default();
        json_patch::merge(&mut object, &json!({"data": null}));
        json_patch::merge(&mut object, &fields);
        target.save(object)
    })
}

pub fn patch(
    collection: &Collection,
    name: &str,
    patch: &str,
    options: &WriteOptions,
) -> Result<String, Failure> {
    let patch = parse(patch, options)?;
    serve("patch", collection, name, |target| {
        let mut object = target.current()?;
        if options.patch_type == Some(PatchType::Json) {
            let operations: json_patch::Patch = serde_json::from_value(patch).map_err(invalid)?;
            json_patch::patch(&mut object, &operations).map_err(invalid)?;
        } else {
            json_patch::merge(&mut object, &patch);
        }
        target.save(object)
    })
}

pub fn delete(collection: &Collection, name: &str, options: &DeleteOptions) -> Result<(), Failure> {
    serve("delete", collection, name, |target| {
        target.check_preconditions(options.uid.as_deref(), options.resource_version.as_deref())?;
        let mut object = target.current()?;
        object["metadata"]["deletionTimestamp"] = target.state.now.to_string().into();
        target.save(object)?;
        Ok(())
    })
}

pub fn finalize(
    collection: &Collection,
    name: &str,
    change: &FinalizerChange,
) -> Result<(), Failure> {
    serve("finalize", collection, name, |target| {
        let same_object = target
            .check_preconditions(change.uid.as_deref(), None)
            .and_then(|()| target.current());
        let mut object = match same_object {
            Ok(object) => object,
            // The finalizer went with the object.
            Err(_) if !change.present => return Ok(()),
            Err(failure) => return Err(failure),
        };
        let mut finalizers = object["metadata"]["finalizers"]
            .as_array()
            .cloned()
            .unwrap_or_default();
        finalizers.retain(|finalizer| *finalizer != change.finalizer);
        if change.present {
            finalizers.push(change.finalizer.as_str().into());
        }
        object["metadata"]["finalizers"] = finalizers.into();
        target.save(object)?;
        Ok(())
    })
}

pub fn record_event(event: &Event) -> Result<(), Failure> {
    with_state(|state| state.events.push(event.clone()));
    Ok(())
}
