//! Why Jinja is refused.

use oarlock_sdk::render::RenderError;

/// No message quotes the text, which may hold a credential.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JinjaError {
    Syntax,
    Statement,
    SpansTexts,
}

impl JinjaError {
    pub fn at(self, path: &str) -> RenderError {
        match self {
            Self::Syntax => RenderError::invalid(
                path,
                "has Jinja that is invalid or not closed, so etcdadm would not run: mend it, or \
                 put text such as ${#list} or {{.Id}} between {% raw %} and {% endraw %}",
            ),
            Self::Statement => RenderError::unsupported(
                path,
                "has a Jinja statement other than if, for (not recursive), set, with, do, macro, \
                 call, filter and raw",
            ),
            Self::SpansTexts => RenderError::unsupported(
                path,
                "opens a Jinja set, macro, call or filter block: close it in the same command",
            ),
        }
    }
}
