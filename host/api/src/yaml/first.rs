//! YAML as client-go reads a kubeconfig: only the first document counts, and of two equal keys the
//! last.

use super::{Error, Loader, MAX_COPIED_BYTES, escape_for_parser};
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Marker};

/// The text of a file in YAML or JSON.
pub struct FirstDocument(String);

impl FirstDocument {
    /// Gives none unless it is UTF-8, or UTF-16 with a byte order mark.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        // Files that were joined may each have had a mark.
        let text = text.replace("\n\u{feff}", "\n");
        let text = escape_for_parser(text.trim_start_matches('\u{feff}'));
        (!is_malformed).then(|| Self(text.into_owned()))
    }

    /// Null, if there is no document.
    pub fn value(&self) -> Result<Value, Error> {
        self.value_within(MAX_COPIED_BYTES)
    }

    /// The same, with a lower limit on what anchors and aliases copy.
    pub fn value_within(&self, most_copied_bytes: usize) -> Result<Value, Error> {
        let mut loader = self.loader();
        loader.copied_bytes = MAX_COPIED_BYTES.saturating_sub(most_copied_bytes);
        Ok(loader.document()?.unwrap_or_default())
    }

    /// The line of the value that these keys and indexes lead to, or of an alias on the way.
    pub fn line_of(&self, path: &[String]) -> Option<usize> {
        let mut loader = self.loader();
        let mut node = loader.next().ok()?;
        while !node.0.is_node() && node.0 != Event::StreamEnd {
            node = loader.next().ok()?;
        }
        for step in path {
            node = match node.0 {
                Event::MappingStart(..) => field(&mut loader, step)?,
                Event::SequenceStart(..) => item(&mut loader, step.parse().ok()?)?,
                _ => break,
            };
        }
        Some(node.1.line())
    }

    fn loader(&self) -> Loader<'_> {
        Loader {
            allows_duplicates: true,
            ..Loader::new(&self.0)
        }
    }
}

/// Reads on to the start of a key's value.
fn field<'a>(loader: &mut Loader<'a>, wanted: &str) -> Option<(Event<'a>, Marker)> {
    loop {
        let (event, place) = loader.next().ok()?;
        let key = loader.key(event, place, 0).ok()?;
        let (event, place) = loader.next().ok()?;
        if key == wanted {
            return Some((event, place));
        }
        loader.value(event, place, 0).ok()?;
    }
}

/// Reads on to the start of an item.
fn item<'a>(loader: &mut Loader<'a>, index: usize) -> Option<(Event<'a>, Marker)> {
    for _ in 0..index {
        let (event, place) = loader.next().ok()?;
        loader.value(event, place, 0).ok()?;
    }
    loader.next().ok()
}
