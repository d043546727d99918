//! The form of a line.
//!
//! Control characters are escaped in every field, since plugins and objects supply much of the
//! text. tracing-subscriber's own formatters cannot write this log: they nest a span's fields, and
//! leave some control characters as they are.

use super::terminal::{marked_lines, unfold};
use oarlock_text::escape_controls;
use serde_json::Value;
use std::fmt;
use tracing::field::{Field, Visit};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    /// Text, for a command that a person watches. An event may take several lines.
    #[value(skip)]
    Terminal,
}

/// Fields in the order in which they were last set.
#[derive(Clone, Default)]
pub struct Fields(pub Vec<(&'static str, Value)>);

impl Fields {
    pub fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        self.remove(name);
        self.0.push((name, value.into()));
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(other, _)| *other == name)?;
        value.as_str()
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        let index = self.0.iter().position(|(other, _)| *other == name)?;
        let (_, value) = self.0.remove(index);
        Some(value)
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.name(), value);
    }
}

pub fn line(format: Format, time: &str, level: &str, mut fields: Fields) -> String {
    let message = fields.remove("message").unwrap_or_default();
    let message = message.as_str().unwrap_or_default();
    let line = match format {
        Format::Json => json_line(time, level, message, &fields),
        Format::Text => text_line(time, level, message, &fields),
        Format::Terminal => return terminal_lines(time, level, message, fields),
    };
    escape_controls(&line) + "\n"
}

/// Written by hand, since a `serde_json::Map` would sort the fields.
fn json_line(time: &str, level: &str, message: &str, fields: &Fields) -> String {
    let message = Value::from(message);
    let mut line = format!(r#"{{"time":"{time}","level":"{level}","message":{message}"#);
    for (name, value) in &fields.0 {
        line += &format!(r#","{name}":{value}"#);
    }
    line + "}"
}

/// Text is quoted wherever it could pass for another field or line.
fn text_line(time: &str, level: &str, message: &str, fields: &Fields) -> String {
    let mut line = format!("{time} {level:5} ");
    if message.contains(['=', '"', '\n']) {
        line += &Value::from(message).to_string();
    } else {
        line += message;
    }
    line + &text_fields(fields)
}

/// Nothing of the message or the error is quoted. All but the first line are indented, so that none
/// passes for another event.
fn terminal_lines(time: &str, level: &str, message: &str, mut fields: Fields) -> String {
    let error = fields.text("error").map(unfold);
    if error.is_some() {
        fields.remove("error");
    }
    let mut message = marked_lines(message).into_iter();
    let first = message.next().unwrap_or_default();
    let fields = escape_controls(&text_fields(&fields));
    let mut text = format!("{time} {level:5} {first}{fields}\n");
    for line in message.chain(error.into_iter().flatten()) {
        text += &format!("    {line}\n");
    }
    text
}

fn text_fields(fields: &Fields) -> String {
    let mut all = String::new();
    for (name, value) in &fields.0 {
        all += &match value {
            Value::String(text) if is_word(text) => format!(" {name}={text}"),
            _ => format!(" {name}={value}"),
        };
    }
    all
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_./:".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_tracebacks_as_lines_and_missing_grants_as_yaml() {
        let error = r#"add to spec.grants: {"render":[{"renderers":["a"]}]}"#;
        let fields = Fields(vec![
            ("message", "Traceback:\n\tFile \"a.py\"\u{1b}\n".into()),
            ("error", error.into()),
            ("plugin", "p".into()),
        ]);
        let expected = r#"T ERROR Traceback: plugin=p
    |     File "a.py"\u001b
    add to spec.grants:
    render:
    - renderers:
      - a
"#;
        assert_eq!(line(Format::Terminal, "T", "ERROR", fields), expected);
    }

    #[test]
    fn hostile_text_stays_one_inert_field() {
        let hostile = "a\nINFO forged plugin=other \u{1b}[2J\u{9b}\u{2028}";
        let fields = Fields(vec![("plugin", "p".into()), ("message", hostile.into())]);
        let expected = r#"T INFO  "a\nINFO forged plugin=other \u001b[2J\u009b\u2028" plugin=p"#;
        assert_eq!(
            line(Format::Text, "T", "INFO", fields.clone()),
            format!("{expected}\n")
        );
        let json = line(Format::Json, "T", "INFO", fields);
        assert!(json.is_ascii() && json.lines().count() == 1);
        assert_eq!(
            serde_json::from_str::<Value>(&json).unwrap()["message"],
            hostile
        );
    }
}
