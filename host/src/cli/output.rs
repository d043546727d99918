//! Prints results on stdout.

use anyhow::Result;
use oarlock_text::escape_controls;
use std::io::{ErrorKind, Write};

/// The form of a result.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

/// A reader that stops early, such as `head`, is no error.
pub fn print(output: impl AsRef<[u8]>) -> Result<()> {
    match std::io::stdout().write_all(output.as_ref()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Escapes control characters, since plugins and objects supply much of the text.
pub fn print_lines(lines: &[String]) -> Result<()> {
    let text: String = lines
        .iter()
        .map(|line| escape_controls(line) + "\n")
        .collect();
    print(text)
}

pub fn print_json(value: &serde_json::Value) -> Result<()> {
    print(format!("{value:#}\n"))
}

/// One document of a YAML stream.
pub fn yaml(document: &impl serde::Serialize) -> Result<String> {
    Ok(format!("---\n{}", serde_saphyr::to_string(document)?))
}
