//! Logins for registries, in the form of `~/.docker/config.json`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// It has no `Debug`, so that it cannot reach a log.
pub struct Login {
    pub user: String,
    pub password: String,
}

/// The login for a registry. A malformed file has none: a parser's error could quote a password.
pub fn login(docker_config: &[u8], registry: &str) -> Option<Login> {
    let config: Value = serde_json::from_slice(docker_config).ok()?;
    let entries = config["auths"].as_object()?;
    let (_, entry) = entries
        .iter()
        .find(|(server, _)| is_registry(server, registry))?;
    encoded_login(entry).or_else(|| plain_login(entry))
}

/// A server is named by its host, or by a URL.
fn is_registry(server: &str, registry: &str) -> bool {
    let without_scheme = server.rsplit("://").next().unwrap_or_default();
    let host = without_scheme.split('/').next().unwrap_or_default();
    host == registry || (registry == "docker.io" && host == "index.docker.io")
}

fn encoded_login(entry: &Value) -> Option<Login> {
    let bytes = BASE64_STANDARD.decode(entry["auth"].as_str()?).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    let (user, password) = text.split_once(':')?;
    Some(Login {
        user: user.into(),
        password: password.into(),
    })
}

fn plain_login(entry: &Value) -> Option<Login> {
    let user = entry["username"].as_str()?;
    let password = entry["password"].as_str()?;
    Some(Login {
        user: user.into(),
        password: password.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_used_only_for_its_own_registry() {
        let config = br#"{"auths": {
            "https://a.test:5000/v1/": {"auth": "dTpwOnE="},
            "b.test": {"username": "u", "password": "p"}
        }}"#;
        let found =
            |registry| login(config, registry).map(|login| login.user + " " + &login.password);
        assert_eq!(found("a.test:5000").unwrap(), "u p:q");
        assert_eq!(found("b.test").unwrap(), "u p");
        assert_eq!(found("a.test"), None);
    }
}
