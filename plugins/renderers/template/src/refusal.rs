//! Carries a refusal of the input through the Jinja engine, so that it keeps its code and path.

use crate::input::{WHOLE_INPUT, pointer_step};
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

/// The refusal behind an error of the engine, or the variable that is undefined. If there is
/// neither, the template is at fault.
pub fn to_render_error(error: Error) -> RenderError {
    let mut next_cause = error.source();
    while let Some(cause) = next_cause {
        if let Some(Refusal(refusal)) = cause.downcast_ref() {
            return refusal.clone();
        }
        next_cause = cause.source();
    }
    match error.detail().and_then(undefined_expression) {
        Some(expression) => RenderError::invalid(pointer_to(expression), &error),
        None => RenderError::internal(&error),
    }
}

/// The engine tells it only in its text. It is as the template has it, and holds no value.
fn undefined_expression(detail: &str) -> Option<&str> {
    let (before, _) = detail.rsplit_once("` is undefined")?;
    let (_, expression) = before.rsplit_once('`')?;
    Some(expression)
}

/// `disks[0].size` is at `/disks/0/size`. The engine writes `...` for a part that is computed, and
/// then only what follows is known.
fn pointer_to(expression: &str) -> String {
    let known = expression.rsplit("...").next().unwrap_or(expression);
    let steps = known.split(['.', '[', ']', ')', '"', '\'']);
    let mut steps = steps.filter(|step| !step.is_empty()).peekable();
    steps.next_if_eq(&WHOLE_INPUT);
    steps.map(pointer_step).collect()
}
