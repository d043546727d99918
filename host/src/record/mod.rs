//! Recordings of reconciles: making them, keeping them, and playing them back.

mod archive;
pub mod encoding;
mod entry;
mod format;
mod player;
mod reply;
mod tape;

pub use archive::{Archive, Options, module_beside};
pub use entry::{Entry, Exposure};
pub use format::{Ending, Exchange, Recording};
pub use player::{Moment, Player};
pub use reply::Reply;
pub use tape::Tape;
