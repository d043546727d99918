//! Carries a refusal of the input through the Jinja engine, so that it keeps its code and path.

use minijinja::{Error, ErrorKind};
use oarlock_sdk::render::RenderError;
use std::error::Error as _;
use std::fmt;

#[derive(Debug)]
struct Refusal(RenderError);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.message())
    }
}

impl std::error::Error for Refusal {}

/// Wraps a refusal as an error of the engine.
pub fn refuse(error: RenderError) -> Error {
    Error::new(ErrorKind::InvalidOperation, "the input was refused").with_source(Refusal(error))
}

/// The refusal behind an error of the engine. If there is none, the template is at fault.
pub fn to_render_error(error: Error) -> RenderError {
    let mut next_cause = error.source();
    while let Some(cause) = next_cause {
        if let Some(Refusal(refusal)) = cause.downcast_ref() {
            return refusal.clone();
        }
        next_cause = cause.source();
    }
    RenderError::internal(&error)
}
