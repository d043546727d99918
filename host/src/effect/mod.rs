//! The seam between a plugin and the world: every effect is a [`Call`], performed through [`Effects`].

mod call;
mod crash;
mod inert;
mod json;
mod pace;
mod spell;
mod text;

pub use call::*;
pub use crash::{Crashing, crash_after};
pub use inert::Inert;
pub use json::check_json;
pub use pace::{Pace, Paced};
pub use text::{is_active, plain, plain_json};

use oarlock_contract::Failure;

/// Performs the calls of one instance of a plugin.
#[async_trait::async_trait]
pub trait Effects: Send {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure>;

    /// Hears the functions that the plugin was in when it trapped, the innermost first.
    fn trapped(&mut self, _frames: Vec<String>) {}
}

/// The start of `text`, at most `limit` bytes long.
pub fn clip(text: &str, limit: usize) -> &str {
    &text[..text.floor_char_boundary(limit)]
}

/// The innermost error of a chain, which is the one that says what to mend.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
