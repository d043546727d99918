//! Applies a field selector in the host, as far as that is sure to give the server's answer.
//!
//! A selector's field is the path of a string in the object. A few are named otherwise, or have a
//! default, so an object that lacks the string leaves the answer open.

use super::object::Object;

pub fn selects(selector: &str, object: &Object) -> Option<bool> {
    if selector.is_empty() {
        return Some(true);
    }
    if selector.contains('\\') {
        return None;
    }
    let fields = object.value();
    let mut verdict = Some(true);
    for term in selector.split(',') {
        let (field, wanted) = term.split_once('=')?;
        let wants_equal = !field.ends_with('!');
        let pointer = format!("/{}", field.trim_end_matches('!').replace('.', "/"));
        let wanted = wanted.strip_prefix('=').unwrap_or(wanted);
        match fields.pointer(&pointer).and_then(|value| value.as_str()) {
            Some(actual) if (actual == wanted) != wants_equal => return Some(false),
            Some(_) => {}
            None => verdict = None,
        }
    }
    verdict
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cluster::object::fixture;

    #[test]
    fn only_strings_that_the_object_has_decide() {
        let pod = fixture(
            "a",
            1,
            serde_json::json!({"nodeName": "n1", "hostNetwork": true}),
        );
        for (selector, expected) in [
            ("metadata.name=a,spec.nodeName==n1", Some(true)),
            ("spec.nodeName!=n2", Some(true)),
            ("spec.nodeName!=n1", Some(false)),
            ("status.phase=Running,metadata.name=b", Some(false)),
            ("metadata.name=a,status.phase!=Running", None),
            ("spec.hostNetwork=true", None),
            (r"metadata.name=a\,b", None),
        ] {
            assert_eq!(selects(selector, &pod), expected, "{selector}");
        }
    }
}
