//! Three lines: a name pattern, a text, and the reconciled object's name. The matcher agrees with an automaton.

use serde_json::json;

pub fn check(input: &str) {
    let [pattern, text, name] = input.splitn(3, '\n').collect::<Vec<_>>()[..] else { return };
    let Some(policy) = crate::allowing(json!({"render": [{"renderers": [pattern]}]}), name) else { return };
    let is_allowed = policy.permit_render(text).is_ok();
    assert_eq!(is_allowed, accepts(pattern, text.as_bytes(), name));
    assert!(!is_allowed || policy.for_any_object().permit_render(text).is_ok());
}

/// Tracks every place in the text that the pattern so far can end at.
fn accepts(mut pattern: &str, text: &[u8], name: &str) -> bool {
    let mut ends = vec![0];
    while let Some(next) = pattern.chars().next() {
        let placeholder = [("{name}", name), ("{namespace}", "team")].into_iter().find(|it| pattern.starts_with(it.0));
        let (token, literal) = placeholder.unwrap_or((&pattern[..next.len_utf8()], &pattern[..next.len_utf8()]));
        ends = match (token, ends.first()) {
            ("*", Some(first)) => (*first..=text.len()).collect(),
            _ => ends
                .iter()
                .filter(|at| text[**at..].starts_with(literal.as_bytes()))
                .map(|at| at + literal.len())
                .collect(),
        };
        pattern = &pattern[token.len()..];
    }
    ends.contains(&text.len())
}
