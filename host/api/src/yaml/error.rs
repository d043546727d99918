//! Why text is not usable YAML. No error quotes a value, which may hold a credential.

use serde_saphyr::granit_parser::{ErrorKind, Marker, ScanError};

/// The deepest nesting, which is also serde_json's.
pub const MAX_DEPTH: usize = 128;
/// What the anchors and aliases of one file may copy, so that a few lines cannot fill the memory.
pub const MAX_COPIED_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("line {line}, column {column}: {problem}")]
pub struct Error {
    line: usize,
    column: usize,
    pub(super) problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub enum Problem {
    #[error("{0}")]
    Syntax(ErrorKind),
    #[error("a value is missing")]
    MissingValue,
    #[error("the key {0:?} is a duplicate: remove one of the two")]
    DuplicateKey(String),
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
    #[error("anchors and aliases copy more than {} MiB", MAX_COPIED_BYTES >> 20)]
    TooManyCopies,
    #[error("it is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
}

impl Error {
    /// Counted from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The same error, with its place counted from the start of text that the parser did not see.
    pub(super) fn after(mut self, skipped: &str) -> Self {
        if self.line == 1 {
            let start_of_line = skipped.rsplit('\n').next().unwrap_or_default();
            self.column += start_of_line.chars().count();
        }
        self.line += skipped.matches('\n').count();
        self
    }
}

impl Problem {
    pub fn at(self, place: Marker) -> Error {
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
