//! Puts the lines of a watch together from the pieces in which they arrive.

use crate::cluster::error::Error;
use crate::cluster::server::LARGEST_REPLY;
use std::borrow::Cow;

/// Each piece but the last ends a line.
pub fn pieces_of_lines(mut data: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', data).map_or(data.len(), |at| at + 1);
        data.split_off(..length).filter(|piece| !piece.is_empty())
    })
}

#[derive(Default)]
pub struct Lines {
    begun: Vec<u8>,
}

impl Lines {
    /// Gives the line that this piece ends, if it ends one.
    pub fn complete<'a>(&mut self, piece: &'a [u8]) -> Result<Option<Cow<'a, [u8]>>, Error> {
        if self.begun.len() + piece.len() > LARGEST_REPLY {
            return Err(Error::reply_too_large());
        }
        let is_end = piece.ends_with(b"\n");
        if is_end && self.begun.is_empty() {
            return Ok(Some(piece.into()));
        }
        self.begun.extend_from_slice(piece);
        Ok(is_end.then(|| std::mem::take(&mut self.begun).into()))
    }
}
