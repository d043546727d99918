//! What a filter is asked about.

use crate::json::decode;
use crate::{Error, Result};
use serde::de::DeserializeOwned;

/// A change of a primary object, as a filter gets it.
#[derive(Clone, Debug, PartialEq)]
pub enum WatchEvent<T> {
    /// It is new to the watch. When the plugin starts, and in a resync, every object is.
    Created(T),
    /// It has changed.
    Updated {
        /// The object before the change.
        old: T,
        /// The object after it.
        new: T,
    },
    /// It was deleted, or has left the watch. This is its last state.
    Deleted(T),
}

impl<T> WatchEvent<T> {
    /// The object's latest state.
    pub fn object(&self) -> &T {
        match self {
            Self::Created(object) | Self::Updated { new: object, .. } | Self::Deleted(object) => {
                object
            }
        }
    }

    /// Whether a part of the object has changed. It has, if the object is created or deleted.
    pub fn changes<'a, P: PartialEq>(&'a self, part: impl Fn(&'a T) -> P) -> bool {
        match self {
            Self::Updated { old, new } => part(old) != part(new),
            Self::Created(_) | Self::Deleted(_) => true,
        }
    }
}

impl<T: DeserializeOwned> WatchEvent<T> {
    /// An object that cannot be read passes, so that its reconcile reports that.
    pub(crate) fn ask(
        old: Option<&str>,
        new: Option<&str>,
        filter: impl FnOnce(&Self) -> Result<bool>,
    ) -> Result<bool> {
        match Self::decode(old, new) {
            Ok(event) => filter(&event),
            Err(_) => Ok(true),
        }
    }

    fn decode(old: Option<&str>, new: Option<&str>) -> Result<Self> {
        let old = old.map(decode).transpose()?;
        let new = new.map(decode).transpose()?;
        match (old, new) {
            (None, Some(new)) => Ok(Self::Created(new)),
            (Some(old), Some(new)) => Ok(Self::Updated { old, new }),
            (Some(old), None) => Ok(Self::Deleted(old)),
            (None, None) => Err(Error::new("a change needs an old or a new object")),
        }
    }
}
