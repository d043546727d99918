//! What the host does to a body on its way to the server, and to a Secret on its way back.

use super::failures::invalid;
use super::store::Target;
use super::subresources::IDENTITY;
use super::values::{at, entries, is_empty, items, only, text, texts};
use super::writes::{Mode, Write};
use crate::testing::handles::value_of;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::kube::{HIDDEN_ANNOTATIONS, HIDDEN_KEYS, PatchType};
use oarlock_contract::secrets::Fill;
use oarlock_contract::{Failure, reason};
use serde::Deserialize;
use serde_json::{Value, json};

const TESTABLE_IN_SECRETS: [&str; 4] = [
    "/metadata/uid",
    "/metadata/resourceVersion",
    "/metadata/labels",
    "/metadata/finalizers",
];
const HIDING_PLACES: [(&str, &str); 2] = [
    (HIDDEN_KEYS, "/data"),
    (HIDDEN_ANNOTATIONS, "/metadata/annotations"),
];

/// The keys and the annotations of Secrets that the plugin sees.
pub type Revealed = [Vec<String>; 2];

fn denied(message: impl Into<String>) -> Failure {
    Failure::new(reason::DENIED, message)
}

/// Refuses a body that differs from its call, and fills in what the call implies.
pub fn conform(target: &Target, write: &mut Write) -> Result<(), Failure> {
    if write.mode == Mode::Patch(PatchType::Json) {
        json_patch::Patch::deserialize(&write.body).map_err(invalid)?;
        let mut operations = items(&write.body).iter();
        return operations.try_for_each(|operation| check_operation(target, write, operation));
    }
    let (api_version, kind) = match write.is_scale() {
        true => ("autoscaling/v1", Some("Scale")),
        false => (
            target.kind.api_version.as_str(),
            target.kind.name.as_deref(),
        ),
    };
    let body = &mut write.body;
    if !body.is_object() || !body.get("metadata").is_none_or(Value::is_object) {
        return Err(invalid("the body and its metadata must be JSON objects"));
    }
    imply(body, "apiVersion", api_version)?;
    if let Some(kind) = kind {
        imply(body, "kind", kind)?;
    }
    let metadata = &mut body["metadata"];
    imply(metadata, "name", &target.key.name)?;
    imply(
        metadata,
        "namespace",
        target.key.namespace.as_deref().unwrap_or_default(),
    )?;
    if metadata.get("managedFields").is_some() {
        return Err(denied("a write may not have managedFields"));
    }
    *metadata = only(metadata, |key, _| {
        write.subresource.is_none() || IDENTITY.contains(&key)
    });
    Ok(())
}

fn imply(fields: &mut Value, name: &str, wanted: &str) -> Result<(), Failure> {
    let stated = text(&fields[name]);
    if !stated.is_empty() && stated != wanted {
        return Err(invalid(format!(
            "the body's {name} is {stated:?}, but the call's is {wanted:?}"
        )));
    }
    if !wanted.is_empty() {
        fields[name] = wanted.into();
    }
    Ok(())
}

fn check_operation(target: &Target, write: &Write, operation: &Value) -> Result<(), Failure> {
    let name = text(&operation["op"]);
    let path = text(&operation["path"]);
    let changed = match name {
        "test" => vec![],
        "move" => vec![path, text(&operation["from"])],
        _ => vec![path],
    };
    for pointer in changed {
        let is_out_of_reach = |field: &str| {
            field.starts_with("managedFields")
                || (write.subresource.is_some() && !IDENTITY.contains(&field))
        };
        if ["", "/metadata"].contains(&pointer)
            || pointer
                .strip_prefix("/metadata/")
                .is_some_and(is_out_of_reach)
        {
            return Err(denied(format!(
                "this JSON Patch may not change {pointer:?}"
            )));
        }
    }
    let is_testable = TESTABLE_IN_SECRETS
        .iter()
        .any(|place| path.starts_with(place));
    let discloses = name == "copy" || name == "move" || (name == "test" && !is_testable);
    if target.kind.is_secret() && discloses {
        return Err(denied(format!(
            "JSON Patch `{name}` could disclose a Secret's values"
        )));
    }
    Ok(())
}

pub fn fill(target: &Target, body: &mut Value, fills: &[Fill]) -> Result<(), Failure> {
    for fill in fills {
        let is_review = target.kind.name.as_deref() == Some("TokenReview");
        let (field, key, text) = match fill.pointer.strip_prefix("/data/") {
            Some(key) if target.kind.is_secret() => {
                ("data", key, BASE64_STANDARD.encode(value_of(fill.handle)?))
            }
            _ if is_review && fill.pointer == "/spec/token" => {
                let token = value_of(fill.handle)?;
                (
                    "spec",
                    "token",
                    String::from_utf8_lossy(&token).trim().to_owned(),
                )
            }
            _ => {
                return Err(denied(
                    "a handle can be stored only at /data/KEY of a Secret",
                ));
            }
        };
        if !body.is_object() || !body.get(field).is_none_or(Value::is_object) {
            return Err(invalid(format!(
                "a value can be filled only into an object whose {field} is one too"
            )));
        }
        body[field][key] = text.into();
    }
    Ok(())
}

/// Moves the names that are not revealed to the lists of hidden ones.
pub fn hide(revealed: &Revealed, mut secret: Value) -> Value {
    for ((listing, pointer), shown) in HIDING_PLACES.into_iter().zip(revealed) {
        if let Some(Value::Object(values)) = secret.pointer_mut(pointer) {
            let hidden = values.keys().filter(|name| !shown.contains(name));
            let hidden: Value = hidden.cloned().collect();
            values.retain(|name, _| shown.contains(name));
            secret[listing] = hidden;
        }
    }
    only(&secret, |_, value| !is_empty(value))
}

/// Gives an update of a Secret the values that it lists as hidden, or else those that the plugin
/// does not see.
pub fn keep_hidden(body: &mut Value, stored: &Value, seen: &Value) -> Result<(), Failure> {
    let [data, annotations] = HIDING_PLACES.map(|(listing, pointer)| {
        let mut values = json!({});
        for name in texts(body.get(listing).unwrap_or(&seen[listing])) {
            let missing = || invalid(format!("{listing} names {name:?}, which the Secret lacks"));
            values[&name] = at(stored, pointer).get(&name).ok_or_else(missing)?.clone();
        }
        for (name, value) in entries(at(body, pointer)) {
            values[name] = value.clone();
        }
        Ok::<_, Failure>(values)
    });
    body["data"] = data?;
    body["metadata"]["annotations"] = annotations?;
    Ok(())
}
