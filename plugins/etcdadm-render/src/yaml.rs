//! YAML that means the same in versions 1.1 and 1.2, and to a reader that first runs it through
//! Jinja.
//!
//! YAML libraries choose each string's style themselves, by the rules of 1.2 and with no thought of
//! Jinja. So values are serialized as JSON, which is YAML's flow style and quotes every string.

use crate::Result;
use serde::Serialize;
use std::fmt;

/// A value on one line.
pub fn flow(value: &impl Serialize) -> serde_json::Result<String> {
    Ok(escape_for_yaml(&serde_json::to_string(value)?))
}

fn escape_for_yaml(json: &str) -> String {
    let mut text = String::new();
    for c in json.chars() {
        if needs_escape(c) {
            text += &format!("\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    text
}

/// YAML 1.1 forbids these, or takes them for line breaks.
pub fn needs_escape(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

const JINJA_OPENERS: [&str; 3] = ["{{", "{%", "{#"];
const ESCAPED_BRACE: &str = r"\u007b";

/// Leaves Jinja nothing to evaluate. In JSON, its openers can occur only inside strings.
fn hide_from_jinja(mut flow: String) -> String {
    for opener in JINJA_OPENERS {
        let escaped = opener.replace('{', ESCAPED_BRACE);
        flow = flow.replace(opener, &escaped);
    }
    flow
}

/// Plain text as part of a string in double quotes, where a Jinja tag or more text may follow it.
pub fn escape_beside_jinja(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    let escaped = hide_from_jinja(escape_for_yaml(&json[1..json.len() - 1]));
    match escaped.strip_suffix('{') {
        Some(start) => format!("{start}{ESCAPED_BRACE}"),
        None => escaped,
    }
}

/// A cloud-config document under cloud-init's Jinja header. Keys keep the order in which they are
/// added.
pub struct CloudConfig(String);

/// A value in YAML, on one line.
pub struct Item(String);

impl Item {
    /// A value that Jinja leaves alone.
    pub fn data(value: &impl Serialize) -> Result<Self> {
        Ok(Self(hide_from_jinja(flow(value)?)))
    }

    /// A line that is YAML once Jinja has evaluated it.
    pub fn verbatim(line: String) -> Self {
        Self(line)
    }
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Default for CloudConfig {
    fn default() -> Self {
        Self("## template: jinja\n#cloud-config\n".into())
    }
}

impl CloudConfig {
    /// Adds a top-level key with one value.
    pub fn value(&mut self, key: &str, value: &Item) {
        self.0 += &format!("{key}: {value}\n");
    }

    /// Adds a top-level key with a list. An empty list is left out.
    pub fn list(&mut self, key: &str, items: &[Item]) {
        if items.is_empty() {
            return;
        }
        self.0 += &format!("{key}:\n");
        for item in items {
            self.0 += &format!("  - {item}\n");
        }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}
