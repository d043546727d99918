//! Turns YAML into JSON the way kubectl does, so that a document means the same from a file as
//! from the cluster. JSON is YAML too, and is read here.
//!
//! kubectl has a dialect of its own, between YAML 1.1 and 1.2, which no Rust library reads. So the
//! parser gives only the syntax, and the values are worked out here.

mod error;
mod first;
mod scalar;

pub use error::Error;
pub use first::FirstDocument;

use error::{MAX_COPIED_BYTES, MAX_DEPTH, Problem};
use scalar::Scalar;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// YAML allows a key only 1024 characters, and JSON has no limit.
const MAX_KEY_LENGTH: usize = 64 << 10;

/// Every document in the text.
///
/// As in kubectl, JSON objects may follow each other with no `---`, which is how `jq` prints them.
/// YAML forbids that, so the parser starts afresh at each.
pub fn parse(text: &str) -> Result<Vec<Value>, Error> {
    let text = escape_for_parser(text.trim_start_matches('\u{feff}'));
    let text = text.as_ref();
    let mut loader = Loader::new(text);
    let mut rest = text;
    let mut documents = Vec::new();
    loop {
        let skipped = &text[..text.len() - rest.len()];
        let Some(document) = loader.document().map_err(|error| error.after(skipped))? else {
            return Ok(documents);
        };
        documents.push(document);

        let (read, unread) = rest.split_at(loader.offset);
        if read.ends_with('}') && unread.trim_start().starts_with('{') {
            rest = unread;
            loader.restart(rest);
        }
    }
}

fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let mut options = Options::default();
    options.simple_key_max_lookahead = MAX_KEY_LENGTH;
    Parser::new_from_str_with_options(text, options)
}

/// A JSON string may hold a few unprintable characters that the parser takes only as escapes.
fn escape_for_parser(text: &str) -> Cow<'_, str> {
    // This is how kubectl tells JSON. Elsewhere in YAML, a backslash may be plain text.
    if !text.trim_start().starts_with('{') {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\u{7f}'..='\u{84}' | '\u{86}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => {
                escaped += &format!("\\u{:04x}", u32::from(character));
            }
            _ => escaped.push(character),
        }
    }
    Cow::Owned(escaped)
}

/// Builds values from the parser's events.
struct Loader<'a> {
    events: Parser<'a, StrInput<'a>>,
    /// The byte at which the latest event ended.
    offset: usize,
    anchors: HashMap<usize, Value>,
    copied_bytes: usize,
    /// Whether a key may come again, and then replaces its value.
    allows_duplicates: bool,
}

impl<'a> Loader<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            events: parser(text),
            offset: 0,
            anchors: HashMap::new(),
            copied_bytes: 0,
            allows_duplicates: false,
        }
    }

    fn restart(&mut self, text: &'a str) {
        self.events = parser(text);
        self.offset = 0;
        self.anchors.clear();
    }

    /// The next document, unless the text has ended.
    fn document(&mut self) -> Result<Option<Value>, Error> {
        loop {
            let (event, place) = self.next()?;
            if event == Event::StreamEnd {
                return Ok(None);
            }
            if event.is_node() {
                return self.value(event, place, 0).map(Some);
            }
        }
    }

    /// The next event but for comments, and where it starts.
    fn next(&mut self) -> Result<(Event<'a>, Marker), Error> {
        for parsed in self.events.by_ref() {
            let (event, span) = parsed?;
            if !matches!(event, Event::Comment(..)) {
                self.offset = span.end.byte_offset().unwrap_or_default();
                return Ok((event, span.start));
            }
        }
        Ok((Event::StreamEnd, Marker::default()))
    }

    /// The value that begins with this event.
    fn value(&mut self, event: Event<'a>, place: Marker, depth: usize) -> Result<Value, Error> {
        let here = |problem: Problem| problem.at(place);
        if depth > MAX_DEPTH {
            return Err(here(Problem::TooDeep));
        }
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar(text, style, _, tag) => {
                let scalar = Scalar::resolve(&text, style, tag.as_deref()).map_err(here)?;
                scalar.into_value().map_err(here)?
            }
            Event::SequenceStart(..) => self.sequence(depth + 1)?,
            Event::MappingStart(..) => self.mapping(depth + 1)?,
            Event::Alias(anchor) => self.alias(anchor, depth).map_err(here)?,
            _ => return Err(here(Problem::MissingValue)),
        };
        if let Some(anchor) = anchor {
            self.count_copy(&value, depth).map_err(here)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, Problem> {
        // The parser refuses unknown anchors, so one that is missing here is still being read.
        let value = self
            .anchors
            .get(&anchor)
            .cloned()
            .ok_or(Problem::CircularAlias)?;
        self.count_copy(&value, depth)?;
        Ok(value)
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(items.into()),
                (event, place) => items.push(self.value(event, place, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, Error> {
        let mut fields = Map::new();
        let mut written_keys = HashSet::new();
        loop {
            let (event, place) = self.next()?;
            if event == Event::MappingEnd {
                return Ok(fields.into());
            }
            let is_merge = event.scalar() == Some(("<<", ScalarStyle::Plain));
            let key = self.key(event, place, depth)?;
            let (event, value_place) = self.next()?;
            let value = self.value(event, value_place, depth)?;
            if is_merge {
                merge(&mut fields, value).map_err(|problem| problem.at(place))?;
            } else if self.allows_duplicates || written_keys.insert(key.clone()) {
                fields.insert(key, value);
            } else {
                return Err(Problem::DuplicateKey(key).at(place));
            }
        }
    }

    fn key(&mut self, event: Event<'a>, place: Marker, depth: usize) -> Result<String, Error> {
        let value = self.value(event, place, depth)?;
        scalar::key(value).map_err(|problem| problem.at(place))
    }

    /// Counts a copy against the limits.
    fn count_copy(&mut self, value: &Value, depth: usize) -> Result<(), Problem> {
        self.copied_bytes += size_of::<Value>() + value.as_str().map_or(0, str::len);
        if self.copied_bytes > MAX_COPIED_BYTES {
            return Err(Problem::TooManyCopies);
        }
        if depth > MAX_DEPTH {
            return Err(Problem::TooDeep);
        }
        match value {
            Value::Array(items) => {
                for item in items {
                    self.count_copy(item, depth + 1)?;
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.copied_bytes += key.len();
                    self.count_copy(field, depth + 1)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// In kubectl, a merge overrides the keys above it. Of a list of mappings, the first wins.
fn merge(fields: &mut Map<String, Value>, merged: Value) -> Result<(), Problem> {
    let sources = match merged {
        Value::Array(sources) => sources,
        source => vec![source],
    };
    for source in sources.into_iter().rev() {
        let Value::Object(source) = source else {
            return Err(Problem::UnusableMerge);
        };
        fields.extend(source);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn json_means_what_it_means_to_a_json_parser() {
        let long_key = json!({"k".repeat(2000): 1}).to_string();
        for text in [
            "{\n\t\"a\":\t1,\n\t\"b\": [\n\t\t-2,\ttrue\n\t]\n}\n",
            "\t{\"a\"\r\n:\r\nnull}\t\n\t",
            r#"{"a":"\ud83d\ude00 \/ \b\f\n\r\t\u0000 \\ \""}"#,
            r##"{"<<":{"on":"no"},"":" #a: *b ","0644":"0644"}"##,
            "{\"a\": \"\u{7f} \u{85} \u{9b} \u{2028} \u{feff} \u{ffff}\"}",
            r#"[0.1,-2.5E-3,9007199254740993,{},[]]"#,
            &long_key,
        ] {
            let expected: Value = serde_json::from_str(text).unwrap();
            let found = parse(text).map_err(|error| error.to_string());
            assert_eq!(found, Ok(vec![expected]), "{text}");
        }
    }

    #[test]
    fn json_objects_may_follow_each_other() {
        let objects = [json!({"é": {"b": "}{"}}), json!({}), json!({"c": [1]})];
        let compact = objects.each_ref().map(|object| format!("{object}"));
        let pretty = objects.each_ref().map(|object| format!("{object:#}"));
        for separator in ["", " ", "\n", "\r\n\r\n", "\n---\n"] {
            assert_eq!(parse(&compact.join(separator)).unwrap(), objects);
            assert_eq!(parse(&pretty.join(separator)).unwrap(), objects);
        }
    }

    #[test]
    fn an_error_gives_the_place_and_the_cause_and_quotes_nothing() {
        for (text, expected) in [
            ("a: hunter2\n b: c", "line 2"),
            ("a: *hunter2", "line 1, column 4"),
            ("a: \"hunter2\\q\"", "escape"),
            (
                "a: hunter2\na: hunter2",
                "line 2, column 1: the key \"a\" is a duplicate",
            ),
            ("a: !!int hunter2", "does not fit its tag"),
            ("a: !!binary hunter2!", "does not fit its tag"),
            ("a: {{ hunter2 }}", "cannot be a key"),
            ("<<: hunter2", "merges a mapping"),
            ("a: &hunter2 [*hunter2]", "inside its own anchor"),
            ("{}\n{}\n{\n\"a\": *hunter2}", "line 4, column 6"),
            ("{}\n{} {\"a\": *hunter2}", "line 2, column 10"),
            ("a: .inf", "no such number"),
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(
                error.contains(expected) && !error.contains("hunter2"),
                "{text}: {error}"
            );
        }
    }

    #[test]
    fn aliases_can_exhaust_neither_the_memory_nor_the_stack() {
        let chain = |links: usize, link: fn(String) -> String| {
            let mut text = String::from("- &a0 x\n");
            for index in 1..links {
                let previous = format!("*a{}", index - 1);
                text += &format!("- &a{index} {}\n", link(previous));
            }
            text
        };
        let doubling = chain(64, |alias| format!("[{alias}, {alias}]"));
        assert!(matches!(
            parse(&doubling).unwrap_err().problem,
            Problem::TooManyCopies
        ));
        let deepening = chain(1000, |alias| format!("[{alias}]"));
        assert!(matches!(
            parse(&deepening).unwrap_err().problem,
            Problem::TooDeep
        ));
    }
}
