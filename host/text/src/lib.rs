//! Text and JSON that come from a plugin or an object, made safe to parse and to show.

mod display;
mod input;
pub mod json;

pub use display::{
    clip, escape_controls, is_control, lines, plain, plain_json, root_cause, without_errno,
};
pub use input::{LARGEST_FILE, read_at_most, read_file};
