//! Recordings of reconciles: making them, keeping them, and playing them back.

mod archive;
pub mod bundle;
pub mod encoding;
mod entry;
mod fingerprint;
mod folder;
mod format;
mod player;
mod reply;
mod tape;

pub use archive::{Archive, Options};
pub use entry::{Entry, Exposure};
pub use folder::module_beside;
pub use format::{Ending, Exchange, Recording};
pub use player::{Moment, Player};
pub use reply::Reply;
pub use tape::Tape;
