//! A user's `sudo` and `groups`.
//!
//! The CRD makes them strings, but the upstream provider pastes them into YAML. So specs hold YAML
//! in them.

use crate::Result;
use oarlock_sdk::render::RenderError;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// cloud-init reads YAML 1.1, where these words are not strings.
const FALSE_OR_NULL: [&str; 6] = ["", "false", "no", "off", "null", "~"];
const TRUE: [&str; 3] = ["true", "yes", "on"];

/// What such a string holds.
#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Entries {
    None,
    One(String),
    List(Vec<String>),
}

impl Entries {
    /// `path` is a JSON pointer to the text in the input.
    pub fn read(text: &str, path: &str) -> Result<Self> {
        let trimmed = text.trim();
        if is_one_of(trimmed, &FALSE_OR_NULL) {
            return Ok(Self::None);
        }
        if is_one_of(trimmed, &TRUE) {
            return Err(RenderError::invalid(
                path,
                "cannot be true: give a value, a list of values, or false",
            ));
        }
        if trimmed.starts_with('[') || trimmed.starts_with("- ") {
            return Self::list(text, path);
        }
        let unquoted = if trimmed.starts_with(['"', '\'']) {
            parse::<String>(trimmed)
        } else {
            None
        };
        match unquoted {
            Some(value) if value.trim().is_empty() => Ok(Self::None),
            Some(value) => Ok(Self::One(value)),
            None => Ok(Self::One(text.into())),
        }
    }

    fn list(text: &str, path: &str) -> Result<Self> {
        let is_text = |item: &String| {
            !is_one_of(item.trim(), &FALSE_OR_NULL) && !is_one_of(item.trim(), &TRUE)
        };
        match parse::<Vec<String>>(text) {
            Some(items) if items.is_empty() => Ok(Self::None),
            Some(items) if items.iter().all(is_text) => Ok(Self::List(items)),
            _ => Err(RenderError::invalid(
                path,
                r#"starts like a list, so it must be one of texts, such as ["a", "b"]"#,
            )),
        }
    }

    fn into_vec(self) -> Vec<String> {
        match self {
            Self::None => vec![],
            Self::One(value) => vec![value],
            Self::List(values) => values,
        }
    }
}

/// Each is a sudoers rule without the user's name.
pub fn sudo_rules(sudo: &str, path: &str) -> Result<Vec<String>> {
    let rules = Entries::read(sudo, path)?.into_vec();
    Ok(rules
        .iter()
        .map(|rule| rule.trim_end_matches('\n').to_owned())
        .collect())
}

/// The names in a list, in a text with commas, or in a mix of both.
pub fn group_names(groups: &str, path: &str) -> Result<Vec<String>> {
    let joined = Entries::read(groups, path)?.into_vec().join(",");
    let names = joined
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty());
    Ok(names.map(String::from).collect())
}

fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.eq_ignore_ascii_case(word))
}

/// The parser's error is dropped, since it quotes the text.
fn parse<T: DeserializeOwned>(yaml: &str) -> Option<T> {
    serde_saphyr::from_str(yaml).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: &str = "ALL=(ALL) NOPASSWD:ALL";

    #[test]
    fn sudo_is_no_rule_one_rule_or_a_list() {
        for (sudo, rules) in [
            ("", &[][..]),
            ("false", &[]),
            ("False\n", &[]),
            ("no", &[]),
            ("null", &[]),
            ("[]", &[]),
            ("''", &[]),
            (ALL, &[ALL]),
            ("ALL=(ALL) NOPASSWD:ALL\n", &[ALL]),
            ("'ALL=(ALL) NOPASSWD:ALL'", &[ALL]),
            (
                "ALL=(ALL) NOPASSWD: /bin/a, /bin/b",
                &["ALL=(ALL) NOPASSWD: /bin/a, /bin/b"],
            ),
            ("[ALL=(ALL) NOPASSWD:ALL]", &[ALL]),
            (
                r#"['ALL=(ALL) NOPASSWD:ALL', "ALL=/bin/a, /bin/b"]"#,
                &[ALL, "ALL=/bin/a, /bin/b"],
            ),
            (
                "\n      - ALL=(ALL) NOPASSWD:ALL\n      - ALL=/bin/a",
                &[ALL, "ALL=/bin/a"],
            ),
        ] {
            assert_eq!(sudo_rules(sudo, "").unwrap(), rules, "{sudo:?}");
        }
    }

    #[test]
    fn groups_are_joined_by_commas_or_listed() {
        for groups in [
            "adm,10",
            "adm, 10",
            "[adm, 10]",
            r#"["adm,10"]"#,
            r#""adm, 10""#,
            "- adm\n- 10\n",
        ] {
            assert_eq!(
                group_names(groups, "").unwrap(),
                ["adm", "10"],
                "{groups:?}"
            );
        }
    }

    #[test]
    fn what_would_break_sudoers_is_refused() {
        for bad in [
            "true",
            "[a",
            "[[a]]",
            "[false]",
            "['']",
            "[ALL=(ALL) NOPASSWD: ALL]",
            "[a] b",
        ] {
            assert_eq!(
                Entries::read(bad, "/sudo").unwrap_err().path(),
                "/sudo",
                "{bad:?}"
            );
        }
    }
}
