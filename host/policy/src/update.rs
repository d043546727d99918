//! Completes the body of an update with what the plugin could not see or may not change.
//!
//! A hidden value only ever goes back under the name that it has, so none can be moved.

use crate::Error;
use crate::body::Body;
use oarlock_contract::kube::{HIDDEN_ANNOTATIONS, HIDDEN_KEYS};
use oarlock_text::clip;
use serde_json::{Map, Value, json};

impl Body {
    /// For a subresource. The API server stores the body's metadata for many built-in kinds.
    pub fn keep_metadata(&mut self, stored: &Value) -> Result<(), Error> {
        if !stored["metadata"].is_object() {
            return Err(Error::invalid(
                "the object is nested too deeply to be updated: use a patch",
            ));
        }
        self.value["metadata"] = stored["metadata"].clone();
        Ok(())
    }

    /// Puts back the values of a stored Secret that the body lists as hidden. If it has no list,
    /// as when a typed client has dropped that, those are the ones that a read does not show.
    pub fn keep_hidden(
        &mut self,
        stored: &Value,
        shows_key: impl Fn(&str) -> bool,
        shows_annotation: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let keys = self.take_hidden(HIDDEN_KEYS, &stored["data"], shows_key)?;
        restore(&mut self.value["data"], keys)?;
        let annotations = &stored["metadata"]["annotations"];
        let annotations = self.take_hidden(HIDDEN_ANNOTATIONS, annotations, shows_annotation)?;
        restore(&mut self.value["metadata"]["annotations"], annotations)
    }

    /// Takes a list of names out of the body, and gives the stored values that it stands for.
    fn take_hidden(
        &mut self,
        list: &str,
        stored: &Value,
        is_shown: impl Fn(&str) -> bool,
    ) -> Result<Map<String, Value>, Error> {
        let mut values = stored.as_object().cloned().unwrap_or_default();
        let stated = self
            .value
            .as_object_mut()
            .and_then(|body| body.remove(list));
        let names: Option<Vec<String>> = serde_json::from_value(stated.unwrap_or_default())
            .map_err(|_| Error::invalid(format!("{list} must be a list of names")))?;
        let Some(names) = names else {
            values.retain(|name, _| !is_shown(name));
            return Ok(values);
        };
        let mut kept = Map::new();
        for name in names {
            if let Some(value) = values.remove(&name) {
                kept.insert(name, value);
            } else if !kept.contains_key(&name) {
                return Err(Error::invalid(format!(
                    "{list} names {:?}, which the Secret does not have: an update cannot rename \
                     or copy a hidden value",
                    clip(&name, 100)
                )));
            }
        }
        Ok(kept)
    }

    /// Whether it says which version of the object it is to replace.
    pub fn has_version(&self) -> bool {
        self.stated_version().is_some()
    }

    pub fn without_version(&self) -> Self {
        let mut body = self.clone();
        if let Some(Value::Object(metadata)) = body.value.get_mut("metadata") {
            metadata.remove("resourceVersion");
        }
        body
    }
}

/// A value that the body gives wins over the stored one.
fn restore(field: &mut Value, kept: Map<String, Value>) -> Result<(), Error> {
    if field.is_null() {
        *field = json!({});
    }
    let Value::Object(values) = field else {
        return Err(Error::invalid(
            "a Secret's data and annotations must be JSON objects",
        ));
    };
    for (name, value) in kept {
        values.entry(name).or_insert(value);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::body::Mode;

    fn completed(body: Value) -> Result<Value, Error> {
        let stored = json!({
            "metadata": {"annotations": {"copy": "1", "shown": "2"}},
            "data": {"key": "3", "other": "4", "shown": "5"},
        });
        let mut body = Body::parse(Mode::Update, &body.to_string())?;
        let is_shown = |name: &str| name == "shown";
        body.keep_hidden(&stored, is_shown, is_shown)?;
        Ok(body.value)
    }

    #[test]
    fn without_a_list_all_that_is_hidden_stays() {
        let expected = json!({
            "metadata": {"annotations": {"copy": "1"}},
            "data": {"key": "3", "other": "new"},
        });
        let body = json!({"data": {"other": "new"}, "hiddenKeys": null});
        assert_eq!(completed(body), Ok(expected));
    }

    #[test]
    fn a_list_says_what_stays() {
        let expected = json!({"metadata": {"annotations": {}}, "data": {"key": "3", "shown": "5"}});
        let body = json!({"hiddenKeys": ["key", "shown", "key"], "hiddenAnnotations": []});
        assert_eq!(completed(body), Ok(expected));
    }

    #[test]
    fn a_value_cannot_get_another_name_or_place() {
        for body in [
            json!({"hiddenKeys": ["renamed"]}),
            json!({"hiddenKeys": ["copy"]}),
            json!({"hiddenAnnotations": ["key"]}),
            json!({"hiddenKeys": {"shown": "key"}}),
            json!({"data": []}),
        ] {
            assert!(matches!(completed(body), Err(Error::Invalid(_))));
        }
    }
}
