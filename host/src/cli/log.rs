//! The log: one line per event on stderr, with the fields of its spans merged in.
//!
//! Control characters are escaped in every field, since plugins and objects supply much of the
//! text.
//!
//! tracing-subscriber's own formatters cannot write this log: they nest a span's fields, and leave
//! some control characters as they are.

use oarlock_api::LogLevel;
use oarlock_text::escape_controls;
use serde_json::Value;
use std::fmt;
use std::io::Write as _;
use tracing::field::{Field, Visit};
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber, span};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// A span's field that sets the level within that span.
const LEVEL_FIELD: &str = "log_level";

/// Installs the log for the whole process.
pub fn start(format: Format, level: LogLevel) {
    tracing_subscriber::registry()
        .with(LogLayer {
            format,
            level: level.into(),
        })
        .init();
}

struct LogLayer {
    format: Format,
    level: Level,
}

/// Fields in the order in which they were last set.
#[derive(Clone, Default)]
struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        self.remove(name);
        self.0.push((name, value.into()));
    }

    fn remove(&mut self, name: &str) -> Option<Value> {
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

/// Other crates stay silent: some of them log the bodies of requests.
fn is_ours(metadata: &Metadata) -> bool {
    metadata.target().starts_with("oarlock")
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for LogLayer {
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if is_ours(metadata) {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    fn enabled(&self, metadata: &Metadata, cx: Context<S>) -> bool {
        let span = cx.lookup_current();
        let span_level = span.and_then(|span| span.extensions().get::<Level>().copied());
        is_ours(metadata) && *metadata.level() <= span_level.unwrap_or(self.level)
    }

    fn on_new_span(&self, attributes: &span::Attributes, id: &span::Id, cx: Context<S>) {
        let Some(span) = cx.span(id) else {
            return;
        };
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(Value::String(level)) = fields.remove(LEVEL_FIELD)
            && let Ok(level) = level.parse::<Level>()
        {
            span.extensions_mut().insert(level);
        }
        span.extensions_mut().insert(fields);
    }

    fn on_event(&self, event: &Event, cx: Context<S>) {
        let mut fields = Fields::default();
        if let Some(scope) = cx.event_scope(event) {
            for span in scope.from_root() {
                if let Some(Fields(inherited)) = span.extensions().get() {
                    for (name, value) in inherited {
                        fields.set(name, value.clone());
                    }
                }
            }
        }
        event.record(&mut fields);

        let time = format!("{:.3}", jiff::Timestamp::now());
        let level = event.metadata().level().as_str();
        let line = line(self.format, &time, level, fields);
        // There is nowhere to report a failure to log.
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

fn line(format: Format, time: &str, level: &str, mut fields: Fields) -> String {
    let message = fields.remove("message").unwrap_or_default();
    let message = message.as_str().unwrap_or_default();
    let line = match format {
        Format::Json => json_line(time, level, message, &fields),
        Format::Text => text_line(time, level, message, &fields),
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
    for (name, value) in &fields.0 {
        line += &match value {
            Value::String(text) if is_word(text) => format!(" {name}={text}"),
            _ => format!(" {name}={value}"),
        };
    }
    line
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
