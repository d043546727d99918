//! Writes a text's pieces as one YAML string that is valid both before and after Jinja runs.

use super::error::JinjaError;
use super::lexer::{Piece, escape_in_string, words};
use etcdadm_render::yaml;

/// Makes what Jinja yields fit between YAML's double quotes. It is also valid there before it is
/// evaluated.
const ESCAPE: &str = concat!(
    r"{% filter replace('\\','\\\\')|replace('\x22','\\\x22')",
    r"|replace('\n','\\n')|replace('\r','\\r') %}",
);
const END_ESCAPE: &str = "{% endfilter %}";

pub fn scalar(pieces: &[Piece]) -> Result<String, JinjaError> {
    let mut writer = Writer::default();
    for piece in pieces {
        match piece {
            Piece::Text(text) => writer.text(text),
            Piece::Expression(body) => writer.expression(body),
            Piece::Statement(body) => writer.statement(body)?,
        }
    }
    if writer.open_captures > 0 {
        return Err(JinjaError::SpansTexts);
    }
    Ok(format!("\"{}\"", writer.line))
}

#[derive(Default)]
struct Writer {
    line: String,
    /// Blocks whose content becomes a value. It is escaped when that value is written, so not
    /// within them.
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

    fn statement(&mut self, body: &str) -> Result<(), JinjaError> {
        let name = words(body).next().unwrap_or_default();
        let is_assignment = body
            .split('|')
            .next()
            .is_some_and(|target| target.contains('='));
        if matches!(name, "call" | "filter") && self.open_captures == 0 {
            self.line += ESCAPE;
        }
        match name {
            "for" if words(body).last() == Some("recursive") => return Err(JinjaError::Statement),
            "if" | "elif" | "else" | "endif" | "for" | "endfor" | "with" | "endwith" | "do" => {}
            "set" if is_assignment => {}
            "set" | "macro" | "call" | "filter" => self.open_captures += 1,
            "endset" | "endmacro" | "endcall" | "endfilter" => {
                self.open_captures = self
                    .open_captures
                    .checked_sub(1)
                    .ok_or(JinjaError::Syntax)?;
            }
            _ => return Err(JinjaError::Statement),
        }
        self.line += &format!("{{% {body} %}}");
        if matches!(name, "endcall" | "endfilter") && self.open_captures == 0 {
            self.line += END_ESCAPE;
        }
        Ok(())
    }
}

/// A host's name needs no escapes. Its tag must stay bare for Nutanix, whose provider replaces it
/// and runs no Jinja.
fn is_hostname(expression: &str) -> bool {
    matches!(
        expression,
        "ds.meta_data.hostname" | "ds.meta_data.local_hostname" | "v1.local_hostname"
    )
}
