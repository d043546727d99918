//! Makes text of other text and values.
//!
//! The size of the result can be felt through the host's and the API server's limits. So what makes
//! a size or a failure depend on the bytes (trimming, escaping, checking for UTF-8) is never done to
//! a hidden value that the plugin could vary, which would tell a little more with each try.

use crate::capability::error::Error;
use crate::capability::handles::{Handles, Held};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use oarlock_contract::secrets::{Encoding, Part};
use oarlock_policy::{Form, Sources};
use oarlock_text::json;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const MOST_PARTS: usize = 256;
const LARGEST: usize = 1 << 20;
/// All but the unreserved characters of RFC 3986.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// In JSON it can stand only inside a string, and not in an escape.
const STAND_IN: &str = "_";

pub fn join(parts: &[Part], handles: &Handles) -> Result<Held, Error> {
    if parts.len() > MOST_PARTS {
        return Err(too_large());
    }
    let mut joined = String::new();
    let mut hidden = Vec::new();
    // The text with a stand-in for each hidden part, as long as all of those are encoded.
    let mut outline = Some(String::new());
    for part in parts {
        let held = value_of(part, handles)?;
        let bytes = held.map_or(part.text.as_bytes(), |held| &held.bytes[..]);
        if joined.len() + bytes.len() > LARGEST {
            return Err(too_large());
        }
        let bytes = if part.trim { bytes.trim_ascii() } else { bytes };
        let text = encode(bytes, part.encoding)?;
        joined += &text;

        let sources = held.map(|held| &held.sources);
        let sources = sources.filter(|sources| !sources.is_public());
        hidden.extend(sources);
        outline = match (sources, part.encoding) {
            (None, _) => outline.map(|outline| outline + &text),
            (Some(_), Some(_)) => outline.map(|outline| outline + STAND_IN),
            (Some(_), None) => None,
        };
    }
    if joined.len() > LARGEST {
        return Err(too_large());
    }
    let form = match outline {
        Some(outline) if is_json(&outline) => Form::JoinedJson,
        _ => Form::Joined,
    };
    Ok(Held {
        bytes: joined.into(),
        sources: Sources::combine(hidden, form),
    })
}

fn value_of<'a>(part: &Part, handles: &'a Handles) -> Result<Option<&'a Held>, Error> {
    let Some(handle) = part.handle else {
        return Ok(None);
    };
    if !part.text.is_empty() {
        return Err(Error::invalid("a part has either text or a handle"));
    }
    let held = match part.encoding {
        _ if part.trim => handles.get(handle),
        Some(Encoding::Json | Encoding::Url) => handles.get(handle),
        Some(Encoding::Base64 | Encoding::Base64Url | Encoding::Hex) => handles.get_any(handle),
        None => handles.get_to_pass_on(handle),
    };
    held.map(Some)
}

fn encode(bytes: &[u8], encoding: Option<Encoding>) -> Result<String, Error> {
    let text = || {
        str::from_utf8(bytes)
            .map_err(|_| Error::invalid("a part is not text: encode it in hex or base64"))
    };
    Ok(match encoding {
        None => text()?.to_owned(),
        Some(Encoding::Base64) => BASE64_STANDARD.encode(bytes),
        Some(Encoding::Base64Url) => BASE64_URL_SAFE_NO_PAD.encode(bytes),
        Some(Encoding::Hex) => hex::encode(bytes),
        Some(Encoding::Url) => percent_encode(bytes, RESERVED).to_string(),
        Some(Encoding::Json) => {
            let quoted = serde_json::Value::from(text()?).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        }
    })
}

fn is_json(text: &str) -> bool {
    json::check_size(text).is_ok() && json::parse(text.as_bytes()).is_ok()
}

fn too_large() -> Error {
    Error::too_large(format!(
        "a join may have {MOST_PARTS} parts, with {} MiB in all",
        LARGEST >> 20
    ))
}
