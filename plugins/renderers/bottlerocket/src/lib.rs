//! Renders an etcd machine's user data for Bottlerocket.

mod bootstrap;
mod limits;
mod settings;
mod spec;
#[cfg(test)]
mod tests;

use etcdadm_input::Input;
use etcdadm_render::Result;
use oarlock_sdk::render::RenderError;
use serde::Deserialize;
use serde_json::{Value, json};

oarlock_sdk::renderer!(describe, render);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {}

fn describe(_: &Config) -> oarlock_sdk::Result<String> {
    Ok("bottlerocket".into())
}

fn render(input: Input, _: &Config) -> Result<Vec<u8>> {
    let spec = spec::Bottlerocket::of(&input)?;
    refuse_what_would_be_lost(&input)?;
    let bootstrap_data = bootstrap::user_data(&input, &spec)?;
    let settings = settings::all(&input, &spec, &bootstrap_data)?;
    Ok(toml::to_string(&json!({"settings": settings}))?.into_bytes())
}

/// Pre and install commands are not refused: existing configs have them, and they have never run on
/// Bottlerocket.
fn refuse_what_would_be_lost(input: &Input) -> Result<()> {
    if !input.commands.post.is_empty() {
        let advice =
            "Bottlerocket has no shell: use a custom container in place of postEtcdadmCommands";
        return Err(RenderError::unsupported("/commands/post", advice));
    }
    let Some(Value::Array(users)) = input.spec.get("users") else {
        return Ok(());
    };
    match users.iter().position(|user| user["passwdFrom"].is_object()) {
        Some(index) => Err(RenderError::unsupported(
            format!("/spec/users/{index}/passwdFrom"),
            "Bottlerocket takes only a user's sshAuthorizedKeys: remove passwdFrom",
        )),
        None => Ok(()),
    }
}
