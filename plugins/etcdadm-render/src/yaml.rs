//! YAML that means the same in versions 1.1 and 1.2, and to a reader that first runs it through Jinja.
//!
//! YAML libraries choose each string's style themselves, by the rules of 1.2 and with no thought of Jinja. So values are
//! serialized as JSON, which is YAML's flow style and quotes every string.

use crate::Result;
use oarlock_sdk::render::RenderError;
use serde::Serialize;

/// A value on one line.
pub fn flow(value: &impl Serialize) -> serde_json::Result<String> {
    let mut text = String::new();
    for c in serde_json::to_string(value)?.chars() {
        if needs_escape(c) {
            text += &format!("\\u{:04x}", u32::from(c));
        } else {
            text.push(c);
        }
    }
    Ok(text)
}

/// YAML 1.1 forbids these, or takes them for line breaks.
fn needs_escape(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

const JINJA_OPENERS: [&str; 3] = ["{{", "{%", "{#"];

/// Like [`flow`], but Jinja finds nothing to evaluate. In JSON, its openers can occur only inside strings.
fn flow_without_jinja(value: &impl Serialize) -> Result<String> {
    let escape = |text: String, opener: &&str| text.replace(opener, &opener.replace('{', r"\u007b"));
    Ok(JINJA_OPENERS.iter().fold(flow(value)?, escape))
}

/// A cloud-config document under cloud-init's Jinja header. Keys keep the order in which they are added.
pub struct CloudConfig(String);

/// An item of a list, in YAML.
pub struct Item(String);

impl Item {
    /// A value that Jinja leaves alone.
    pub fn data(value: &impl Serialize) -> Result<Self> {
        Ok(Self(flow_without_jinja(value)?))
    }

    /// A string whose Jinja is to be evaluated. It goes in a literal block, where quotes need no escapes.
    pub fn template(text: &str, path: &str) -> Result<Self> {
        if !JINJA_OPENERS.iter().any(|opener| text.contains(opener)) {
            return Self::data(&text);
        }
        if text.contains(needs_escape) {
            return Err(RenderError::unsupported(path, "has Jinja and a control character, such as a carriage return"));
        }
        // cloud-init's Jinja eats the newline after a block tag, so each form ends with an empty line.
        let (chomping, padding) = match text.len() - text.trim_end_matches('\n').len() {
            0 => ("-", "\n"),
            1 => ("", "\n"),
            _ => ("+", ""),
        };
        let lines: String = text.lines().map(|line| format!("\n    {line}")).collect();
        Ok(Self(format!("|2{chomping}{lines}{padding}")))
    }
}

impl Default for CloudConfig {
    fn default() -> Self {
        Self("## template: jinja\n#cloud-config\n".into())
    }
}

impl CloudConfig {
    pub fn value(&mut self, key: &str, value: &impl Serialize) -> Result<()> {
        self.0 += &format!("{key}: {}\n", flow_without_jinja(value)?);
        Ok(())
    }

    /// An empty list is left out.
    pub fn list(&mut self, key: &str, items: impl IntoIterator<Item = Result<Item>>) -> Result<()> {
        let items: String = items.into_iter().map(|item| Ok(format!("  - {}\n", item?.0))).collect::<Result<_>>()?;
        if !items.is_empty() {
            self.0 += &format!("{key}:\n{items}");
        }
        Ok(())
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0.into_bytes()
    }
}
