//! Turns neighbouring texts into YAML strings, and checks that together they are a valid template.

use super::error::JinjaError;
use super::lexer::Lexer;
use super::writer::scalar;
use etcdadm_render::yaml::Item;

/// A text, and where it is in the input.
pub struct Source<'a> {
    pub text: &'a str,
    pub path: &'a str,
}

/// Neighbours in a YAML list. A block may span them, but not reach past the last.
pub fn items(sources: &[Source]) -> etcdadm_render::Result<Vec<Item>> {
    Ok(scalars(sources)?.into_iter().map(Item::verbatim).collect())
}

pub fn scalars(sources: &[Source]) -> etcdadm_render::Result<Vec<String>> {
    let mut lexer = Lexer::default();
    let mut scalars = vec![];
    let mut raw_block_start = 0;
    for (index, source) in sources.iter().enumerate() {
        if !lexer.in_raw_block {
            raw_block_start = index;
        }
        let scalar = lexer.pieces(source.text).and_then(|pieces| scalar(&pieces));
        scalars.push(scalar.map_err(|error| error.at(source.path))?);
    }
    if lexer.in_raw_block {
        return Err(JinjaError::Syntax.at(sources[raw_block_start].path));
    }
    // The text at fault is the one after the longest valid start.
    let valid = (0..=scalars.len())
        .rev()
        .find(|count| parses(&scalars[..*count].join("\n")))
        .unwrap_or_default();
    match sources.get(valid) {
        Some(source) => Err(JinjaError::Syntax.at(source.path)),
        None => Ok(scalars),
    }
}

fn parses(template: &str) -> bool {
    minijinja::Environment::empty()
        .template_from_str(template)
        .is_ok()
}
