//! Reads the logins in Docker's configuration, which is also what a pull Secret holds.

use super::scope::Scope;
use super::{Credential, Login};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use oci_spec::distribution::Reference;
use serde_json::{Map, Value};
use std::cmp::Reverse;

pub type Object = Map<String, Value>;

/// No message quotes the file, where any value may be a password.
#[derive(Debug, thiserror::Error)]
pub enum Malformed {
    #[error("it is not JSON, at line {line}, column {column}")]
    Syntax { line: usize, column: usize },
    #[error("it is not a JSON object")]
    NoObject,
    #[error("it has no `auths`, the object that holds a login for each registry")]
    NoAuths,
    #[error("its entry for {scope} {problem}")]
    Entry {
        scope: String,
        problem: &'static str,
    },
}

pub fn parse(json: &[u8]) -> Result<Object, Malformed> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    match oarlock_text::json::parse(json) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err(Malformed::NoObject),
        Err(error) => Err(Malformed::Syntax {
            line: error.line(),
            column: error.column(),
        }),
    }
}

/// Go, in which the kubelet and Docker are written, ignores the case of a field's name.
pub fn field<'a>(object: &'a Object, name: &str) -> &'a Value {
    let in_any_case = || {
        let mut fields = object.iter();
        let (_, value) = fields.find(|(other, _)| other.eq_ignore_ascii_case(name))?;
        Some(value)
    };
    object
        .get(name)
        .or_else(in_any_case)
        .unwrap_or(&Value::Null)
}

/// The logins that cover a repository, the longest path first. `place` names the file in errors.
///
/// A faulty entry is an error only if it leaves the repository with no login.
pub fn logins(auths: &Object, reference: &Reference, place: &str) -> Result<Vec<Login>, Malformed> {
    let mut entries = Vec::from_iter(auths.iter().map(|(key, entry)| (Scope::parse(key), entry)));
    entries.retain(|(scope, _)| scope.covers(reference));
    entries.sort_by_key(|(scope, _)| (Reverse(scope.depth()), scope.wildcards()));

    let mut logins: Vec<Login> = Vec::new();
    let mut first_fault = None;
    for (scope, entry) in entries {
        let credentials = credentials(entry).unwrap_or_else(|problem| {
            let scope = scope.to_string();
            first_fault.get_or_insert(Malformed::Entry { scope, problem });
            Vec::new()
        });
        for credential in credentials {
            // Each refusal may count towards locking the account.
            if logins.iter().all(|known| known.credential != credential) {
                logins.push(Login {
                    credential,
                    name: format!("the login for {scope} in {place}"),
                    depth: scope.depth(),
                });
            }
        }
    }
    match first_fault {
        Some(fault) if logins.is_empty() => Err(fault),
        _ => Ok(logins),
    }
}

/// Docker leaves an entry empty if a helper holds its login.
fn credentials(entry: &Value) -> Result<Vec<Credential>, &'static str> {
    let entry = match entry {
        Value::Object(entry) => entry,
        Value::Null => return Ok(Vec::new()),
        _ => return Err("is not an object with `auth`, or with `username` and `password`"),
    };
    let text = |name| match field(entry, name) {
        Value::String(text) => Ok(text.as_str()),
        Value::Null => Ok(""),
        _ => Err("has a value that is not a string: put it in quotes"),
    };
    let (user, password) = match text("auth")? {
        "" => (text("username")?.to_owned(), text("password")?.to_owned()),
        encoded => decode(encoded).ok_or("has an `auth` that is not USER:PASSWORD in base64")?,
    };
    let mut credentials = vec![
        Credential::RegistryToken(text("registrytoken")?.to_owned()),
        Credential::IdentityToken(text("identitytoken")?.to_owned()),
        Credential::of_user(&user, &password),
    ];
    credentials.retain(|credential| !credential.secret().is_empty());
    if credentials.is_empty() && !user.is_empty() {
        // Some registries take a token as the user's name.
        credentials.push(Credential::Password { user, password });
    }
    Ok(credentials)
}

/// The padding is optional, and the `base64` command breaks long lines.
fn decode(auth: &str) -> Option<(String, String)> {
    let joined: String = auth.split_ascii_whitespace().collect();
    let unpadded = joined.trim_end_matches('=');
    let bytes = BASE64_STANDARD_NO_PAD.decode(unpadded).ok()?;
    let text = String::from_utf8(bytes).ok()?;
    let (user, password) = text.split_once(':')?;
    Some((user.to_owned(), password.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn tried(auths: Value) -> Result<Vec<String>, String> {
        let reference = "eu.a.test/team/app:1".parse().unwrap();
        let found = logins(auths.as_object().unwrap(), &reference, "the file");
        let show = |login: Login| match login.credential {
            Credential::Password { user, password } => format!("{user} {password}"),
            Credential::IdentityToken(token) => format!("identity {token}"),
            Credential::RegistryToken(token) => format!("registry {token}"),
        };
        let found = found.map_err(|error| error.to_string())?;
        Ok(found.into_iter().map(show).collect())
    }

    #[test]
    fn the_longest_path_comes_first_and_no_login_comes_twice() {
        let login = |user| json!({"username": user, "password": "p"});
        let auths = json!({
            "*.a.test": login("any-region"),
            "*.a.test/team/app": login("app"),
            "eu.a.test": login("registry"),
            "https://eu.a.test/v2/": login("registry"),
            "eu.a.test/team": login("team"),
            "eu.a.test/tea": login("other"),
        });
        assert_eq!(
            tried(auths).unwrap(),
            ["app p", "team p", "registry p", "any-region p"]
        );
    }

    #[test]
    fn every_form_of_an_entry_is_read() {
        for (entry, expected) in [
            (json!({"auth": "dTpwOnE="}), &["u p:q"][..]),
            (json!({"auth": "dTpwOnE"}), &["u p:q"]),
            (json!({"auth": "dTpw\nOnE=\n"}), &["u p:q"]),
            (json!({"auth": "dTpw", "password": "old"}), &["u p"]),
            (
                json!({"auth": "", "Username": "u", "PASSWORD": "p"}),
                &["u p"],
            ),
            (
                json!({"auth": "dTo=", "identitytoken": "t"}),
                &["identity t"],
            ),
            (
                json!({"auth": "dTpw", "identityToken": "t"}),
                &["identity t", "u p"],
            ),
            (
                json!({"username": "<token>", "password": "t"}),
                &["identity t"],
            ),
            (json!({"registrytoken": "t"}), &["registry t"]),
            (json!({"auth": "dTo="}), &["u "]),
            (json!({"auth": "Og==", "email": "a@a.test"}), &[]),
            (json!({}), &[]),
            (json!(null), &[]),
        ] {
            assert_eq!(
                tried(json!({"eu.a.test": entry})).unwrap(),
                expected,
                "{entry}"
            );
        }
    }

    #[test]
    fn a_faulty_entry_is_named_without_its_values_unless_another_will_do() {
        for (entry, cause) in [
            (json!({"auth": "u:hunter2"}), "base64"),
            (json!({"auth": "aHVudGVyMg=="}), "USER:PASSWORD"),
            (json!({"username": "u", "password": ["hunter2"]}), "quotes"),
            (json!("hunter2"), "not an object"),
        ] {
            let error = tried(json!({"u:hunter2@eu.a.test": entry})).unwrap_err();
            assert!(
                error.contains("for eu.a.test ") && error.contains(cause),
                "{error}"
            );
            assert!(!error.contains("hunter2"), "{error}");

            let beside = json!({"eu.a.test/team": entry, "eu.a.test": {"auth": "dTpw"}});
            assert_eq!(tried(beside).unwrap(), ["u p"]);
        }
    }
}
