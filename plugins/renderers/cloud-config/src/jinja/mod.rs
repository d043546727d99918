//! Puts text that has Jinja into the document.
//!
//! cloud-init evaluates Jinja over the whole document, and only then reads the YAML. It drops a line break after a
//! block tag, and skips the document on any error. So, as upstream, each text is one line in double quotes.

mod fields;
mod lexer;

pub use fields::evaluated;

use etcdadm_render::yaml::{self, Item};
use lexer::{Lexer, Piece};
use oarlock_sdk::render::RenderError;

/// Makes what Jinja yields fit between YAML's double quotes. It is also valid there before it is evaluated.
const ESCAPE: &str = r"{% filter replace('\\','\\\\')|replace('\x22','\\\x22')|replace('\n','\\n')|replace('\r','\\r') %}";
const END_ESCAPE: &str = "{% endfilter %}";

/// Why Jinja is refused. No message quotes the text, which may hold a credential.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    Syntax,
    Statement,
    SpansTexts,
}

impl Fault {
    fn at(self, path: &str) -> RenderError {
        match self {
            Self::Syntax => RenderError::invalid(
                path,
                "has Jinja that is invalid or not closed, so etcdadm would not run: mend it, or put text such as \
                 ${#list} or {{.Id}} between {% raw %} and {% endraw %}",
            ),
            Self::Statement => RenderError::unsupported(
                path,
                "has a Jinja statement other than if, for (not recursive), set, with, do, macro, call, filter and raw",
            ),
            Self::SpansTexts => RenderError::unsupported(
                path,
                "opens a Jinja set, macro, call or filter block: close it in the same command",
            ),
        }
    }
}

/// A text, and where it is in the input.
pub struct Source<'a> {
    pub text: &'a str,
    pub path: &'a str,
}

/// Neighbours in a YAML list. A block may span them, but not reach past the last.
pub fn items(sources: &[Source]) -> etcdadm_render::Result<Vec<Item>> {
    Ok(scalars(sources)?.into_iter().map(Item::verbatim).collect())
}

fn scalars(sources: &[Source]) -> etcdadm_render::Result<Vec<String>> {
    let mut lexer = Lexer::default();
    let mut scalars = vec![];
    let mut raw_block_start = 0;
    for (index, source) in sources.iter().enumerate() {
        if !lexer.in_raw_block {
            raw_block_start = index;
        }
        let scalar = lexer.pieces(source.text).and_then(|pieces| scalar(&pieces));
        scalars.push(scalar.map_err(|fault| fault.at(source.path))?);
    }
    if lexer.in_raw_block {
        return Err(Fault::Syntax.at(sources[raw_block_start].path));
    }
    // The text at fault is the one after the longest valid start.
    let valid = (0..=scalars.len())
        .rev()
        .find(|count| parses(&scalars[..*count].join("\n")))
        .unwrap_or_default();
    match sources.get(valid) {
        Some(source) => Err(Fault::Syntax.at(source.path)),
        None => Ok(scalars),
    }
}

fn parses(template: &str) -> bool {
    minijinja::Environment::empty()
        .template_from_str(template)
        .is_ok()
}

fn scalar(pieces: &[Piece]) -> Result<String, Fault> {
    let mut writer = Writer::default();
    for piece in pieces {
        match piece {
            Piece::Text(text) => writer.text(text),
            Piece::Expression(body) => writer.expression(body),
            Piece::Statement(body) => writer.statement(body)?,
        }
    }
    if writer.open_captures > 0 {
        return Err(Fault::SpansTexts);
    }
    Ok(format!("\"{}\"", writer.line))
}

#[derive(Default)]
struct Writer {
    line: String,
    /// Blocks whose content becomes a value. It is escaped when that value is written, so not within them.
    open_captures: usize,
}

impl Writer {
    fn text(&mut self, text: &str) {
        if self.open_captures == 0 {
            self.line += &yaml::escape_beside_jinja(text);
        } else if !text.is_empty() {
            let content: String = text.chars().map(escape_in_string).collect();
            self.line += &format!("{{{{ '{content}' }}}}");
        }
    }

    fn expression(&mut self, body: &str) {
        let tag = format!("{{{{ {body} }}}}");
        if self.open_captures > 0 || is_hostname(body) {
            self.line += &tag;
        } else {
            self.line += &format!("{ESCAPE}{tag}{END_ESCAPE}");
        }
    }

    fn statement(&mut self, body: &str) -> Result<(), Fault> {
        let name = words(body).next().unwrap_or_default();
        let is_assignment = body
            .split('|')
            .next()
            .is_some_and(|target| target.contains('='));
        if matches!(name, "call" | "filter") && self.open_captures == 0 {
            self.line += ESCAPE;
        }
        match name {
            "for" if words(body).last() == Some("recursive") => return Err(Fault::Statement),
            "if" | "elif" | "else" | "endif" | "for" | "endfor" | "with" | "endwith" | "do" => {}
            "set" if is_assignment => {}
            "set" | "macro" | "call" | "filter" => self.open_captures += 1,
            "endset" | "endmacro" | "endcall" | "endfilter" => {
                self.open_captures = self.open_captures.checked_sub(1).ok_or(Fault::Syntax)?;
            }
            _ => return Err(Fault::Statement),
        }
        self.line += &format!("{{% {body} %}}");
        if matches!(name, "endcall" | "endfilter") && self.open_captures == 0 {
            self.line += END_ESCAPE;
        }
        Ok(())
    }
}

/// A host's name needs no escapes. Its tag must stay bare for Nutanix, whose provider replaces it and runs no Jinja.
fn is_hostname(expression: &str) -> bool {
    matches!(
        expression,
        "ds.meta_data.hostname" | "ds.meta_data.local_hostname" | "v1.local_hostname"
    )
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

/// A character in a Jinja string, in a form that YAML's double quotes accept too.
fn escape_in_string(c: char) -> String {
    match c {
        '\\' => r"\\".into(),
        '\n' => r"\n".into(),
        _ if matches!(c, '\'' | '"' | '\t') || yaml::needs_escape(c) => {
            format!(r"\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    }
}
