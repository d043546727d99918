//! The values behind the handles of one invocation.

use super::error::Error;
use bytes::Bytes;
use oarlock_contract::reconcile::Key;
use oarlock_contract::secrets::Handle;
use oarlock_policy::{Form, Origin, Sources};
use std::collections::HashMap;

const MOST_HANDLES: usize = 256;
/// Each is checked against the rules whenever the value is used.
const MOST_ORIGINS: usize = 32;
const MOST_BYTES: usize = 32 << 20;

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Held {
    pub bytes: Bytes,
    pub sources: Sources,
}

#[derive(Default)]
pub struct Handles {
    held: Vec<Held>,
    bytes: usize,
    /// Of those that are one whole value of a Secret in the host's cluster: that and its key.
    places: HashMap<Handle, (Key, String)>,
}

impl Handles {
    pub fn keep(
        &mut self,
        bytes: impl Into<Bytes>,
        sources: impl Into<Sources>,
    ) -> Result<Handle, Error> {
        let bytes = bytes.into();
        let sources: Sources = sources.into();
        if sources.origins().len() > MOST_ORIGINS {
            let limit = format!("a hidden value may come from {MOST_ORIGINS} Secrets and URLs");
            return Err(Error::too_large(limit));
        }
        let size = bytes.len() + sources.size();
        if self.held.len() >= MOST_HANDLES || self.bytes + size > MOST_BYTES {
            let limit = format!(
                "one call may hold {MOST_HANDLES} handles, with {} MiB in all",
                MOST_BYTES >> 20
            );
            return Err(Error::too_large(limit));
        }
        self.bytes += size;
        self.held.push(Held { bytes, sources });
        // Counted from 1, so that a handle that was never set names nothing.
        Ok(Handle(self.held.len() as u32))
    }

    /// For a value as a Secret in the host's cluster has it.
    pub fn keep_stored(&mut self, held: Held, secret: Key, key: String) -> Result<Handle, Error> {
        let handle = self.keep(held.bytes, held.sources)?;
        self.places.insert(handle, (secret, key));
        Ok(handle)
    }

    /// The Secret and the key that hold this very value. What is made from it has none.
    pub fn place_of(&self, handle: Handle) -> Option<&(Key, String)> {
        self.places.get(&handle)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A value that may be parsed or measured, since the plugin had no say in its hidden bytes.
    pub fn get(&self, handle: Handle) -> Result<&Held, Error> {
        let held = self.get_any(handle)?;
        match held.sources.form() {
            Form::Original => Ok(held),
            Form::Joined | Form::JoinedJson | Form::Binary => Err(Error::denied(
                "a hidden value that was joined or computed, or read from where a `store-joined` \
                 rule lets one be stored, cannot be parsed, measured, trimmed or escaped: do that \
                 to its parts first",
            )),
        }
    }

    /// A value whose certificates, requests or public key may be shown. A renderer may have set a
    /// hidden value among the plugin's text, and so inside a certificate.
    pub fn get_to_describe(&self, handle: Handle) -> Result<&Held, Error> {
        let held = self.get(handle)?;
        if held.sources.origins().contains(&Origin::Rendered) {
            return Err(Error::denied(
                "rendered data cannot be read as PEM: read the values that went into it",
            ));
        }
        Ok(held)
    }

    /// Every hidden value that may be a part of this one.
    pub fn possible_parts<'a>(&'a self, whole: &'a Held) -> impl Iterator<Item = &'a Held> {
        let is_joined = whole.sources.form() != Form::Original;
        let origins = whole.sources.origins();
        self.held.iter().filter(move |part| {
            let mut own = part.sources.origins().iter();
            is_joined && !part.sources.is_public() && own.all(|origin| origins.contains(origin))
        })
    }

    /// A value to store, send or render as it is.
    pub fn get_to_pass_on(&self, handle: Handle) -> Result<&Held, Error> {
        let held = self.get_any(handle)?;
        match held.sources.form() {
            Form::Original | Form::Joined | Form::JoinedJson => Ok(held),
            Form::Binary => Err(Error::denied(
                "a hidden digest, MAC or signature is not text: encode it in hex or base64 first",
            )),
        }
    }

    /// A value for a use whose outcome does not depend on its bytes.
    pub fn get_any(&self, handle: Handle) -> Result<&Held, Error> {
        let held = (handle.0 as usize)
            .checked_sub(1)
            .and_then(|index| self.held.get(index));
        held.ok_or_else(|| {
            Error::invalid(format!(
                "there is no handle {}: a handle lasts for one call",
                handle.0
            ))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rendered_data_is_measured_but_not_described_and_sources_are_bounded() {
        let mut handles = Handles::default();
        let rendered = handles.keep("text", Origin::Rendered).unwrap();
        assert!(handles.get(rendered).is_ok() && handles.get_to_describe(rendered).is_err());

        let secret =
            |number: usize| Sources::from(Origin::Secret(Key::new(None, &number.to_string())));
        let all = Vec::from_iter((0..=MOST_ORIGINS).map(secret));
        assert!(
            handles
                .keep("", Sources::combine(&all[1..], Form::Joined))
                .is_ok()
        );
        let refusal = handles.keep("", Sources::combine(&all, Form::Joined));
        assert!(matches!(refusal, Err(Error::TooLarge(_))));
    }
}
