//! Keeps a misspelt name from becoming `null`, or nothing, on a machine.

use minijinja::value::{Kwargs, StringInput, ValueKind};
use minijinja::{Environment, Error, ErrorKind, State, Value, filters};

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
        ValueKind::Seq => value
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
    filters::join(state, value, joiner, attribute, options)
}
