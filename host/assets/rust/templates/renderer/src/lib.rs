//! Turns an input of its own into a shell script that names a machine and stores its token.

use oarlock_sdk::render::RenderError;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// Where the token goes.
    folder: String,
}

/// What the controller in controller/ sends. Any JSON will do, if both agree on it.
#[derive(Deserialize)]
struct Input {
    hostname: String,
    token: String,
}

/// Checks the settings, and names the format.
fn describe(config: &Config) -> oarlock_sdk::Result<String> {
    if !config.folder.starts_with('/') {
        return Err(oarlock_sdk::Error::new("folder must be an absolute path"));
    }
    Ok("shell".into())
}

fn render(input: Input, config: &Config) -> Result<Vec<u8>, RenderError> {
    let hostname = quote(&input.hostname, "/hostname")?;
    let token = quote(&input.token, "/token")?;
    let folder = quote(&config.folder, "")?;
    let script = format!(
        "#!/bin/sh
set -eu
umask 077
hostname -- {hostname}
mkdir -p -- {folder}
printf %s {token} > {folder}/token
"
    );
    Ok(script.into_bytes())
}

/// One shell word, whatever the text holds. `path` is its place in the input.
fn quote(text: &str, path: &str) -> Result<String, RenderError> {
    if text.is_empty() || text.contains('\0') {
        return Err(RenderError::invalid(path, "expected some text, with no NUL"));
    }
    Ok(format!("'{}'", text.replace('\'', r"'\''")))
}

oarlock_sdk::renderer!(describe, render);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_word() {
        assert_eq!(quote("it's $HOME", "/a").unwrap(), r"'it'\''s $HOME'");
        assert_eq!(quote("a\0b", "/a").unwrap_err().path(), "/a");
    }
}
