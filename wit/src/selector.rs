//! Label selectors, as kubectl writes them.

use crate::names::{is_label_key, is_label_value};
use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// A parsed label selector. Two spellings of one selector compare equal. The default selects
/// everything.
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
        self.0
            .iter()
            .all(|requirement| requirement.matches(label(&requirement.key)))
    }

    /// Whether every object matches.
    pub fn selects_all(&self) -> bool {
        self.0.is_empty()
    }

    /// As the `matchExpressions` of a Kubernetes label selector.
    pub fn expressions(&self) -> Vec<serde_json::Value> {
        self.0.iter().map(Requirement::expression).collect()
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
    /// Whether an object matches, given its value for this requirement's key.
    fn matches(&self, label: Option<&str>) -> bool {
        let is_listed =
            label.is_some_and(|value| self.values.is_empty() || self.values.contains(value));
        if self.negated { !is_listed } else { is_listed }
    }

    fn expression(&self) -> serde_json::Value {
        let operator = match (self.values.is_empty(), self.negated) {
            (true, false) => "Exists",
            (true, true) => "DoesNotExist",
            (false, false) => "In",
            (false, true) => "NotIn",
        };
        serde_json::json!({"key": self.key, "operator": operator, "values": self.values})
    }

    fn implies(&self, other: &Self) -> bool {
        if self == other {
            return true;
        }
        if self.key != other.key || self.negated || other.negated {
            return false;
        }
        other.values.is_empty() || (!self.values.is_empty() && self.values.is_subset(&other.values))
    }

    fn parse(text: &str) -> Option<Self> {
        if let Some((head, list)) = text.split_once('(') {
            let (key, operator) = head.trim_end().rsplit_once(char::is_whitespace)?;
            let values: Vec<&str> = list.strip_suffix(')')?.split(',').collect();
            return match operator {
                "in" => Self::new(key, &values),
                "notin" => Self::new(key, &values).map(Self::negate),
                _ => None,
            };
        }
        if let Some((key, value)) = text.split_once("!=") {
            return Self::new(key, &[value]).map(Self::negate);
        }
        if let Some((key, value)) = text.split_once("==").or_else(|| text.split_once('=')) {
            return Self::new(key, &[value]);
        }
        match text.strip_prefix('!') {
            Some(key) => Self::new(key, &[]).map(Self::negate),
            None => Self::new(text, &[]),
        }
    }

    /// `None` if no label can have the key or one of the values.
    fn new(key: &str, values: &[&str]) -> Option<Self> {
        let key = key.trim().to_owned();
        let values: BTreeSet<String> = values.iter().map(|value| value.trim().to_owned()).collect();
        if !is_label_key(&key) || !values.iter().all(|value| is_label_value(value)) {
            return None;
        }
        Some(Self {
            key,
            negated: false,
            values,
        })
    }

    fn negate(mut self) -> Self {
        self.negated = !self.negated;
        self
    }
}

impl FromStr for Selector {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        let mut requirements = BTreeSet::new();
        for part in split_requirements(text) {
            let part = part.trim();
            let requirement =
                Requirement::parse(part).ok_or_else(|| ParseError(part.to_owned()))?;
            requirements.insert(requirement);
        }
        Ok(Self(requirements))
    }
}

/// Splits at each comma that is not in a list of values.
fn split_requirements(text: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut in_list = false;
    for (position, character) in text.char_indices() {
        match character {
            '(' => in_list = true,
            ')' => in_list = false,
            ',' if !in_list => {
                parts.push(&text[start..position]);
                start = position + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let requirements: Vec<String> = self.0.iter().map(Requirement::to_string).collect();
        f.write_str(&requirements.join(","))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        let values: Vec<&str> = self.values.iter().map(String::as_str).collect();
        match values.as_slice() {
            [] if self.negated => write!(f, "!{key}"),
            [] => write!(f, "{key}"),
            [value] if self.negated => write!(f, "{key}!={value}"),
            [value] => write!(f, "{key}={value}"),
            _ if self.negated => write!(f, "{key} notin ({})", values.join(",")),
            _ => write!(f, "{key} in ({})", values.join(",")),
        }
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} is not a label requirement: write KEY, !KEY, KEY=VALUE, KEY!=VALUE or KEY in \
             (A,B), with a key and values that a label can have",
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
