//! JSON from a plugin or an object.

mod parse;
mod size;

pub use parse::parse;
pub use size::{TooLarge, check_size};
