//! Three lines: a name pattern, a text, and the reconciled object's name. The matcher agrees with
//! an automaton.

use oarlock_policy::pattern::{matches, validate};

pub fn check(input: &str) {
    let [pattern, text, name] = input.splitn(3, '\n').collect::<Vec<_>>()[..] else {
        return;
    };
    if validate(pattern).is_err() {
        return;
    }
    let is_allowed = matches(pattern, text, Some(&crate::reconciling(name)));
    assert_eq!(is_allowed, accepts(pattern, text.as_bytes(), name));
    assert!(!is_allowed || matches(pattern, text, None));
}

/// Tracks every place in the text that the pattern so far can end at.
fn accepts(mut pattern: &str, text: &[u8], name: &str) -> bool {
    let mut ends = vec![0];
    while let Some(next) = pattern.chars().next() {
        let character = &pattern[..next.len_utf8()];
        // The next token of the pattern, and the text that it stands for.
        let (token, literal) = if pattern.starts_with("{name}") {
            ("{name}", name)
        } else if pattern.starts_with("{namespace}") {
            ("{namespace}", "team")
        } else {
            (character, character)
        };
        ends = match (token, ends.first()) {
            ("*", Some(first)) => (*first..=text.len()).collect(),
            _ => ends
                .iter()
                .filter(|end| text[**end..].starts_with(literal.as_bytes()))
                .map(|end| end + literal.len())
                .collect(),
        };
        pattern = &pattern[token.len()..];
    }
    ends.contains(&text.len())
}
