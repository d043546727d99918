//! What a mutating hook may change in an object.

use crate::kube::covers;
use crate::{Error, Meta, Rules};
use oarlock_contract::grants::KubeRule;
use oarlock_contract::kube::{HIDDEN_ANNOTATIONS, HIDDEN_KEYS};
use serde::Deserialize;
use serde_json::{Map, Value};

/// Stands for a hidden value on both sides of a change, so that no patch touches it.
const PLACEHOLDER: &str = "***";

/// An object as a hook saw it, and as the hook wants it.
pub struct Mutation {
    pub before: Value,
    pub after: Value,
}

impl Mutation {
    /// Refuses a hook that makes it another object, and puts back what one may leave out.
    pub fn new(before: Value, mut after: Value) -> Result<Self, Error> {
        if !after["metadata"].is_object() {
            return Err(Error::invalid(
                "the object that it returned has no metadata",
            ));
        }
        if let Some(metadata) = after["metadata"].as_object_mut() {
            metadata.remove("managedFields");
        }
        keep(&before, &mut after, "apiVersion")?;
        keep(&before, &mut after, "kind")?;
        keep(&before["metadata"], &mut after["metadata"], "namespace")?;
        Ok(Self { before, after })
    }

    /// For a Secret: keeps each hidden value where it is, and the Secret out of the plugin's own
    /// reach.
    pub fn guarding_secret(mut self, grants: &Rules) -> Result<Self, Error> {
        let Self { before, after } = &mut self;
        keep(before, after, "type")?;
        for field in ["name", "generateName"] {
            keep(&before["metadata"], &mut after["metadata"], field)?;
        }
        check_reach(before, after, grants)?;

        let keys = take_names(before, after, HIDDEN_KEYS);
        let annotations = take_names(before, after, HIDDEN_ANNOTATIONS);
        // The API server moves `stringData` into `data`.
        refuse_hidden(&after["stringData"], &keys)?;
        refuse_hidden(&after["data"], &keys)?;
        refuse_hidden(&after["metadata"]["annotations"], &annotations)?;
        for secret in [before, after] {
            fill(secret, "data", &keys);
            fill(&mut secret["metadata"], "annotations", &annotations);
        }
        Ok(self)
    }
}

/// `after` is an object.
fn keep(before: &Value, after: &mut Value, field: &str) -> Result<(), Error> {
    match (&before[field], &after[field]) {
        (old, new) if old == new => Ok(()),
        (old, Value::Null) => {
            after[field] = old.clone();
            Ok(())
        }
        _ => Err(Error::denied(format!("it may not change the {field}"))),
    }
}

fn check_reach(before: &Value, after: &Value, grants: &Rules) -> Result<(), Error> {
    let meta = |secret: &Value| {
        let meta = Meta::deserialize(&secret["metadata"]);
        meta.map_err(|_| Error::invalid("the labels or owners that it returned are malformed"))
    };
    let old = meta(before)?;
    let new = meta(after)?;
    let has_new_owner = new.owners.iter().any(|owner| !old.is_owned_by(&owner.uid));
    let is_for_secrets = |rule: &KubeRule| {
        let mut verbs = rule.verbs.iter();
        verbs.any(|verb| covers(rule, "", "secrets", *verb))
    };
    for (rule, selector) in grants.kube().filter(|(rule, _)| is_for_secrets(rule)) {
        let enters_selector = new.matches(selector) && !old.matches(selector);
        if enters_selector || (rule.owned && has_new_owner) {
            return Err(Error::denied(
                "it may not give a Secret labels or owners that bring it under one of the \
                 plugin's own kube rules",
            ));
        }
    }
    Ok(())
}

/// Removes a list of hidden names from both sides, and gives the one that the host wrote.
fn take_names(before: &mut Value, after: &mut Value, list: &str) -> Vec<String> {
    let remove = |secret: &mut Value| secret.as_object_mut()?.remove(list);
    remove(after);
    let names = remove(before).map(serde_json::from_value);
    names.and_then(Result::ok).unwrap_or_default()
}

fn refuse_hidden(values: &Value, hidden: &[String]) -> Result<(), Error> {
    match hidden.iter().find(|name| values.get(name).is_some()) {
        Some(name) => Err(Error::denied(format!(
            "it may not set {name:?}, whose value in the Secret is hidden from it"
        ))),
        None => Ok(()),
    }
}

fn fill(parent: &mut Value, field: &str, hidden: &[String]) {
    for name in hidden {
        let values = &mut parent[field];
        if !values.is_object() {
            *values = Map::new().into();
        }
        values[name] = PLACEHOLDER.into();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn secret() -> Value {
        json!({
            "apiVersion": "v1", "kind": "Secret", "type": "Opaque",
            "metadata": {"name": "db", "namespace": "team", "annotations": {}},
            "hiddenKeys": ["password"], "hiddenAnnotations": ["copy"],
        })
    }

    fn mutate(change: impl FnOnce(&mut Value)) -> Result<Mutation, Error> {
        let rule = json!({
            "apiGroups": [""], "resources": ["secrets"], "verbs": ["get"],
            "selector": "mine", "reveal": true,
        });
        let grants = serde_json::from_value(json!({"kube": [rule]})).unwrap();
        let mut after = secret();
        change(&mut after);
        Mutation::new(secret(), after)?.guarding_secret(&Rules::new(grants, vec![]).unwrap())
    }

    #[test]
    fn hidden_values_stay_whatever_a_hook_leaves_out() {
        let mutation = mutate(|secret| *secret = json!({"metadata": {}, "data": 7})).unwrap();
        assert_eq!(mutation.after, mutation.before);
        assert_eq!(mutation.after["data"], json!({"password": "***"}));

        let mutation = mutate(|secret| secret["data"] = json!({"user": "YQ=="})).unwrap();
        let data = json!({"password": "***", "user": "YQ=="});
        assert_eq!(mutation.after["data"], data);
    }

    #[test]
    fn a_hook_neither_replaces_a_hidden_value_nor_moves_the_secret() {
        let changes: [fn(&mut Value); 9] = [
            |secret| secret["data"] = json!({"password": ""}),
            |secret| secret["stringData"] = json!({"password": ""}),
            |secret| secret["metadata"]["annotations"]["copy"] = "".into(),
            |secret| secret["metadata"]["name"] = "mine".into(),
            |secret| secret["metadata"]["generateName"] = "mine-".into(),
            |secret| secret["metadata"]["namespace"] = "mine".into(),
            |secret| secret["metadata"]["labels"] = json!({"mine": "yes"}),
            |secret| secret["type"] = "kubernetes.io/service-account-token".into(),
            |secret| *secret = json!([]),
        ];
        for (index, change) in changes.into_iter().enumerate() {
            assert!(mutate(change).is_err(), "change {index}");
        }
        assert!(mutate(|secret| secret["metadata"]["labels"] = json!({"a": "b"})).is_ok());
    }
}
