//! The body of a write: whether it fits its call, and what it does to labels, owners and
//! finalizers.

use super::Meta;
use crate::Error;
pub use crate::encoding::Pin;
use oarlock_contract::kube::{HIDDEN_ANNOTATIONS, HIDDEN_KEYS, PatchType};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::hash::BuildHasher;

/// All of the metadata that a write to a subresource keeps.
const IDENTITY: [&str; 4] = ["name", "namespace", "uid", "resourceVersion"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    Create,
    Apply,
    Patch(PatchType),
    Update,
}

/// What a call says that its body is.
pub struct Target<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: Option<&'a str>,
    pub name: Option<&'a str>,
    pub is_secret: bool,
    pub is_subresource: bool,
}

/// A parsed body. The server gets it serialized anew, so that it reads exactly what was checked.
#[derive(Clone)]
pub struct Body {
    pub mode: Mode,
    pub(crate) value: Value,
}

impl Body {
    pub fn parse(mode: Mode, text: &str) -> Result<Self, Error> {
        let value = oarlock_text::json::parse(text.as_bytes())
            .map_err(|error| Error::invalid(format!("the body: {error}")))?;
        let is_object = value.is_object() && value.get("metadata").is_none_or(Value::is_object);
        match mode {
            Mode::Patch(PatchType::Json) => {
                json_patch::Patch::deserialize(&value)
                    .map_err(|error| Error::invalid(format!("the patch: {error}")))?;
            }
            _ if !is_object => {
                return Err(Error::invalid(
                    "the body and its metadata must be JSON objects",
                ));
            }
            _ => {}
        }
        Ok(Self { mode, value })
    }

    /// A text field of the body's metadata.
    pub fn metadata(&self, field: &str) -> Option<&str> {
        self.value["metadata"][field]
            .as_str()
            .filter(|text| !text.is_empty())
    }

    /// The resource version that it sets, which the server takes as a precondition.
    pub fn stated_version(&self) -> Option<&str> {
        let sets_it = |operation: &&Value| {
            operation["path"] == "/metadata/resourceVersion"
                && (operation["op"] == "add" || operation["op"] == "replace")
        };
        match items(&self.value).filter(sets_it).last() {
            Some(operation) => operation["value"].as_str().filter(|text| !text.is_empty()),
            None => self.metadata("resourceVersion"),
        }
    }

    /// Equal bodies give the same, however their text was written.
    pub fn digest(&self, hasher: &impl BuildHasher) -> u64 {
        hasher.hash_one(&self.value)
    }

    /// Whether the object has every value that the body states, just as it is written there.
    pub fn is_part_of(&self, object: &Value) -> bool {
        is_part(&self.value, object)
    }

    /// Refuses a body that differs from its call or reaches past it, and fills in what the call
    /// implies.
    pub fn conform(&mut self, target: &Target) -> Result<(), Error> {
        let is_whole = matches!(self.mode, Mode::Create | Mode::Apply | Mode::Update);
        let object = match &mut self.value {
            Value::Object(object) => object,
            operations => {
                return items(operations)
                    .try_for_each(|operation| check_operation(operation, target));
            }
        };
        // An update's lists say which values stay.
        if target.is_secret && self.mode != Mode::Update {
            object.remove(HIDDEN_KEYS);
            object.remove(HIDDEN_ANNOTATIONS);
        }
        agree(object, "apiVersion", Some(target.api_version), is_whole)?;
        agree(object, "kind", Some(target.kind), is_whole)?;
        refuse_directives(object, |field| {
            !["apiVersion", "kind", "metadata"].contains(&field)
        })?;
        let Value::Object(metadata) = object.entry("metadata").or_insert_with(|| json!({})) else {
            return Ok(());
        };
        agree(metadata, "name", target.name, is_whole)?;
        agree(metadata, "namespace", target.namespace, is_whole)?;
        refuse_directives(metadata, |field| {
            ["finalizers", "ownerReferences"].contains(&field)
        })?;
        // The API server ignores the rest for custom resources, but stores it for many built-in
        // kinds.
        metadata.retain(|field, _| !target.is_subresource || IDENTITY.contains(&field.as_str()));
        Ok(())
    }

    /// Sets one key of a Secret's data.
    pub fn set_data(&mut self, key: &str, base64: String) -> Result<(), Error> {
        let data = self.object_at("data");
        let data = data.ok_or_else(|| {
            Error::invalid("a value can be filled only into an object whose data is one too")
        })?;
        data.insert(key.into(), base64.into());
        Ok(())
    }

    /// Sets the token of a TokenReview.
    pub fn set_token(&mut self, token: String) -> Result<(), Error> {
        let spec = self.object_at("spec");
        let spec = spec.ok_or_else(|| Error::invalid("a review's spec must be a JSON object"))?;
        spec.insert("token".into(), token.into());
        Ok(())
    }

    /// A field at the top, which is added if it is absent.
    fn object_at(&mut self, field: &str) -> Option<&mut Map<String, Value>> {
        let top = self.value.as_object_mut()?;
        top.entry(field)
            .or_insert_with(|| json!({}))
            .as_object_mut()
    }

    /// Whether the write might change this field of the metadata. An apply can also drop what it
    /// set before, which the grants allowed then.
    pub fn mentions(&self, field: &str) -> bool {
        let is_within = |at: &str| {
            at.strip_prefix("/metadata/")
                .is_some_and(|rest| rest.starts_with(field))
        };
        let in_operation = |operation: &Value| {
            operation["op"] != "test"
                && ["path", "from"]
                    .iter()
                    .filter_map(|end| operation[end].as_str())
                    .any(is_within)
        };
        // Strategic directives look like `$deleteFromPrimitiveList/finalizers`.
        let mut names = self.value["metadata"]
            .as_object()
            .into_iter()
            .flat_map(Map::keys);
        // An update drops what it leaves out.
        self.mode == Mode::Update
            || names.any(|name| name.ends_with(field))
            || items(&self.value).any(in_operation)
    }

    /// The finalizers that an apply takes a share in. A later apply could drop one by leaving it
    /// out.
    pub fn claimed_finalizers(&self) -> impl Iterator<Item = &str> {
        items(&self.value["metadata"]["finalizers"])
            .filter_map(Value::as_str)
            .filter(|_| self.mode == Mode::Apply)
    }

    /// The metadata after the write, if that can be known without a dry run.
    pub fn predict(&self, current: Option<&Meta>) -> Result<Option<Meta>, Error> {
        let stated = || match self.value.get("metadata") {
            Some(metadata) => Meta::deserialize(metadata)
                .map_err(|error| Error::invalid(format!("metadata: {error}"))),
            None => Ok(Meta::default()),
        };
        Ok(match (self.mode, current) {
            (Mode::Create | Mode::Update, _) | (_, None) => Some(stated()?),
            (Mode::Apply, Some(current)) => {
                Some(stated()?).filter(|stated| stated.restates(current))
            }
            (Mode::Patch(_), Some(_)) if Meta::FIELDS.iter().any(|field| self.mentions(field)) => {
                None
            }
            (Mode::Patch(_), Some(current)) => Some(current.clone()),
        })
    }

    /// The pin for an object with this uid and version, or for one that is absent. It fails if the
    /// body asks for another state.
    pub fn pin<'a>(&self, current: Option<(&'a str, &'a str)>) -> Result<Pin<'a>, Error> {
        let Some((uid, version)) = current else {
            return Ok(Pin::ABSENT);
        };
        let is_other_object = self.metadata("uid").is_some_and(|stated| stated != uid);
        let is_other_version = self
            .stated_version()
            .is_some_and(|stated| stated != version);
        if is_other_object || is_other_version {
            return Err(Error::Changed);
        }
        Ok(Pin {
            uid: Some(uid),
            version,
        })
    }
}

/// What is empty in the part may be absent from the whole.
fn is_part(part: &Value, whole: &Value) -> bool {
    match part {
        Value::Object(fields) => fields
            .iter()
            .all(|(name, value)| is_part(value, &whole[name])),
        Value::Array(items) => {
            let length = whole.as_array().map_or(0, Vec::len);
            let mut pairs = items.iter().zip(self::items(whole));
            items.len() == length && pairs.all(|(item, other)| is_part(item, other))
        }
        scalar => scalar == whole,
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Refuses a field that differs from the host call's, and fills in one that a whole object lacks.
fn agree(
    object: &mut Map<String, Value>,
    field: &str,
    wanted: Option<&str>,
    is_whole: bool,
) -> Result<(), Error> {
    let stated = object
        .get(field)
        .filter(|stated| !stated.is_null() && *stated != "");
    match stated {
        Some(stated) if stated.as_str() != wanted => {
            let wanted = wanted.map_or_else(|| "none".into(), |wanted| format!("{wanted:?}"));
            return Err(Error::invalid(format!(
                "the body's {field} is {stated}, but the call's is {wanted}"
            )));
        }
        Some(_) => {}
        None => {
            if is_whole && let Some(wanted) = wanted {
                object.insert(field.into(), wanted.into());
            }
        }
    }
    Ok(())
}

/// These would replace the metadata as a whole, or forge field ownership.
/// The API server takes a list's `$DIRECTIVE/FIELD` for plain `FIELD` where that is no list which
/// it merges.
fn refuse_directives(
    object: &Map<String, Value>,
    may_be_directed: fn(&str) -> bool,
) -> Result<(), Error> {
    let is_refused =
        |name: &&String| match name.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            Some((_, field)) => !may_be_directed(field),
            None => ["$patch", "$retainKeys", "managedFields"].contains(&name.as_str()),
        };
    match object.keys().find(is_refused) {
        Some(name) => Err(Error::denied(format!(
            "a write may not have {name} in its metadata or at its top"
        ))),
        None => Ok(()),
    }
}

fn check_operation(operation: &Value, target: &Target) -> Result<(), Error> {
    let text = |field| operation[field].as_str();
    let kind = text("op").unwrap_or_default();
    let path = text("path").unwrap_or_default();
    let changed_paths = match kind {
        "test" => Vec::new(),
        "move" => vec![path, text("from").unwrap_or_default()],
        _ => vec![path],
    };
    let changed = || changed_paths.iter().copied();
    let is_beyond_identity = |at: &str| {
        at.strip_prefix("/metadata/")
            .is_some_and(|field| !IDENTITY.contains(&field))
    };
    if target.is_subresource && changed().any(is_beyond_identity) {
        return Err(Error::denied(
            "a JSON Patch of a subresource may not change the object's metadata",
        ));
    }
    if changed()
        .any(|at| matches!(at, "" | "/metadata") || at.starts_with("/metadata/managedFields"))
    {
        return Err(Error::denied(
            "a JSON Patch may not change managedFields, or the metadata as a whole",
        ));
    }
    let is_public = [
        "/metadata/uid",
        "/metadata/resourceVersion",
        "/metadata/labels",
        "/metadata/finalizers",
    ]
    .iter()
    .any(|public| path.starts_with(public));
    if target.is_secret && (matches!(kind, "copy" | "move") || (kind == "test" && !is_public)) {
        return Err(Error::denied(format!(
            "JSON Patch `{kind}` could disclose a Secret's values: use add or remove"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: Target = Target {
        api_version: "v1",
        kind: "Secret",
        namespace: Some("a"),
        name: Some("b"),
        is_secret: true,
        is_subresource: false,
    };
    const JSON: Mode = Mode::Patch(PatchType::Json);
    const STRATEGIC: Mode = Mode::Patch(PatchType::Strategic);

    fn conformed(mode: Mode, value: Value) -> Result<Body, Error> {
        let mut body = Body::parse(mode, &value.to_string())?;
        body.conform(&SECRET).map(|()| body)
    }

    fn meta(value: Value) -> Meta {
        serde_json::from_value(value).unwrap()
    }

    #[test]
    fn a_whole_object_gets_the_identity_of_its_call() {
        let expected = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "b", "namespace": "a"}});
        assert_eq!(
            conformed(
                Mode::Apply,
                json!({"hiddenKeys": ["k"], "hiddenAnnotations": ["a"]})
            )
            .unwrap()
            .value,
            expected
        );
    }

    #[test]
    fn a_body_cannot_reach_past_its_call() {
        for (mode, value) in [
            (Mode::Create, json!({"kind": "ConfigMap"})),
            (Mode::Apply, json!({"metadata": {"name": "c"}})),
            (Mode::Apply, json!({"metadata": {"namespace": "c"}})),
            (Mode::Apply, json!([])),
            (STRATEGIC, json!({"metadata": null})),
            (STRATEGIC, json!({"metadata": {"managedFields": []}})),
            (STRATEGIC, json!({"metadata": {"$patch": "replace"}})),
            (
                JSON,
                json!([{"op": "replace", "path": "/metadata", "value": {}}]),
            ),
            (
                JSON,
                json!([{"op": "copy", "from": "/data/k", "path": "/metadata/annotations/k"}]),
            ),
            (
                JSON,
                json!([{"op": "test", "path": "/data/k", "value": "guess"}]),
            ),
            (
                JSON,
                json!([{"op": "test", "path": "/metadata/annotations", "value": {}}]),
            ),
        ] {
            assert!(conformed(mode, value.clone()).is_err(), "{value}");
        }
    }

    #[test]
    fn of_duplicate_keys_the_server_gets_only_the_one_that_was_checked() {
        let text = r#"{"metadata": {"name": "c", "labels": {"a": "1"}}, "m\u0065tadata": {"name": "c", "name": "b"}}"#;
        let mut body = Body::parse(STRATEGIC, text).unwrap();
        body.conform(&SECRET).unwrap();
        assert!(!body.mentions("labels"));
        assert_eq!(body.to_bytes(), br#"{"metadata":{"name":"b"}}"#);
    }

    #[test]
    fn a_body_is_part_of_an_object_that_only_adds_fields() {
        let object = json!({"spec": {"ports": [{"port": 80, "protocol": "TCP"}], "size": 1}});
        for (spec, expected) in [
            (
                json!({"ports": [{"port": 80}], "labels": {}, "args": [], "unset": null}),
                true,
            ),
            (json!({"ports": [{"port": 81}]}), false),
            (json!({"ports": []}), false),
            (json!({"size": null}), false),
            (json!({"size": {"of": 1}}), false),
        ] {
            let body = Body::parse(Mode::Apply, &json!({"spec": spec}).to_string()).unwrap();
            assert_eq!(body.is_part_of(&object), expected, "{spec}");
        }
    }

    #[test]
    fn a_result_is_predicted_only_where_it_is_certain() {
        let current = meta(json!({"labels": {"a": "1"}}));
        let predict = |mode, value| {
            conformed(mode, value)
                .unwrap()
                .predict(Some(&current))
                .unwrap()
        };
        assert_eq!(
            predict(STRATEGIC, json!({"data": {}})),
            Some(current.clone())
        );
        assert_eq!(
            predict(
                STRATEGIC,
                json!({"metadata": {"$deleteFromPrimitiveList/finalizers": ["f"]}})
            ),
            None
        );
        assert_eq!(
            predict(
                JSON,
                json!([{"op": "remove", "path": "/metadata/labels/a"}])
            ),
            None
        );
        assert_eq!(predict(Mode::Apply, json!({})), None);
        let relabelled = json!({"labels": {"a": "2"}});
        assert_eq!(
            predict(Mode::Apply, json!({"metadata": relabelled})),
            Some(meta(relabelled))
        );
    }
}
