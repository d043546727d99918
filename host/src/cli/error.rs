//! Shows the error that ends a command.

use crate::log;
use oarlock_text::without_errno;

pub fn print(error: &anyhow::Error) {
    eprintln!("error: {}", text(error));
}

/// For an error that the command gets past.
pub fn warn(error: &anyhow::Error) {
    eprintln!("warning: {}", text(error));
}

fn text(error: &anyhow::Error) -> String {
    log::unfold(&causes(error)).join("\n    ")
}

/// Each cause once, though many errors both quote their source and give it.
pub fn causes(error: &anyhow::Error) -> String {
    let mut text = String::new();
    let mut outer = String::new();
    for cause in error.chain() {
        let cause = without_errno(&cause.to_string());
        if outer.contains(&cause) {
            continue;
        }
        if !text.is_empty() {
            text += ": ";
        }
        text += &cause;
        outer = cause;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_sandbox::LoadError;

    #[test]
    fn a_source_that_its_error_quotes_is_said_once() {
        let error = LoadError::from(std::io::Error::from_raw_os_error(13));
        assert_eq!(
            causes(&anyhow::Error::new(error).context("a.wasm")),
            "a.wasm: cannot run the compiler: Permission denied"
        );
    }
}
