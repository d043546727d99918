//! Prints results on stdout.

use anyhow::Result;
use clap::ColorChoice;
use oarlock_text::{clip, escape_controls};
use std::io::{ErrorKind, Write};

/// One cell of a tenant's must not stretch every row without end.
const WIDEST_CELL: usize = 300;

/// The form of a result.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

pub fn is_coloured(choice: ColorChoice) -> bool {
    match choice {
        ColorChoice::Always => true,
        ColorChoice::Never => false,
        ColorChoice::Auto => {
            anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
        }
    }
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

/// The lines of a table, with its columns aligned.
pub fn table<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let shorten = |row: [String; N]| row.map(|cell| clip(&cell, WIDEST_CELL).to_owned());
    let rows = rows.into_iter().map(shorten);
    let rows = Vec::from_iter(std::iter::once(heading.map(String::from)).chain(rows));
    let width_of = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [usize; N] = std::array::from_fn(|column| width_of(column).unwrap_or_default());
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths);
        let line = String::from_iter(cells.map(|(cell, width)| format!("{cell:width$}   ")));
        line.trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// JSON leaves some control characters as they are, and their escapes mean the same.
pub fn print_json(value: &serde_json::Value) -> Result<()> {
    let text = format!("{value:#}");
    print_lines(&Vec::from_iter(text.lines().map(str::to_owned)))
}

/// One document of a YAML stream.
pub fn yaml(document: &impl serde::Serialize) -> Result<String> {
    Ok(format!("---\n{}", serde_saphyr::to_string(document)?))
}

pub fn yaml_stream(documents: &[impl serde::Serialize]) -> Result<String> {
    documents.iter().map(yaml).collect()
}
