//! Filters that quote a value for an output format, or read a field that has a syntax of its own.

use crate::refusal::refuse;
use etcdadm_render::{base64, registry_host, shell, user, yaml};
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, Value};

pub fn add_to(jinja: &mut Environment) {
    jinja.add_filter("yaml", |value: Value| {
        yaml::flow(defined(&value)?).map_err(failure)
    });
    jinja.add_filter("toml", |value: Value| {
        toml::Value::try_from(defined(&value)?)
            .map(|value| value.to_string())
            .map_err(failure)
    });
    jinja.add_filter("shell", |value: Value| {
        shell::quote(&scalar(&value)?).ok_or_else(|| failure("a shell word cannot hold a NUL"))
    });
    jinja.add_filter("base64", |value: Value| scalar(&value).map(base64));
    jinja.add_filter("registry_host", |endpoint: &str| {
        registry_host(endpoint).to_owned()
    });
    jinja.add_filter("sudo_rules", |sudo: &str| {
        user::sudo_rules(sudo, "/users").map_err(refuse)
    });
    jinja.add_filter("group_names", |groups: &str| {
        user::group_names(groups, "/users").map_err(refuse)
    });
}

/// A misspelt name must not become `null` on a machine.
fn defined(value: &Value) -> Result<&Value, Error> {
    if value.is_undefined() {
        Err(ErrorKind::UndefinedError.into())
    } else {
        Ok(value)
    }
}

fn scalar(value: &Value) -> Result<String, Error> {
    match defined(value)?.kind() {
        ValueKind::String | ValueKind::Number => Ok(value.to_string()),
        kind => Err(failure(format!(
            "this filter takes a string or a number, and got: {kind}"
        ))),
    }
}

fn failure(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}
