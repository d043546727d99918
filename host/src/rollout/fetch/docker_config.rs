//! Logins for registries, in the form of `~/.docker/config.json`.

use base64::prelude::{BASE64_STANDARD, Engine};
use oci_client::secrets::RegistryAuth;
use serde_json::Value;

/// The login for a registry. A malformed file has none: a parser's error could quote a password.
pub fn login(docker_config: &[u8], registry: &str) -> Option<RegistryAuth> {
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

fn encoded_login(entry: &Value) -> Option<RegistryAuth> {
    let bytes = BASE64_STANDARD.decode(entry["auth"].as_str()?).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    let (user, password) = text.split_once(':')?;
    Some(RegistryAuth::Basic(user.into(), password.into()))
}

fn plain_login(entry: &Value) -> Option<RegistryAuth> {
    let user = entry["username"].as_str()?;
    let password = entry["password"].as_str()?;
    Some(RegistryAuth::Basic(user.into(), password.into()))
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
        let basic = |password: &str| Some(RegistryAuth::Basic("u".into(), password.into()));
        assert_eq!(login(config, "a.test:5000"), basic("p:q"));
        assert_eq!(login(config, "b.test"), basic("p"));
        assert_eq!(login(config, "a.test"), None);
    }
}
