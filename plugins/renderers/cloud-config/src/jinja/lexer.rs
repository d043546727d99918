//! Splits a user's text into Jinja's tags and what lies between them.
//!
//! Comments, raw blocks and whitespace control are resolved here, so none of them can act on the
//! YAML around the text.

use super::error::JinjaError;
use etcdadm_render::yaml;
use std::str::Chars;

/// The characters that, after a backslash, mean something to Jinja and are passed on as they are.
const KNOWN_ESCAPES: &str = "abfnrtvxuUN01234567";

#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    Text(&'a str),
    /// What is between `{{` and `}}`, on one line and with no double quote.
    Expression(String),
    /// The same for `{%` and `%}`.
    Statement(String),
}

/// It reads texts one after another, since a raw block may span them.
#[derive(Default)]
pub struct Lexer {
    pub in_raw_block: bool,
}

/// A tag's body, and the text that follows the tag.
struct Tag<'a> {
    body: String,
    rest: &'a str,
}

impl Lexer {
    pub fn pieces<'a>(&mut self, mut text: &'a str) -> Result<Vec<Piece<'a>>, JinjaError> {
        let mut pieces = vec![];
        while let Some(start) = self.next_tag(text) {
            let (before, tag) = text.split_at(start);
            let (opener, inside) = tag.split_at(2);
            if inside.starts_with('-') {
                pieces.push(Piece::Text(before.trim_end_matches(' ')));
            } else {
                pieces.push(Piece::Text(before));
            }
            let inside = inside.strip_prefix(['-', '+']).unwrap_or(inside);
            let Tag { body, rest } = match opener {
                "{{" => code(inside, "}}")?,
                "{%" => code(inside, "%}")?,
                _ => comment(inside)?,
            };
            match (opener, body.as_str()) {
                ("{%", "raw") => self.in_raw_block = true,
                ("{%", "endraw") if self.in_raw_block => self.in_raw_block = false,
                ("{%", _) => pieces.push(Piece::Statement(body)),
                ("{{", _) => pieces.push(Piece::Expression(body)),
                _ => {}
            }
            text = rest;
        }
        pieces.push(Piece::Text(text));
        Ok(pieces)
    }

    fn next_tag(&self, text: &str) -> Option<usize> {
        let mut braces = text.match_indices('{').map(|(index, _)| index);
        braces.find(|index| {
            let after = &text[index + 1..];
            if self.in_raw_block {
                ends_raw_block(after)
            } else {
                after.starts_with(['{', '%', '#'])
            }
        })
    }
}

fn ends_raw_block(after_brace: &str) -> bool {
    let Some(inside) = after_brace.strip_prefix('%') else {
        return false;
    };
    let inside = inside.strip_prefix(['-', '+']).unwrap_or(inside);
    let after_name = inside.trim_start().strip_prefix("endraw");
    after_name.is_some_and(|rest| after_closer(rest.trim_start(), "%}").is_some())
}

/// What follows, if the text starts by closing a tag.
fn after_closer<'a>(text: &'a str, closer: &str) -> Option<&'a str> {
    if let Some(marked) = text.strip_prefix('-') {
        // Upstream's line breaks and tabs are YAML escapes when Jinja runs, so only spaces go.
        return Some(marked.strip_prefix(closer)?.trim_start_matches(' '));
    }
    text.strip_prefix('+').unwrap_or(text).strip_prefix(closer)
}

fn comment(inside: &str) -> Result<Tag<'_>, JinjaError> {
    let mut endings = inside
        .char_indices()
        .filter_map(|(index, _)| after_closer(&inside[index..], "#}"));
    let rest = endings.next().ok_or(JinjaError::Syntax)?;
    Ok(Tag {
        body: String::new(),
        rest,
    })
}

fn code<'a>(inside: &'a str, closer: &str) -> Result<Tag<'a>, JinjaError> {
    let mut chars = inside.chars();
    let mut body = String::new();
    let mut open_brackets = 0_usize;
    loop {
        if open_brackets == 0
            && let Some(rest) = after_closer(chars.as_str(), closer)
        {
            return Ok(Tag {
                body: body.trim().into(),
                rest,
            });
        }
        let c = chars.next().ok_or(JinjaError::Syntax)?;
        match c {
            '(' | '[' | '{' => open_brackets += 1,
            ')' | ']' | '}' => {
                open_brackets = open_brackets.checked_sub(1).ok_or(JinjaError::Syntax)?
            }
            _ => {}
        }
        match c {
            '\'' | '"' => body += &string(&mut chars, c)?,
            _ if c.is_whitespace() => body.push(' '),
            _ => body.push(c),
        }
    }
}

/// Reads a string up to its closing quote, and gives the same string in single quotes.
fn string(chars: &mut Chars, quote: char) -> Result<String, JinjaError> {
    let mut content = String::new();
    loop {
        match chars.next().ok_or(JinjaError::Syntax)? {
            c if c == quote => return Ok(format!("'{content}'")),
            '\\' => match chars.next().ok_or(JinjaError::Syntax)? {
                '\n' => {}
                c @ ('\'' | '"' | '\\') => content += &escape_in_string(c),
                c if KNOWN_ESCAPES.contains(c) => {
                    content.push('\\');
                    content.push(c);
                }
                // Jinja keeps the backslash of an unknown escape.
                c => content += &format!(r"\\{}", escape_in_string(c)),
            },
            c => content += &escape_in_string(c),
        }
    }
}

/// The names and numbers in a piece of Jinja.
pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

/// A character in a Jinja string, in a form that YAML's double quotes accept too.
pub fn escape_in_string(c: char) -> String {
    match c {
        '\\' => r"\\".into(),
        '\n' => r"\n".into(),
        _ if matches!(c, '\'' | '"' | '\t') || yaml::needs_escape(c) => {
            format!(r"\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    }
}
