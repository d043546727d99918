//! Patterns with `*`, `{name}` and `{namespace}`.

use std::net::Ipv4Addr;

const NAME: &str = "{name}";
pub const NAMESPACE: &str = "{namespace}";

/// The object being reconciled: the source of `{name}` and `{namespace}`, and the owner in `owned`.
/// A pattern with a placeholder that it cannot fill matches nothing. The default is a timer's, and
/// fills none.
#[derive(Clone, Debug, Default)]
pub struct Subject {
    pub namespace: Option<String>,
    pub name: String,
    pub uid: Option<String>,
}

impl Subject {
    fn fills(&self, pattern: &str) -> bool {
        let lacks_name = self.name.is_empty() && pattern.contains(NAME);
        let lacks_namespace = self.namespace.is_none() && pattern.contains(NAMESPACE);
        !lacks_name && !lacks_namespace
    }
}

/// Whether a list of patterns, in which none stands for all, can match any text.
pub fn can_match(patterns: &[String], subject: Option<&Subject>) -> bool {
    let is_filled = |pattern: &String| subject.is_none_or(|subject| subject.fills(pattern));
    patterns.is_empty() || patterns.iter().any(is_filled)
}

/// Refuses braces that are no placeholder, which would otherwise match nothing without a word.
pub fn validate(pattern: &str) -> Result<(), String> {
    if pattern
        .replace(NAME, "")
        .replace(NAMESPACE, "")
        .contains(['{', '}'])
    {
        return Err(format!(
            "{pattern:?} has an unknown placeholder: use {NAME} or {NAMESPACE}"
        ));
    }
    Ok(())
}

/// Checks a pattern for a Secret, which has the form `NAMESPACE/SECRET`.
pub fn validate_secret(pattern: &str) -> Result<(), String> {
    if pattern.matches('/').count() != 1 {
        return Err(format!(
            "{pattern:?} must look like NAMESPACE/SECRET, such as {{namespace}}/my-secret"
        ));
    }
    validate(pattern)
}

pub fn is_literal(pattern: &str) -> bool {
    !pattern.contains(['*', '{'])
}

pub fn has_placeholder(pattern: &str) -> bool {
    pattern.contains('{')
}

pub fn matches(pattern: &str, text: &str, subject: Option<&Subject>) -> bool {
    if is_literal(pattern) {
        pattern == text
    } else {
        glob(&pieces(pattern, subject), text)
    }
}

/// Like [`matches()`], but a wildcard stays within one label, which is not empty, and never matches
/// an IPv6 address. A pattern such as `10.*.*.*` matches only addresses, since anyone can have a
/// name like `10.a.example.com`.
pub fn matches_host(pattern: &str, host: &str, subject: Option<&Subject>) -> bool {
    let pieces = pieces(pattern, subject);
    let separators = |text: &str| text.matches(['.', ':']).count();
    let is_numeric = pattern.contains(|c: char| c.is_ascii_digit())
        && pattern
            .chars()
            .all(|c| c.is_ascii_digit() || ".*".contains(c));
    let labels = host
        .strip_suffix('.')
        .filter(|_| pattern.ends_with('.'))
        .unwrap_or(host);
    pieces.iter().map(|piece| separators(piece)).sum::<usize>() == separators(host)
        && (!is_numeric || host.parse::<Ipv4Addr>().is_ok())
        && !labels.split('.').any(str::is_empty)
        && glob(&pieces, host)
}

pub fn any(patterns: &[String], text: &str, subject: Option<&Subject>) -> bool {
    patterns
        .iter()
        .any(|pattern| matches(pattern, text, subject))
}

/// An empty list of patterns matches everything.
pub fn any_or_empty(patterns: &[String], text: &str, subject: Option<&Subject>) -> bool {
    patterns.is_empty() || any(patterns, text, subject)
}

/// The one text that a pattern matches, if there is just one.
pub fn resolve(pattern: &str, subject: Option<&Subject>) -> Option<String> {
    <[String; 1]>::try_from(pieces(pattern, subject))
        .ok()
        .map(|[text]| text)
}

/// The texts between wildcards. An object's name goes in as text, even if it holds a `*` or a
/// placeholder.
fn pieces(pattern: &str, subject: Option<&Subject>) -> Vec<String> {
    let Some(subject) = subject else {
        return pattern
            .replace(NAME, "*")
            .replace(NAMESPACE, "*")
            .split('*')
            .map(str::to_owned)
            .collect();
    };
    if !subject.fills(pattern) {
        return Vec::new();
    }
    let namespace = subject.namespace.as_deref().unwrap_or_default();
    pattern
        .split('*')
        .map(|piece| {
            piece
                .replace(NAMESPACE, namespace)
                .replace(NAME, &subject.name)
        })
        .collect()
}

fn glob(pieces: &[String], text: &str) -> bool {
    match pieces {
        [] => false,
        [only] => only == text,
        [first, middle @ .., last] => text
            .strip_prefix(first.as_str())
            .and_then(|rest| rest.strip_suffix(last.as_str()))
            .and_then(|rest| {
                middle
                    .iter()
                    .try_fold(rest, |rest, piece| Some(rest.split_once(piece.as_str())?.1))
            })
            .is_some(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subject(name: &str) -> Subject {
        Subject {
            namespace: Some("team".into()),
            name: name.into(),
            uid: None,
        }
    }

    #[test]
    fn wildcards_and_placeholders_match() {
        let subject = subject("db");
        for (pattern, text, expected) in [
            ("k3k-*-bootstrap", "k3k-a-b-bootstrap", true),
            ("k3k-*-bootstrap", "k3k-bootstrap", false),
            ("*a*a*", "ba", false),
            ("*", "", true),
            ("{namespace}-{name}-*", "team-db-0", true),
            ("{name}", "db2", false),
        ] {
            assert_eq!(
                matches(pattern, text, Some(&subject)),
                expected,
                "{pattern} {text}"
            );
        }
        assert!(matches("{name}-tls", "any-tls", None));
    }

    #[test]
    fn a_placeholder_that_the_subject_cannot_fill_matches_nothing() {
        let timer = Subject::default();
        let cluster_scoped = Subject {
            namespace: None,
            ..subject("db")
        };
        for pattern in ["{name}*", "*{namespace}", "{namespace}{name}"] {
            for text in ["", "db"] {
                assert!(!matches(pattern, text, Some(&timer)), "{pattern} {text}");
                assert!(
                    !matches_host(pattern, text, Some(&timer)),
                    "{pattern} {text}"
                );
            }
            assert!(!can_match(&[pattern.into()], Some(&timer)));
        }
        assert!(!matches("*{namespace}", "db", Some(&cluster_scoped)));
        assert!(matches("{name}*", "db", Some(&cluster_scoped)));
        assert!(matches("d*", "db", Some(&timer)));
    }

    #[test]
    fn an_objects_name_is_never_a_pattern() {
        assert!(!matches("{name}", "other", Some(&subject("*"))));
        assert!(!matches("{name}", "team", Some(&subject("{namespace}"))));
    }
}
