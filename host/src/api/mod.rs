//! The Plugin resource: plain data.

pub mod documents;
mod plugin;
mod units;

pub use plugin::*;
pub use units::{ByteSize, Span};
