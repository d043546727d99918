//! Which objects a list keeps. Label selectors and indexes are read as the host reads them.

use super::failures::{invalid, unknowable};
use super::kinds::KindFacts;
use super::values::{at, entries, items, text, texts};
use oarlock_contract::Failure;
use oarlock_contract::selector::Selector;
use serde_json::Value;

pub type Test = Box<dyn Fn(&Value) -> bool>;

pub fn label_test(selector: &str) -> Result<Test, Failure> {
    let selector = selector.parse::<Selector>();
    let selector = selector.map_err(|error| invalid(format!("labelSelector: {error}")))?;
    Ok(Box::new(move |candidate| {
        selector.matches(|key| candidate["metadata"]["labels"][key].as_str())
    }))
}

/// For a selector in an object, with `matchLabels` and `matchExpressions`.
pub fn selects(selector: &Value, candidate: &Value) -> bool {
    let labels = &candidate["metadata"]["labels"];
    let meets = |expression: &Value| {
        let label = labels[text(&expression["key"])].as_str();
        let is_listed =
            label.is_some_and(|label| texts(&expression["values"]).contains(&label.into()));
        match text(&expression["operator"]) {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            _ => label.is_none(),
        }
    };
    entries(&selector["matchLabels"]).all(|(key, value)| labels[key] == *value)
        && items(&selector["matchExpressions"]).iter().all(meets)
}

pub fn field_tests(kind: &KindFacts, selector: &str) -> Result<Vec<Test>, Failure> {
    if selector.contains('\\') {
        unknowable!("what an escape in a field selector matches");
    }
    let terms = selector.split(',').filter(|term| !term.is_empty());
    terms.map(|term| field_test(kind, term)).collect()
}

fn field_test(kind: &KindFacts, term: &str) -> Result<Test, Failure> {
    let parts = ["!=", "==", "="]
        .into_iter()
        .find_map(|operator| term.split_once(operator));
    let Some((field, wanted)) = parts.filter(|(_, wanted)| !wanted.contains('=')) else {
        return Err(invalid(format!(
            "fieldSelector: {term:?} is not FIELD=VALUE or FIELD!=VALUE"
        )));
    };
    let resource = &kind.resource;
    let default = match kind.selectable.get(field) {
        Some(default) => default.clone(),
        None if ["metadata.name", "metadata.namespace"].contains(&field) => "".into(),
        None if kind.selectable.is_null() => {
            unknowable!("whether {resource} can be selected by {field}")
        }
        None => {
            return Err(invalid(format!(
                "fieldSelector: {resource} cannot be selected by {field}"
            )));
        }
    };
    let is_negated = term.contains("!=");
    let pointer = format!("/{}", field.replace('.', "/"));
    let wanted = wanted.to_owned();
    Ok(Box::new(move |candidate| {
        let found = match (at(candidate, &pointer), &default) {
            (Value::Null, Value::Null) => unknowable!("the default at {pointer}"),
            (Value::String(found), _) | (Value::Null, Value::String(found)) => found.clone(),
            (other, _) => other.to_string(),
        };
        (found == wanted) != is_negated
    }))
}
