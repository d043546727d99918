//! A renderer's input, with the values of handles filled in.

use crate::capability::error::Error;
use crate::capability::handles::Handles;
use base64::prelude::{BASE64_STANDARD, Engine};
use oarlock_contract::secrets::Fill;
use oarlock_policy::{Form, Origin, Sources};
use oarlock_text::clip;
use serde_json::Value;

const MOST_FILLED_BYTES: usize = 8 << 20;
const LONGEST_MISSING_NAME: usize = 64;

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

/// As much of an error's path as can carry no hidden value. What the input lacks is shown only if
/// the renderer's configuration spells it, as a template does with a variable.
pub fn shown_part<'a>(path: &'a str, input: &Value, config: &str) -> &'a str {
    let known = known_part(path, input);
    let Some(missing) = path[known.len()..].strip_prefix('/') else {
        return known;
    };
    let name = missing.replace('/', ".");
    let is_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let is_spelt = (1..=LONGEST_MISSING_NAME).contains(&name.len())
        && name.chars().all(is_name)
        && config.contains(&name);
    if is_spelt { path } else { known }
}

/// The longest start of a path that exists in the controller's own input.
fn known_part<'a>(path: &'a str, input: &Value) -> &'a str {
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
    fn an_error_path_is_cut_to_what_the_input_or_the_configuration_has() {
        let input = serde_json::json!({"files": [{"content": ""}]});
        let config = r#"{"template": "{{ files[0].mdoe }} {{ user.nmae }}"}"#;
        for (path, known) in [
            ("/files/0/content", "/files/0/content"),
            ("/files/0/MIIEvQ/x", "/files/0"),
            ("MIIEvQ", ""),
            ("/files/0/mdoe", "/files/0/mdoe"),
            ("/user/nmae", "/user/nmae"),
            ("/files/0/m/d/o/e", "/files/0"),
            ("/{{ user", ""),
        ] {
            assert_eq!(shown_part(path, &input, config), known);
        }
    }
}
