//! Puts text that has Jinja into the document.
//!
//! cloud-init evaluates Jinja over the whole document, and only then reads the YAML. It drops a
//! line break after a block tag, and skips the document on any error. So, as upstream, each text is
//! one line in double quotes.

mod error;
mod fields;
mod lexer;
mod template;
mod writer;

pub use fields::evaluated;
pub use template::{Source, items};
