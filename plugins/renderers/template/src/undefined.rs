//! Keeps a misspelt name from becoming `null`, or nothing, on a machine.

use crate::refusal::refuse;
use minijinja::value::{Kwargs, StringInput, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};
use oarlock_sdk::render::RenderError;

/// Fails for an undefined value, with an error that names it.
pub fn refuse_undefined(state: &State, value: &Value) -> Result<(), Error> {
    if !value.is_undefined() {
        return Ok(());
    }
    refuse_any_undefined(state, value)?;
    // It comes from an `if` with no `else`, and so has no name.
    Err(ErrorKind::UndefinedError.into())
}

/// Fails for an undefined name at any depth of a list or a map.
pub fn refuse_any_undefined(state: &State, value: &Value) -> Result<(), Error> {
    match value.kind() {
        // Only the engine's own conversions can tell where the value came from.
        ValueKind::Undefined => StringInput::new(state, value).map(drop),
        ValueKind::Seq | ValueKind::Iterable => value
            .try_iter()?
            .try_for_each(|item| refuse_any_undefined(state, &item)),
        ValueKind::Map => value
            .try_iter()?
            .try_for_each(|key| refuse_any_undefined(state, &value.get_item(&key)?)),
        _ => Ok(()),
    }
}

/// Guards the engine's own ways of writing out a list or a map.
pub fn guard_builtins(jinja: &mut Environment) {
    jinja.add_filter("tojson", tojson);
    jinja.add_filter("join", join);
    jinja.set_formatter(|output, state, value| {
        refuse_any_undefined(state, value)?;
        minijinja::escape_formatter(output, state, value)
    });
}

fn tojson(
    state: &State,
    value: &Value,
    indent: Option<Value>,
    options: Kwargs,
) -> Result<Value, Error> {
    refuse_any_undefined(state, value)?;
    filters::tojson(value, indent, options)
}

fn join(
    state: &mut State,
    value: &Value,
    joiner: Option<StringInput<'_>>,
    attribute: Option<&str>,
    options: Kwargs,
) -> Result<Value, Error> {
    refuse_any_undefined(state, value)?;
    if let Some(path) = attribute.or(options.peek("attribute")?) {
        for item in value.try_iter()? {
            if !has_path(state, item, path) {
                let detail = "the attribute to join is undefined for an item";
                return Err(refuse(RenderError::invalid("", detail)));
            }
        }
    }
    filters::join(state, value, joiner, attribute, options)
}

/// A path such as `disks.0.size`.
fn has_path(state: &State, value: Value, path: &str) -> bool {
    let step = |value: Value, name: &str| match name.parse() {
        Ok(index) => value.get_item_by_index(index),
        Err(_) => value.get_attr(name),
    };
    let found = path.split('.').try_fold(value, step);
    found.is_ok_and(|found| StringInput::new(state, &found).is_ok())
}
