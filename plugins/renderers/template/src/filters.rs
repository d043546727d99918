//! Filters that quote a value for an output format, or read a field that has a syntax of its own.

use crate::refusal::refuse;
use crate::undefined::{refuse_any_undefined, refuse_undefined};
use etcdadm_render::{base64, registry_host, shell, user, yaml};
use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value};

/// Those that quote.
pub const QUOTING: [&str; 4] = ["yaml", "toml", "shell", "base64"];

pub fn add_to(jinja: &mut Environment, allows_gaps: bool) {
    let check = move |state: &State, value: &Value| {
        refuse_undefined(state, value)?;
        if allows_gaps {
            return Ok(());
        }
        refuse_any_undefined(state, value)
    };
    jinja.add_filter("yaml", move |state: &State, value: Value| {
        check(state, &value)?;
        yaml::flow(&value).map_err(failure)
    });
    jinja.add_filter("toml", move |state: &State, value: Value| {
        check(state, &value)?;
        toml::Value::try_from(&value)
            .map(|value| value.to_string())
            .map_err(failure)
    });
    jinja.add_filter("shell", |state: &State, value: Value| {
        let word = shell::quote(&scalar(state, &value)?);
        word.ok_or_else(|| failure("a shell word cannot hold a NUL"))
    });
    jinja.add_filter("base64", |state: &State, value: Value| {
        scalar(state, &value).map(base64)
    });
    jinja.add_filter("registry_host", |state: &State, endpoint: Value| {
        text(state, &endpoint).map(|endpoint| registry_host(endpoint).to_owned())
    });
    jinja.add_filter("sudo_rules", |state: &State, sudo: Value| {
        user::sudo_rules(text(state, &sudo)?, "/users").map_err(refuse)
    });
    jinja.add_filter("group_names", |state: &State, groups: Value| {
        user::group_names(text(state, &groups)?, "/users").map_err(refuse)
    });
}

fn text<'a>(state: &State, value: &'a Value) -> Result<&'a str, Error> {
    refuse_undefined(state, value)?;
    let kind = value.kind();
    let wrong_kind = || failure(format!("this filter takes a string, and got: {kind}"));
    value.as_str().ok_or_else(wrong_kind)
}

fn scalar(state: &State, value: &Value) -> Result<String, Error> {
    refuse_undefined(state, value)?;
    match value.kind() {
        ValueKind::String | ValueKind::Number => Ok(value.to_string()),
        kind => Err(failure(format!(
            "this filter takes a string or a number, and got: {kind}"
        ))),
    }
}

fn failure(cause: impl ToString) -> Error {
    Error::new(ErrorKind::InvalidOperation, cause.to_string())
}
