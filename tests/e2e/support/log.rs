//! A host's log, as it grows.

use super::{Value, eventually, json};
use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, Mutex};

/// The lines from some point on. One that is not JSON is kept as `{"text": LINE}`.
#[derive(Clone)]
pub struct Log {
    shared: Arc<Mutex<Shared>>,
    start: usize,
}

#[derive(Default)]
struct Shared {
    lines: Vec<Value>,
    ended: bool,
}

/// Describes log lines. The default matches all.
#[derive(Clone, Debug, Default)]
pub struct Line {
    equal: Vec<(&'static str, String)>,
    containing: Vec<(&'static str, String)>,
}

/// Lines with exactly this message.
pub fn line(message: &str) -> Line {
    Line::default().with("message", message)
}

impl Line {
    pub fn with(mut self, field: &'static str, value: &str) -> Self {
        self.equal.push((field, value.to_owned()));
        self
    }

    pub fn containing(mut self, field: &'static str, part: &str) -> Self {
        self.containing.push((field, part.to_owned()));
        self
    }

    pub fn plugin(self, name: &str) -> Self {
        self.with("plugin", name)
    }

    pub fn object(self, namespace: &str, name: &str) -> Self {
        self.with("object", &format!("{namespace}/{name}"))
    }

    fn matches(&self, line: &Value) -> bool {
        let is_equal = |(field, value): &(&str, String)| line[field] == *value;
        let contains = |(field, part): &(&str, String)| {
            line[field].as_str().is_some_and(|text| text.contains(part))
        };
        self.equal.iter().all(is_equal) && self.containing.iter().all(contains)
    }
}

impl Log {
    pub(super) fn follow(stream: impl Read + Send + 'static) -> Self {
        let log = Self {
            shared: Arc::default(),
            start: 0,
        };
        let shared = log.shared.clone();
        std::thread::spawn(move || {
            for text in BufReader::new(stream).lines().map_while(Result::ok) {
                let line = match serde_json::from_str(&text) {
                    Ok(Value::Object(fields)) => Value::Object(fields),
                    _ => json!({"text": text}),
                };
                shared.lock().unwrap().lines.push(line);
            }
            shared.lock().unwrap().ended = true;
        });
        log
    }

    /// Only the lines that are still to come.
    pub fn after_now(&self) -> Self {
        Self {
            shared: self.shared.clone(),
            start: self.shared.lock().unwrap().lines.len(),
        }
    }

    pub fn all(&self, wanted: &Line) -> Vec<Value> {
        self.shared.lock().unwrap().lines[self.start..]
            .iter()
            .filter(|line| wanted.matches(line))
            .cloned()
            .collect()
    }

    pub fn count(&self, wanted: &Line) -> usize {
        self.all(wanted).len()
    }

    /// Whether the text is in any field of any line.
    pub fn mentions(&self, text: &str) -> bool {
        self.all(&Line::default())
            .iter()
            .any(|line| line.to_string().contains(text))
    }

    /// The first such line.
    pub async fn wait_for(&self, wanted: &Line) -> Value {
        self.wait_for_many(1, wanted).await.swap_remove(0)
    }

    /// All such lines, once there are at least `count`.
    pub async fn wait_for_many(&self, count: usize, wanted: &Line) -> Vec<Value> {
        eventually(async || {
            let ended = self.has_ended();
            let lines = self.all(wanted);
            if lines.len() >= count {
                return Ok(lines);
            }
            let state = format!(
                "the log has {} of {count} lines like {wanted:?}",
                lines.len()
            );
            assert!(!ended, "the host exited, and {state}");
            Err(state)
        })
        .await
    }

    pub(super) fn has_ended(&self) -> bool {
        self.shared.lock().unwrap().ended
    }
}
