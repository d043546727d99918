//! The seam between a plugin and the world: every effect is a [`Call`], performed through [`Effects`].

mod call;
mod inert;
mod pace;

pub use call::*;
pub use inert::Inert;
pub use pace::{Pace, Paced};

use oarlock_contract::Failure;

/// Performs the calls of one instance of a plugin.
#[async_trait::async_trait]
pub trait Effects: Send {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure>;
}

/// The start of `text`, at most `limit` bytes long.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// The innermost error of a chain, which is the one that says what to mend.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
