//! Turns YAML into JSON the way kubectl does, so that a document means the same from a file as from the cluster.
//!
//! kubectl has a dialect of its own, between YAML 1.1 and 1.2, which no Rust library reads. So the parser gives only the
//! syntax, and the values are worked out here. No error quotes the text, which may hold a credential.

mod scalar;

pub use scalar::normalize_numbers;

use scalar::Scalar;
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{
    ErrorKind, Event, Marker, Parser, ScalarStyle, ScanError, StrInput,
};
use std::collections::{HashMap, HashSet};

/// As for JSON.
const DEEPEST: usize = 128;
/// What the anchors and aliases of one file may copy, so that a few lines cannot fill the memory.
const MOST_COPIED_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub struct Error {
    line: usize,
    column: usize,
    problem: Problem,
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("{0}")]
    Syntax(ErrorKind),
    #[error("this key is a duplicate: remove one of the two")]
    DuplicateKey,
    #[error("this cannot be a key: put it in quotes")]
    UnusableKey,
    #[error("`<<` merges a mapping or a list of mappings")]
    UnusableMerge,
    #[error("JSON has no such number: put it in quotes")]
    NotFinite,
    #[error("the value does not fit its tag")]
    WrongTag,
    #[error("an alias cannot stand inside its own anchor")]
    CircularAlias,
    #[error("anchors and aliases copy more than {} MiB", MOST_COPIED_BYTES >> 20)]
    TooManyCopies,
    #[error("it is nested more than {DEEPEST} levels deep")]
    TooDeep,
}

impl Problem {
    fn at(self, place: Marker) -> Error {
        Error {
            line: place.line(),
            column: place.col() + 1,
            problem: self,
        }
    }
}

impl From<ScanError> for Error {
    fn from(error: ScanError) -> Self {
        Problem::Syntax(error.kind().clone()).at(*error.marker())
    }
}

/// Every document in the text.
pub fn parse(text: &str) -> Result<Vec<Value>, Error> {
    let mut loader = Loader {
        events: Parser::new_from_str(text),
        anchors: HashMap::new(),
        copied_bytes: 0,
    };
    let mut documents = Vec::new();
    loop {
        match loader.next()? {
            (Event::StreamEnd, _) => return Ok(documents),
            (event, place) if event.is_node() => documents.push(loader.value(event, place, 0)?),
            _ => {}
        }
    }
}

struct Loader<'a> {
    events: Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Value>,
    copied_bytes: usize,
}

impl<'a> Loader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Marker), Error> {
        for parsed in self.events.by_ref() {
            let (event, span) = parsed?;
            if !matches!(event, Event::Comment(..)) {
                return Ok((event, span.start));
            }
        }
        Ok((Event::StreamEnd, Marker::default()))
    }

    /// The value that begins with this event.
    fn value(&mut self, event: Event<'a>, place: Marker, depth: usize) -> Result<Value, Error> {
        if depth > DEEPEST {
            return Err(Problem::TooDeep.at(place));
        }
        let anchor = event.anchor_id();
        let value = match event {
            Event::Scalar(text, style, _, tag) => Scalar::resolve(&text, style, tag.as_deref())
                .and_then(Scalar::into_value)
                .map_err(|it| it.at(place))?,
            Event::SequenceStart(..) => self.sequence(depth + 1)?,
            Event::MappingStart(..) => self.mapping(depth + 1)?,
            Event::Alias(anchor) => {
                let anchored = self
                    .anchors
                    .get(&anchor)
                    .cloned()
                    .ok_or_else(|| Problem::CircularAlias.at(place))?;
                self.charge(&anchored, depth)
                    .map_err(|problem| problem.at(place))?;
                anchored
            }
            _ => {
                return Err(
                    Problem::Syntax(ErrorKind::Custom("a value is missing".into())).at(place),
                );
            }
        };
        if let Some(anchor) = anchor {
            self.charge(&value, depth)
                .map_err(|problem| problem.at(place))?;
            self.anchors.insert(anchor, value.clone());
        }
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
            } else if written_keys.insert(key.clone()) {
                fields.insert(key, value);
            } else {
                return Err(Problem::DuplicateKey.at(place));
            }
        }
    }

    fn key(&mut self, event: Event<'a>, place: Marker, depth: usize) -> Result<String, Error> {
        let value = self.value(event, place, depth)?;
        scalar::key(value).map_err(|problem| problem.at(place))
    }

    /// Counts a copy against the limits.
    fn charge(&mut self, value: &Value, depth: usize) -> Result<(), Problem> {
        self.copied_bytes += size_of::<Value>() + value.as_str().map_or(0, str::len);
        if self.copied_bytes > MOST_COPIED_BYTES {
            return Err(Problem::TooManyCopies);
        }
        if depth > DEEPEST {
            return Err(Problem::TooDeep);
        }
        for item in value.as_array().into_iter().flatten() {
            self.charge(item, depth + 1)?;
        }
        for (key, field) in value.as_object().into_iter().flatten() {
            self.copied_bytes += key.len();
            self.charge(field, depth + 1)?;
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

    #[test]
    fn an_error_gives_the_place_and_the_cause_and_quotes_nothing() {
        for (text, expected) in [
            ("a: hunter2\n b: c", "line 2"),
            ("a: *hunter2", "line 1, column 4"),
            ("a: \"hunter2\\q\"", "escape"),
            (
                "hunter2: 1\nhunter2: 2",
                "line 2, column 1: this key is a duplicate",
            ),
            ("a: !!int hunter2", "does not fit its tag"),
            ("a: !!binary hunter2!", "does not fit its tag"),
            ("a: {{ hunter2 }}", "cannot be a key"),
            ("<<: hunter2", "merges a mapping"),
            ("a: &hunter2 [*hunter2]", "inside its own anchor"),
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
            let lines = (1..links)
                .map(|index| format!("- &a{index} {}\n", link(format!("*a{}", index - 1))));
            format!("- &a0 x\n{}", lines.collect::<String>())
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
