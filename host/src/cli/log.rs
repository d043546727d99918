//! The log: one line per event on stderr, with the fields of its spans merged in.
//!
//! Control characters are escaped in every field, since plugins and objects supply much of the text.

use oarlock_api::LogLevel;
use oarlock_text::escape_controls;
use serde_json::Value;
use std::fmt::{self, Write as _};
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

pub fn start(format: Format, level: LogLevel) {
    tracing_subscriber::registry()
        .with(Lines {
            format,
            level: level.into(),
        })
        .init();
}

struct Lines {
    format: Format,
    level: Level,
}

#[derive(Clone, Default)]
struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    fn set(&mut self, name: &'static str, value: impl Into<Value>) {
        self.0.retain(|(other, _)| *other != name);
        self.0.push((name, value.into()));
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

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    /// Other crates stay silent: some of them log the bodies of requests.
    fn register_callsite(&self, metadata: &'static Metadata<'static>) -> Interest {
        if metadata.target().starts_with("oarlock") {
            Interest::sometimes()
        } else {
            Interest::never()
        }
    }

    fn enabled(&self, metadata: &Metadata, cx: Context<S>) -> bool {
        let own = cx
            .lookup_current()
            .and_then(|span| span.extensions().get::<Level>().copied());
        metadata.target().starts_with("oarlock") && *metadata.level() <= own.unwrap_or(self.level)
    }

    fn on_new_span(&self, attributes: &span::Attributes, id: &span::Id, cx: Context<S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        let level = fields
            .0
            .extract_if(.., |(name, _)| *name == LEVEL_FIELD)
            .find_map(|(_, level)| level.as_str()?.parse::<Level>().ok());
        if let Some(span) = cx.span(id) {
            span.extensions_mut().insert(fields);
            level
                .into_iter()
                .for_each(|level| span.extensions_mut().insert(level));
        }
    }

    fn on_event(&self, event: &Event, cx: Context<S>) {
        let mut fields = Fields::default();
        for span in cx
            .event_scope(event)
            .into_iter()
            .flat_map(|scope| scope.from_root())
        {
            let extensions = span.extensions();
            extensions
                .get::<Fields>()
                .into_iter()
                .flat_map(|own| &own.0)
                .for_each(|(name, value)| fields.set(name, value.clone()));
        }
        event.record(&mut fields);
        let time = format!("{:.3}", jiff::Timestamp::now());
        let line = line(
            self.format,
            &time,
            event.metadata().level().as_str(),
            &fields,
        );
        let _ = std::io::stderr().write_all(line.as_bytes());
    }
}

fn line(format: Format, time: &str, level: &str, fields: &Fields) -> String {
    let (message, rest): (Vec<_>, Vec<_>) =
        fields.0.iter().partition(|(name, _)| *name == "message");
    let message = message
        .first()
        .and_then(|(_, text)| text.as_str())
        .unwrap_or_default();
    let is_word = |text: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || "-_./:".contains(c))
    };
    let mut line = match format {
        Format::Json => format!(
            r#"{{"time":"{time}","level":"{level}","message":{}"#,
            Value::from(message)
        ),
        Format::Text if message.contains(['=', '"', '\n']) => {
            format!("{time} {level:5} {}", Value::from(message))
        }
        Format::Text => format!("{time} {level:5} {message}"),
    };
    for (name, value) in rest {
        let _ = match (format, value.as_str()) {
            (Format::Json, _) => write!(line, r#","{name}":{value}"#),
            (Format::Text, Some(text)) if is_word(text) => write!(line, " {name}={text}"),
            (Format::Text, _) => write!(line, " {name}={value}"),
        };
    }
    escape_controls(&line)
        + if matches!(format, Format::Json) {
            "}\n"
        } else {
            "\n"
        }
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
            line(Format::Text, "T", "INFO", &fields),
            format!("{expected}\n")
        );
        let json = line(Format::Json, "T", "INFO", &fields);
        assert!(json.is_ascii() && json.lines().count() == 1);
        assert_eq!(
            serde_json::from_str::<Value>(&json).unwrap()["message"],
            hostile
        );
    }
}
