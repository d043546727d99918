//! The seam between a plugin and the world: every effect is a [`Call`], performed through [`Effects`].

mod call;
mod crash;
mod inert;
mod json;
mod pace;
mod spell;
mod stored;
mod text;

pub use call::*;
pub use crash::{Crashing, crash_after};
pub use inert::{Inert, now, random};
pub use json::check_json;
pub use pace::{Pace, Paced};
pub use text::{clip, inert, is_active, plain, plain_json, root_cause};

use oarlock_contract::Failure;

/// Performs the calls of one instance of a plugin.
#[async_trait::async_trait]
pub trait Effects: Send {
    async fn perform(&mut self, call: Call) -> Result<Reply, Failure>;

    /// Hears the functions that the plugin was in when it trapped, the innermost first.
    fn trapped(&mut self, _frames: Vec<String>) {}
}
