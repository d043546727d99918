//! Turns the etcdadm input into a shell script that names the machine and stores the CA.

use oarlock_sdk::render::RenderError;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    /// Where the CA goes.
    folder: String,
}

/// Only the fields that are used. input.json has the rest.
#[derive(Deserialize)]
struct Input {
    hostname: String,
    ca: Ca,
}

#[derive(Deserialize)]
struct Ca {
    certificate: String,
    key: String,
}

/// Checks the settings, and names the format.
fn describe(_: &Config) -> oarlock_sdk::Result<String> {
    Ok("shell".into())
}

fn render(input: Input, config: &Config) -> Result<Vec<u8>, RenderError> {
    if input.hostname.is_empty() {
        return Err(RenderError::invalid("/hostname", "it is empty"));
    }
    let folder = quote(&config.folder);
    let lines = [
        "#!/bin/sh".into(),
        "set -eu".into(),
        "umask 077".into(),
        format!("hostname -- {}", quote(&input.hostname)),
        format!("mkdir -p -- {folder}"),
        format!(
            "printf %s {} > {folder}/ca.crt",
            quote(&input.ca.certificate)
        ),
        format!("printf %s {} > {folder}/ca.key", quote(&input.ca.key)),
    ];
    Ok((lines.join("\n") + "\n").into_bytes())
}

/// One shell word, whatever the text holds.
fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

oarlock_sdk::renderer!(describe, render);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_stays_one_word() {
        let mut input: Input = serde_json::from_str(include_str!("../input.json")).unwrap();
        input.hostname = "it's $HOME".into();
        let script = String::from_utf8(
            render(
                input,
                &Config {
                    folder: "/pki".into(),
                },
            )
            .unwrap(),
        )
        .unwrap();
        assert!(script.contains(r"hostname -- 'it'\''s $HOME'"), "{script}");
    }
}
