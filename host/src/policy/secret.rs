//! Keeps a Secret's values from a plugin.

use oarlock_contract::kube::HIDDEN_KEYS;
use serde_json::{Map, Value};

/// Annotations in which tools keep a copy of the whole object.
const COPIES: [&str; 3] =
    ["kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"];

/// Moves the keys whose values are not revealed from `data` to the list of hidden keys.
pub fn redact(secret: &mut Map<String, Value>, reveals: impl Fn(&str) -> bool) {
    drop_copies(secret);
    secret.remove("stringData");
    let Some(Value::Object(data)) = secret.remove("data") else { return };
    let (shown, hidden): (Map<_, _>, Map<_, _>) = data.into_iter().partition(|(key, _)| reveals(key));
    if !shown.is_empty() {
        secret.insert("data".into(), shown.into());
    }
    if !hidden.is_empty() {
        secret.insert(HIDDEN_KEYS.into(), hidden.keys().cloned().collect());
    }
}

fn drop_copies(secret: &mut Map<String, Value>) {
    let annotations = secret.get_mut("metadata").and_then(|metadata| metadata.get_mut("annotations"));
    if let Some(Value::Object(annotations)) = annotations {
        annotations.retain(|name, _| !COPIES.contains(&name.as_str()));
    }
}

/// Hides the values of two states of a Secret, and shows only which of them differ.
pub fn mask(before: &mut Option<Value>, after: &mut Option<Value>) {
    let originals = [before.clone(), after.clone()].map(Option::unwrap_or_default);
    for (state, other, word) in [(before, &originals[1], "before"), (after, &originals[0], "after")] {
        let Some(Value::Object(secret)) = state else { continue };
        drop_copies(secret);
        for (field, data) in secret.iter_mut().filter(|(field, _)| ["data", "stringData"].contains(&field.as_str())) {
            for (key, value) in data.as_object_mut().into_iter().flatten() {
                let differs = other[field].get(key).is_some_and(|other| other != value);
                *value = if differs { format!("*** ({word})") } else { "***".into() }.into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_revealed_values_stay() {
        let mut secret = json!({
            "metadata": {"annotations": {COPIES[0]: "aGlkZGVu", "note": "kept"}},
            "data": {"tls.key": "aGlkZGVu", "tls.crt": "c2hvd24="},
        });
        redact(secret.as_object_mut().unwrap(), |key| key == "tls.crt");
        let expected = json!({
            "metadata": {"annotations": {"note": "kept"}},
            "data": {"tls.crt": "c2hvd24="},
            "hiddenKeys": ["tls.key"],
        });
        assert_eq!(secret, expected);
    }
}
