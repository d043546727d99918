//! A renderer's input, with the values of handles filled in.

use crate::capability::error::Error;
use crate::capability::handles::Handles;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::secrets::Fill;
use oarlock_policy::{Form, Origin, Sources};
use oarlock_text::clip;
use serde_json::Value;

const MOST_FILLED_BYTES: usize = 8 << 20;

/// The input as the renderer gets it.
pub fn filled(input: &Value, fills: &[Fill], handles: &Handles) -> Result<String, Error> {
    let mut filled = input.clone();
    let mut size = 0;
    for fill in fills {
        let bytes = &handles.get_to_pass_on(fill.handle)?.bytes;
        size += bytes.len();
        if size > MOST_FILLED_BYTES {
            return Err(Error::too_large(
                "the values for one input have more than 8 MiB",
            ));
        }
        let pointer = clip(&fill.pointer, 256);
        let Some(place) = filled.pointer_mut(&fill.pointer) else {
            return Err(Error::invalid(format!(
                "the input has nothing at {pointer}"
            )));
        };
        let text = if fill.base64 {
            BASE64_STANDARD.encode(bytes)
        } else {
            let not_text = |_| {
                Error::invalid(format!(
                    "the value for {pointer} is not text: fill it in as base64"
                ))
            };
            String::from_utf8(bytes.to_vec()).map_err(not_text)?
        };
        *place = text.into();
    }
    Ok(filled.to_string())
}

/// Those of the output. No rule can name rendered data, so it is as restricted as any input. And
/// what was joined stays so, or a renderer that repeats its input would let that be parsed.
pub fn sources_of_output(fills: &[Fill], handles: &Handles) -> Result<Sources, Error> {
    let mut form = Form::Original;
    for fill in fills {
        if handles.get_any(fill.handle)?.sources.form() != Form::Original {
            form = Form::Joined;
        }
    }
    Ok(Sources::combine([&Origin::Rendered.into()], form))
}

/// The longest start of a path that exists in the controller's own input, so that it carries no
/// text of the renderer's.
pub fn known_part<'a>(path: &'a str, input: &Value) -> &'a str {
    let ends = path
        .match_indices('/')
        .map(|(at, _)| at)
        .chain([path.len()]);
    ends.map(|end| &path[..end])
        .take_while(|start| input.pointer(start).is_some())
        .last()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_path_is_cut_to_what_the_input_has() {
        let input = serde_json::json!({"files": [{"content": ""}]});
        for (path, known) in [
            ("/files/0/content", "/files/0/content"),
            ("/files/0/MIIEvQ/x", "/files/0"),
            ("MIIEvQ", ""),
        ] {
            assert_eq!(known_part(path, &input), known);
        }
    }
}
