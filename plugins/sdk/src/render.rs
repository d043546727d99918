//! Calls to renderers, and what a renderer returns.

use crate::secrets::Handle;
use crate::{Result, host};
use oarlock_contract::render::{self, ErrorCode, RenderOptions};
use oarlock_contract::secrets::Fill;
use serde::Serialize;
use std::fmt::Display;

pub use oarlock_contract::grants::RenderRule;
pub use oarlock_contract::render::Rendered;

/// Calls a renderer Plugin. The host first replaces the value at each JSON pointer in `secrets` with a handle's text.
pub fn render(renderer: &str, input: &impl Serialize, secrets: &[(String, Handle)]) -> Result<Rendered> {
    let fill =
        secrets.iter().map(|(pointer, handle)| Fill { pointer: pointer.clone(), handle: *handle, base64: false });
    render_with(renderer, input, fill.collect())
}

/// Like [`render`], for when some values must go in as base64.
pub fn render_with(renderer: &str, input: &impl Serialize, fill: Vec<Fill>) -> Result<Rendered> {
    Ok(host::render(renderer, &serde_json::to_string(input)?, &RenderOptions { fill })?)
}

/// Why a renderer gives no output. In a cluster only the code and the path are shown, since the text may quote a key.
#[derive(Clone, Debug, PartialEq)]
pub struct RenderError(pub render::RenderError);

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

    fn new(code: ErrorCode, path: String, message: impl Display) -> Self {
        Self(render::RenderError { code, path, message: message.to_string() })
    }
}

impl<E: std::error::Error> From<E> for RenderError {
    fn from(error: E) -> Self {
        Self::internal(error)
    }
}
