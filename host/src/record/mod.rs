//! Recordings of reconciles: making them, keeping them, and playing them back.

mod archive;
mod format;
mod player;
mod tape;

pub use archive::{Archive, Options, module_beside};
pub use format::{Ending, Exchange, Recording};
pub use player::{Moment, Player, is_incidental};
pub use tape::{Tape, Taped};
