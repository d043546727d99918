//! The logins of the user who runs a command, from Docker's `config.json` and its helpers.

use super::auths::{self, Object};
use super::scope::{Scope, is_docker_hub};
use super::{Login, Logins, helper};
use oarlock_text::{read_file, root_cause};
use oci_spec::distribution::Reference;
use std::cmp::Reverse;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// The name under which helpers keep the login for Docker Hub.
const DOCKER_HUB_SERVER: &str = "https://index.docker.io/v1/";

/// A broken file or helper is reported only if the registry wants a login, so that it keeps nobody
/// from a public module.
pub async fn of_docker(reference: &Reference) -> Logins {
    let registry = reference.registry();
    let mut logins = Logins::none(format!("log in with `docker login {registry}`"));
    let Some(path) = config_path() else {
        return logins;
    };
    let place = path.display().to_string();
    let config = match read_config(&path) {
        Ok(config) => config,
        Err(cause) => return Logins::none(format!("cannot use {place}: {cause}")),
    };

    let mut helper_failure = None;
    if let Some(name) = helper_for(&config, reference) {
        let server = if is_docker_hub(registry) {
            DOCKER_HUB_SERVER
        } else {
            registry
        };
        match helper::get(name, server).await {
            Ok(found) => logins.candidates.extend(found.map(|credential| Login {
                credential,
                name: format!("the login from {}", helper::program(name)),
                depth: 0,
            })),
            Err(cause) => {
                let program = helper::program(name);
                logins.if_none = format!("{program}, which {place} names, {cause}");
                helper_failure = Some(logins.if_none.clone());
            }
        }
    }
    if let Some(entries) = auths::field(&config, "auths").as_object() {
        match auths::logins(entries, reference, &place) {
            Ok(found) => logins.candidates.extend(found),
            Err(fault) => logins.if_none = format!("cannot use {place}: {fault}"),
        }
    }
    if let Some(failure) = helper_failure {
        for login in &mut logins.candidates {
            login.name += &format!(" (used since {failure})");
        }
    }
    // Only a login for a project comes before the helper's.
    logins.candidates.sort_by_key(|login| Reverse(login.depth));
    logins
}

fn config_path() -> Option<PathBuf> {
    let folder = match std::env::var_os("DOCKER_CONFIG") {
        Some(folder) if !folder.is_empty() => PathBuf::from(folder),
        _ => std::env::home_dir()?.join(".docker"),
    };
    Some(folder.join("config.json"))
}

fn read_config(path: &Path) -> Result<Object, String> {
    match read_file(path) {
        Ok(json) if json.trim_ascii().is_empty() => Ok(Object::new()),
        Ok(json) => auths::parse(&json).map_err(|fault| fault.to_string()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Object::new()),
        Err(error) => Err(root_cause(&error)),
    }
}

/// The registry's own helper, else the one for all. An empty name means none.
fn helper_for<'a>(config: &'a Object, reference: &Reference) -> Option<&'a str> {
    let helpers = auths::field(config, "credHelpers").as_object();
    let own = helpers.into_iter().flatten().find_map(|(key, name)| {
        let scope = Scope::parse(key);
        (scope.wildcards() == 0 && scope.covers(reference)).then_some(name)
    });
    let name = own.unwrap_or_else(|| auths::field(config, "credsStore"));
    name.as_str().filter(|name| !name.is_empty())
}
