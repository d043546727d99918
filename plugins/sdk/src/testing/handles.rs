//! The fake host's handles, and how their values are filled into JSON.

use super::state::with_state;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::Failure;
use oarlock_contract::secrets::{Fill, Handle};
use serde_json::Value;

pub fn new_handle(bytes: impl Into<Vec<u8>>) -> Handle {
    with_state(|state| {
        let handle = Handle(state.handle_values.len() as u32);
        state.handle_values.push(bytes.into());
        handle
    })
}

pub fn value_of(handle: Handle) -> Result<Vec<u8>, Failure> {
    let value = with_state(|state| state.handle_values.get(handle.0 as usize).cloned());
    value.ok_or_else(|| Failure::invalid("no such handle"))
}

/// Puts each value into a renderer's input, at a place that must exist.
pub fn fill_input(input: &mut Value, fills: &[Fill]) -> Result<(), Failure> {
    for fill in fills {
        let pointer = &fill.pointer;
        let bytes = value_of(fill.handle)?;
        let Some(place) = input.pointer_mut(pointer) else {
            return Err(Failure::invalid(format!(
                "the input has nothing at {pointer}"
            )));
        };
        let text = if fill.base64 {
            BASE64_STANDARD.encode(bytes)
        } else {
            String::from_utf8(bytes).map_err(|_| {
                Failure::invalid(format!(
                    "the value for {pointer} is not text: fill it in as base64"
                ))
            })?
        };
        *place = text.into();
    }
    Ok(())
}
