//! Keeps a Secret's values from a plugin. The values of its annotations count too, since many tools
//! copy the data there.

use oarlock_contract::kube::{HIDDEN_ANNOTATIONS, HIDDEN_KEYS};
use serde_json::{Map, Value};

/// The Secret with a host's key for fingerprints. No rule reaches one of this name in any
/// namespace, so the keys of other installations are safe too.
pub const FINGERPRINT_KEY: &str = "oarlock-fingerprint-key";

/// Followed by an installation's name, the Secret with its CA for webhooks. No rule reaches these
/// either.
pub const WEBHOOK_CA_PREFIX: &str = "oarlock-webhook-ca-";

/// The annotations that were taken out of a Secret. A cached Secret is shared, so each plugin gets
/// back its own part.
#[derive(Clone, PartialEq)]
pub struct Annotations(Map<String, Value>);

impl Annotations {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// The bytes of their values.
    pub fn size(&self) -> usize {
        self.0
            .values()
            .filter_map(Value::as_str)
            .map(str::len)
            .sum()
    }

    /// Puts those that are revealed into the Secret, and lists the rest as hidden.
    pub fn restore(&self, secret: &mut Map<String, Value>, reveals: impl Fn(&str) -> bool) {
        let mut shown = Map::new();
        let mut hidden = Vec::new();
        for (name, value) in &self.0 {
            if reveals(name) {
                shown.insert(name.clone(), value.clone());
            } else {
                hidden.push(name.as_str());
            }
        }
        // The map stays even when it is empty, or a JSON Patch that adds one would wipe out what is
        // hidden.
        if let Some(annotations) = annotations_of(secret) {
            *annotations = shown;
        }
        secret.remove(HIDDEN_ANNOTATIONS);
        if !hidden.is_empty() {
            secret.insert(HIDDEN_ANNOTATIONS.into(), hidden.into());
        }
    }
}

impl std::fmt::Debug for Annotations {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.names()).finish()
    }
}

/// Hides every annotation, and returns them if there are any.
pub fn take_annotations(secret: &mut Map<String, Value>) -> Option<Annotations> {
    let annotations = Annotations(std::mem::take(annotations_of(secret)?));
    annotations.restore(secret, |_| false);
    Some(annotations)
}

fn annotations_of(secret: &mut Map<String, Value>) -> Option<&mut Map<String, Value>> {
    secret
        .get_mut("metadata")?
        .get_mut("annotations")?
        .as_object_mut()
}

/// Moves the keys whose values are not revealed from `data` to the list of hidden keys.
pub fn redact_data(secret: &mut Map<String, Value>, reveals: impl Fn(&str) -> bool) {
    secret.remove("stringData");
    let Some(Value::Object(data)) = secret.remove("data") else {
        return;
    };
    let (shown, hidden): (Map<_, _>, Map<_, _>) =
        data.into_iter().partition(|(key, _)| reveals(key));
    if !shown.is_empty() {
        secret.insert("data".into(), shown.into());
    }
    if !hidden.is_empty() {
        secret.insert(HIDDEN_KEYS.into(), hidden.keys().cloned().collect());
    }
}

/// Hides the values of two states of a Secret, and shows only which of them differ.
pub fn mask(before: &mut Option<Value>, after: &mut Option<Value>) {
    let originals = [before.clone(), after.clone()].map(Option::unwrap_or_default);
    for (state, other, word) in [
        (before, &originals[1], "before"),
        (after, &originals[0], "after"),
    ] {
        let Some(secret) = state else { continue };
        for path in ["/data", "/stringData", "/metadata/annotations"] {
            let Some(Value::Object(values)) = secret.pointer_mut(path) else {
                continue;
            };
            for (key, value) in values {
                let counterpart = other.pointer(path).and_then(|values| values.get(key));
                let differs = counterpart.is_some_and(|counterpart| counterpart != value);
                *value = if differs {
                    format!("*** ({word})")
                } else {
                    "***".into()
                }
                .into();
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
            "metadata": {"annotations": {"copy": "aGlkZGVu", "note": "kept"}},
            "data": {"tls.key": "aGlkZGVu", "tls.crt": "c2hvd24="},
        });
        let fields = secret.as_object_mut().unwrap();
        redact_data(fields, |key| key == "tls.crt");
        take_annotations(fields)
            .unwrap()
            .restore(fields, |name| name == "note");
        let expected = json!({
            "metadata": {"annotations": {"note": "kept"}},
            "data": {"tls.crt": "c2hvd24="},
            "hiddenKeys": ["tls.key"],
            "hiddenAnnotations": ["copy"],
        });
        assert_eq!(secret, expected);
    }

    #[test]
    fn a_mask_shows_which_annotations_differ_and_no_value() {
        let secret =
            |copy: &str| Some(json!({"metadata": {"annotations": {"copy": copy, "note": "same"}}}));
        let mut before = secret("old");
        let mut after = secret("new");
        mask(&mut before, &mut after);
        assert_eq!(
            before.unwrap()["metadata"]["annotations"],
            json!({"copy": "*** (before)", "note": "***"})
        );
        assert_eq!(
            after.unwrap()["metadata"]["annotations"],
            json!({"copy": "*** (after)", "note": "***"})
        );
    }
}
