//! Label selectors, as kubectl writes them.

use crate::names::{is_label_key, is_label_value};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// A parsed label selector. Two spellings of one selector compare equal. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(BTreeSet<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Requirement {
    key: String,
    negated: bool,
    /// Empty when only the key's presence is tested.
    values: BTreeSet<String>,
}

/// The part of a selector that could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(String);

impl Selector {
    /// Whether an object matches, given a lookup of its labels.
    pub fn matches<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(
            |Requirement {
                 key,
                 negated,
                 values,
             }| {
                label(key).is_some_and(|value| values.is_empty() || values.contains(value))
                    != *negated
            },
        )
    }

    /// Whether every object matches.
    pub fn selects_all(&self) -> bool {
        self.0.is_empty()
    }

    /// True only if every object that matches this selector also matches `other`.
    pub fn implies(&self, other: &Self) -> bool {
        other
            .0
            .iter()
            .all(|wanted| self.0.iter().any(|known| known.implies(wanted)))
    }
}

impl Requirement {
    fn implies(&self, other: &Self) -> bool {
        let narrower = || {
            other.values.is_empty()
                || (!self.values.is_empty() && self.values.is_subset(&other.values))
        };
        self == other || (self.key == other.key && !self.negated && !other.negated && narrower())
    }

    fn parse(text: &str) -> Option<Self> {
        let (key, negated, values): (&str, bool, Vec<&str>) = if let Some((head, list)) =
            text.split_once('(')
        {
            let (key, operator) = head.trim_end().rsplit_once(char::is_whitespace)?;
            let negated = ["in", "notin"].iter().position(|word| *word == operator)? == 1;
            (key, negated, list.strip_suffix(')')?.split(',').collect())
        } else if let Some((key, value)) = text.split_once("!=") {
            (key, true, vec![value])
        } else if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
            (key, false, vec![value])
        } else {
            text.strip_prefix('!')
                .map_or((text, false, vec![]), |key| (key, true, vec![]))
        };
        let key = key.trim();
        let values: BTreeSet<String> = values
            .into_iter()
            .map(|value| value.trim().to_owned())
            .collect();
        let valid = is_label_key(key) && values.iter().all(|value| is_label_value(value));
        valid.then(|| Self {
            key: key.to_owned(),
            negated,
            values,
        })
    }
}

impl FromStr for Selector {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut in_list = false;
        text.split(|character| {
            in_list = character == '(' || (in_list && character != ')');
            character == ',' && !in_list
        })
        .map(|part| {
            Requirement::parse(part.trim()).ok_or_else(|| ParseError(part.trim().to_owned()))
        })
        .collect::<Result<_, _>>()
        .map(Self)
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (
            position,
            Requirement {
                key,
                negated,
                values,
            },
        ) in self.0.iter().enumerate()
        {
            let separator = if position == 0 { "" } else { "," };
            let (bang, not) = if *negated { ("!", "not") } else { ("", "") };
            let list = values
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(",");
            match values.len() {
                0 => write!(f, "{separator}{bang}{key}")?,
                1 => write!(f, "{separator}{key}{bang}={list}")?,
                _ => write!(f, "{separator}{key} {not}in ({list})")?,
            }
        }
        Ok(())
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} is not a label requirement: write KEY, !KEY, KEY=VALUE, KEY!=VALUE or KEY in (A,B), \
             with a key and values that a label can have",
            self.0
        )
    }
}

impl std::error::Error for ParseError {}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Selector {
        text.parse().unwrap()
    }

    #[test]
    fn every_operator_matches_as_in_kubernetes() {
        let label = |key: &str| (key == "a.io/role").then_some("server");
        for text in [
            "",
            "a.io/role",
            "a.io/role==server",
            "a.io/role in (x, server),!b",
            "b!=x",
            "b notin (x,y)",
        ] {
            assert!(parse(text).matches(label), "{text}");
        }
        for text in [
            "b",
            "!a.io/role",
            "a.io/role=",
            "a.io/role!=server",
            "a.io/role notin (server)",
            "a.io/role,b",
        ] {
            assert!(!parse(text).matches(label), "{text}");
        }
    }

    #[test]
    fn spellings_of_one_selector_are_equal() {
        let selector = parse(" z , b in (y,x), a == 1, c notin (2), !d");
        assert_eq!(selector.to_string(), "a=1,b in (x,y),c!=2,!d,z");
        assert_eq!(parse(&selector.to_string()), selector);
    }

    #[test]
    fn malformed_text_is_refused() {
        for text in [
            "a b",
            "a=b=c",
            "a in x",
            "a in (x",
            "a,",
            "=x",
            "a=b&c",
            "a has (x)",
            "a/b/c",
            "!a=b",
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }

    #[test]
    fn keys_and_values_must_be_those_of_labels() {
        let longest = "a".repeat(63);
        assert!(
            format!("a.io/{longest}={longest}")
                .parse::<Selector>()
                .is_ok()
        );
        for text in [
            "-a",
            "a/",
            "/a",
            "A/b",
            "a=b-",
            "a in (b,.c)",
            &format!("{longest}a"),
            &format!("a={longest}a"),
        ] {
            assert!(text.parse::<Selector>().is_err(), "{text}");
        }
    }

    #[test]
    fn a_narrower_selector_implies_a_wider_one() {
        for (narrow, wide) in [
            ("a=1", "a"),
            ("a=1,b", "a in (1,2)"),
            ("!a", "!a"),
            ("a", ""),
        ] {
            assert!(parse(narrow).implies(&parse(wide)), "{narrow} {wide}");
        }
        for (first, second) in [
            ("a", "a=1"),
            ("", "a"),
            ("a!=1", "a"),
            ("a=1", "b=1"),
            ("a=1", "a!=1"),
        ] {
            assert!(!parse(first).implies(&parse(second)), "{first} {second}");
        }
    }
}
