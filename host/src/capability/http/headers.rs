//! A request's headers, with the values of handles filled in.

use crate::capability::error::Error;
use crate::capability::handles::{Handles, Held};
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use oarlock_contract::http::Request;
use oarlock_contract::secrets::Handle;
use oarlock_policy::{Form, Sources};

/// These decide where a request goes and where it ends, which is the host's business.
const RESERVED_HEADERS: [&str; 7] = [
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "upgrade",
    "te",
    "expect",
];
const MOST_HEADERS: usize = 64;
/// Without it, naming one large handle in every header would multiply it in the host's memory.
const LARGEST_HEADERS: usize = 64 << 10;

/// Servers often repeat a request's header, such as its ID or its origin, in their response.
pub fn echoes(header: &[u8], hidden: &[Bytes]) -> bool {
    hidden
        .iter()
        .any(|value| !value.is_empty() && header.windows(value.len()).any(|part| part == value))
}

/// What a request's handles hold. The policy checks the very values that are then sent.
pub struct Values<'a> {
    handles: &'a Handles,
    /// One for each header.
    headers: Vec<Option<&'a Held>>,
    password: Option<&'a Held>,
    pub body: Option<&'a Held>,
}

impl<'a> Values<'a> {
    pub fn of(request: &Request, handles: &'a Handles) -> Result<Self, Error> {
        if request.headers.len() > MOST_HEADERS {
            return Err(Error::invalid(format!(
                "a request has at most {MOST_HEADERS} headers"
            )));
        }
        let get = |handle: Option<Handle>| {
            handle
                .map(|handle| handles.get_to_pass_on(handle))
                .transpose()
        };
        Ok(Self {
            handles,
            headers: request
                .headers
                .iter()
                .map(|header| get(header.handle))
                .collect::<Result<_, _>>()?,
            password: get(request.basic_auth.as_ref().map(|auth| auth.password))?,
            body: get(request.body)?,
        })
    }

    pub fn sources(&self) -> Sources {
        Sources::combine(self.all().map(|held| &held.sources), Form::Original)
    }

    fn all(&self) -> impl Iterator<Item = &'a Held> {
        let places = self.headers.iter().chain([&self.password, &self.body]);
        places.flatten().copied()
    }
}

/// A request's headers, with the values of its handles filled in.
#[derive(Default)]
pub struct Headers {
    pub map: HeaderMap,
    /// The hidden values, as a server might repeat them.
    pub hidden: Vec<Bytes>,
}

impl Headers {
    pub fn of(request: &Request, values: &Values) -> Result<Self, Error> {
        let mut headers = Self::default();
        for (header, held) in request.headers.iter().zip(&values.headers) {
            // A token in a Secret often ends with the newline of the file that it was made from.
            let secret = held
                .map(|held| headers.note(held).trim_ascii_end())
                .unwrap_or_default();
            headers.add(&header.name, &[header.value.as_bytes(), secret].concat())?;
        }
        if let Some((auth, held)) = request.basic_auth.as_ref().zip(values.password) {
            let credentials =
                BASE64_STANDARD.encode([auth.user.as_bytes(), b":", headers.note(held)].concat());
            headers.add("authorization", format!("Basic {credentials}").as_bytes())?;
            headers
                .hidden
                .extend((!held.sources.is_public()).then(|| credentials.into()));
        }
        if let Some(body) = values.body {
            headers.note(body);
        }
        // A server may repeat one field of a joined value.
        let wholes = values.all();
        for part in wholes.flat_map(|whole| values.handles.possible_parts(whole)) {
            headers.note(part);
        }
        Ok(headers)
    }

    /// Records that a value is sent, and gives it.
    fn note<'a>(&mut self, held: &'a Held) -> &'a [u8] {
        let trimmed = held.bytes.slice_ref(held.bytes.trim_ascii());
        let is_noted = |noted: &Bytes| noted.as_ptr_range() == trimmed.as_ptr_range();
        if !held.sources.is_public() && !self.hidden.iter().any(is_noted) {
            self.hidden.push(trimmed);
        }
        &held.bytes
    }

    fn add(&mut self, name: &str, value: &[u8]) -> Result<(), Error> {
        let allowed = HeaderName::try_from(name)
            .ok()
            .filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
        let name = allowed
            .ok_or_else(|| Error::invalid(format!("a plugin cannot set the header {name:?}")))?;
        let size: usize = self.map.values().map(HeaderValue::len).sum();
        if size + value.len() > LARGEST_HEADERS {
            return Err(Error::too_large(format!(
                "a request's headers have at most {} KiB",
                LARGEST_HEADERS >> 10
            )));
        }
        let value = HeaderValue::from_bytes(value)
            .map_err(|_| Error::invalid(format!("the header {name} has a control character")))?;
        self.map.append(name, value);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use oarlock_policy::Origin;
    use serde_json::json;

    #[test]
    fn hidden_values_are_noted_as_sent_and_headers_are_bounded() {
        let mut handles = Handles::default();
        let hidden = handles.keep("pw\n", Origin::Rendered).unwrap();
        let large = handles.keep(vec![b'a'; 40 << 10], Origin::Public).unwrap();
        let of = |secrets: &[_]| {
            let headers: Vec<_> = secrets
                .iter()
                .map(|secret| json!({"name": "a", "handle": secret}))
                .collect();
            let request = json!({"method": "GET", "url": "", "headers": headers, "basicAuth": {"user": "me", "password": hidden}});
            let request = serde_json::from_value(request).unwrap();
            Headers::of(&request, &Values::of(&request, &handles)?)
        };
        let headers = of(&[large]).unwrap();
        assert_eq!(headers.hidden, ["pw", "bWU6cHcK"]);
        assert!(matches!(of(&[large, large]), Err(Error::TooLarge(_))));
    }

    #[test]
    fn the_parts_of_a_joined_value_are_noted_too() {
        let mut handles = Handles::default();
        let sources = Sources::from(Origin::Rendered);
        handles.keep("pw", sources.clone()).unwrap();
        handles.keep("unrelated", Origin::GeneratedKey).unwrap();
        let joined = handles.keep("state=pw", Sources::combine([&sources], Form::Joined));
        let request = json!({"method": "POST", "url": "", "body": joined.unwrap()});
        let request = serde_json::from_value(request).unwrap();
        let headers = Headers::of(&request, &Values::of(&request, &handles).unwrap()).unwrap();
        assert_eq!(headers.hidden, ["state=pw", "pw"]);
    }

    #[test]
    fn only_a_header_that_repeats_a_hidden_value_is_an_echo() {
        let hidden = [Bytes::new(), Bytes::from("s3cret")];
        assert!(
            echoes(b"id=s3cret;", &hidden)
                && !echoes(b"text/plain", &hidden)
                && !echoes(b"", &hidden)
        );
    }
}
