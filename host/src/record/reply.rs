//! The answer to a host call that succeeded, in the few shapes that the WIT has.

use super::encoding;
use oarlock_contract::secrets::Handle;
use serde::{Deserialize, Serialize};
use std::fmt::{self, Display, Formatter};
use std::sync::Arc;
use std::time::Duration;

/// Recordings store it, so only add variants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Reply {
    Nothing,
    Json(Arc<str>),
    List(Vec<Arc<str>>),
    Bytes(#[serde(with = "encoding::bytes")] Vec<u8>),
    Handle(Handle),
    Number(u64),
    /// Since the Unix epoch.
    Time(#[serde(with = "encoding::time")] Duration),
}

impl Reply {
    pub fn json(value: &impl Serialize) -> Self {
        Self::Json(serde_json::to_string(value).unwrap_or_default().into())
    }

    /// The bytes that it carries.
    pub fn size(&self) -> usize {
        match self {
            Self::Json(json) => json.len(),
            Self::List(items) => items.iter().map(|item| item.len()).sum(),
            Self::Bytes(bytes) => bytes.len(),
            Self::Nothing | Self::Handle(_) | Self::Number(_) | Self::Time(_) => 0,
        }
    }
}

impl Display for Reply {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("ok"),
            Self::Json(json) => f.write_str(json),
            Self::List(items) => write!(f, "{} objects [{}]", items.len(), items.join(",")),
            Self::Bytes(bytes) => f.write_str(&hex::encode(bytes)),
            Self::Handle(handle) => write!(f, "handle {}", handle.0),
            Self::Number(number) => write!(f, "{number}"),
            Self::Time(time) => match jiff::Timestamp::UNIX_EPOCH.checked_add(*time) {
                Ok(time) => write!(f, "{time}"),
                Err(_) => write!(f, "{time:?}"),
            },
        }
    }
}
