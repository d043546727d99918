//! On whose behalf a request is made, and what the API server has warned it of.

use crate::net::USER_AGENT;
use http::header::WARNING;
use http::{HeaderMap, HeaderValue};
use oarlock_text::{clip, plain};
use parking_lot::Mutex;
use std::collections::HashSet;

/// Beyond this many different ones, a caller's warnings are dropped.
const MOST_WARNINGS: usize = 256;
const LONGEST_WARNING: usize = 512;
/// The warnings that name a field, and quote no value.
const ABOUT_FIELDS: [&str; 2] = ["unknown field \"", "duplicate field \""];

/// The host itself, or one revision of a plugin.
pub struct Caller {
    /// The audit log keeps it.
    pub user_agent: HeaderValue,
    /// The part of the revision, such as `controller/pods`, if that has a name.
    pub part: Option<String>,
    warnings: Mutex<HashSet<String>>,
}

impl Caller {
    pub fn host() -> Self {
        Self {
            user_agent: HeaderValue::from_static(USER_AGENT),
            part: None,
            warnings: Mutex::default(),
        }
    }

    pub fn revision(plugin: &str, revision: &str, part: Option<String>) -> Self {
        let host = Self::host();
        let mut agent = format!("{USER_AGENT} plugin/{plugin} revision/{revision}");
        if let Some(part) = &part {
            agent = format!("{agent} {part}");
        }
        Self {
            part,
            user_agent: agent.try_into().unwrap_or(host.user_agent),
            ..host
        }
    }

    /// The same caller at another server, which thus cannot use up the warnings of this one.
    pub(super) fn unwarned(&self) -> Self {
        Self {
            user_agent: self.user_agent.clone(),
            part: self.part.clone(),
            warnings: Mutex::default(),
        }
    }

    /// The warnings in a reply that this caller has not had before.
    pub(super) fn new_warnings(&self, headers: &HeaderMap, is_about_a_secret: bool) -> Vec<String> {
        let mut new = Vec::new();
        for text in warnings_in(headers) {
            let is_about_a_field = ABOUT_FIELDS.iter().any(|start| text.starts_with(start));
            let text = if is_about_a_secret && !is_about_a_field {
                "its text may quote the Secret, so it is withheld".to_owned()
            } else {
                plain(clip(&text, LONGEST_WARNING))
            };
            let mut known = self.warnings.lock();
            if known.len() < MOST_WARNINGS && known.insert(text.clone()) {
                new.push(text);
                if known.len() == MOST_WARNINGS {
                    new.push(format!("no more are shown after these {MOST_WARNINGS}"));
                }
            }
        }
        new
    }
}

pub(super) fn warnings_in(headers: &HeaderMap) -> impl Iterator<Item = String> {
    let all = headers.get_all(WARNING).into_iter();
    all.filter_map(|header| text_of(&String::from_utf8_lossy(header.as_bytes())))
}

/// The API server's warnings have the form `299 - "TEXT"`. Other codes come from proxies.
fn text_of(header: &str) -> Option<String> {
    let (_agent, quoted) = header.strip_prefix("299 ")?.split_once(' ')?;
    let mut characters = quoted.strip_prefix('"')?.chars();
    let mut text = String::new();
    loop {
        match characters.next()? {
            '"' => return Some(text),
            '\\' => text.push(characters.next()?),
            other => text.push(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reply(warnings: &[&str]) -> HeaderMap {
        let header = |text: &&str| (WARNING, HeaderValue::from_bytes(text.as_bytes()).unwrap());
        warnings.iter().map(header).collect()
    }

    #[test]
    fn a_warning_is_unquoted_and_given_once() {
        let caller = Caller::host();
        let headers = reply(&[
            r#"299 - "unknown field \"größe\"""#,
            r#"110 cache "stale""#,
            r#"299 - "cut off"#,
        ]);
        let first = caller.new_warnings(&headers, false);
        assert_eq!(first, [r#"unknown field "größe""#]);
        assert_eq!(caller.new_warnings(&headers, false), [""; 0]);
    }

    #[test]
    fn of_a_secret_only_the_names_of_fields_are_shown() {
        let headers = reply(&[
            r#"299 - "unknown field \"dta\"""#,
            r#"299 - "hunter2 is weak""#,
        ]);
        let shown = Caller::host().new_warnings(&headers, true).join("\n");
        assert!(shown.contains("dta") && shown.contains("withheld"));
        assert!(!shown.contains("hunter2"));
    }

    #[test]
    fn endless_warnings_end_with_a_notice() {
        let caller = Caller::host();
        let warn = |n| caller.new_warnings(&reply(&[&format!("299 - \"{n}\"")]), false);
        let shown = Vec::from_iter((0..1000).flat_map(warn));
        assert_eq!(shown.len(), MOST_WARNINGS + 1);
        assert!(shown[MOST_WARNINGS].starts_with("no more"));
    }
}
