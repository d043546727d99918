//! The values behind the handles of one invocation.

use super::error::Error;
use bytes::Bytes;
use oarlock_contract::secrets::Handle;
use oarlock_policy::Origin;

const MOST_HANDLES: usize = 256;
const MOST_BYTES: usize = 32 << 20;

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Held {
    pub bytes: Bytes,
    pub origin: Origin,
}

#[derive(Default)]
pub struct Handles {
    held: Vec<Held>,
    bytes: usize,
}

impl Handles {
    pub fn keep(&mut self, bytes: impl Into<Bytes>, origin: Origin) -> Result<Handle, Error> {
        let bytes = bytes.into();
        if self.held.len() >= MOST_HANDLES || self.bytes + bytes.len() > MOST_BYTES {
            let limit = format!(
                "one call may hold {MOST_HANDLES} handles, with {} MiB in all",
                MOST_BYTES >> 20
            );
            return Err(Error::too_large(limit));
        }
        self.bytes += bytes.len();
        self.held.push(Held { bytes, origin });
        // Counted from 1, so that a handle that was never set names nothing.
        Ok(Handle(self.held.len() as u32))
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&self, handle: Handle) -> Result<&Held, Error> {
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
