//! Calls to renderers, and what a renderer returns.

use crate::secrets::Fill;
use crate::{Result, Timestamp, host};
use oarlock_contract::render::{self, RenderOptions};
use serde::Serialize;
use std::fmt::Display;

pub use oarlock_contract::grants::RenderRule;
pub use oarlock_contract::render::{ErrorCode, Rendered};

/// Calls a renderer Plugin. The host first puts each handle's value into the input, at a place that
/// must exist.
pub fn render(renderer: &str, input: &impl Serialize, fill: Vec<Fill>) -> Result<Rendered> {
    let input = serde_json::to_string(input)?;
    Ok(host::render(renderer, &input, &RenderOptions { fill })?)
}

/// The current time, for a renderer. A controller has [`Context::now`](crate::Context::now).
pub fn now() -> Timestamp {
    host::now()
}

/// Random bytes that are fit for tokens, for a renderer. A controller has
/// [`Context::random`](crate::Context::random).
pub fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    bytes.copy_from_slice(&host::random(N));
    bytes
}

/// Why a renderer gives no output. In a cluster only the code and the path are shown, since the
/// text may quote a key.
#[derive(Clone, Debug, PartialEq)]
pub struct RenderError(pub(crate) render::RenderError);

impl RenderError {
    /// The value at a JSON pointer into the input is wrong or missing.
    pub fn invalid(path: impl Into<String>, message: impl Display) -> Self {
        Self::new(ErrorCode::InvalidInput, path.into(), message)
    }

    /// The format cannot express the value at a JSON pointer into the input.
    pub fn unsupported(path: impl Into<String>, message: impl Display) -> Self {
        Self::new(ErrorCode::Unsupported, path.into(), message)
    }

    /// The renderer or its configuration is at fault.
    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorCode::Internal, String::new(), message)
    }

    /// The kind of fault.
    pub fn code(&self) -> ErrorCode {
        self.0.code
    }

    /// A JSON pointer to the part of the input that is at fault.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// The cause, for a person.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    fn new(code: ErrorCode, path: String, message: impl Display) -> Self {
        Self(render::RenderError {
            code,
            path,
            message: message.to_string(),
        })
    }
}

impl<E: std::error::Error> From<E> for RenderError {
    fn from(error: E) -> Self {
        Self::internal(error)
    }
}
