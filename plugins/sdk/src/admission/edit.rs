//! Tells the host what a mutating hook changed, so that fields which its type lacks are kept.

use crate::Result;
use crate::edit::carry_over;
use crate::json::decode;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use std::any::TypeId;

/// The default changes nothing.
#[derive(Default)]
pub(super) struct Edit {
    pub object: Option<Box<RawValue>>,
    pub baseline: Option<Box<RawValue>>,
}

impl Edit {
    /// `before` and `after` are what a `T` that was read from `sent` serializes to.
    pub(super) fn between<T: Serialize + DeserializeOwned + 'static>(
        sent: &str,
        before: Box<RawValue>,
        after: Box<RawValue>,
    ) -> Result<Self> {
        if before.get() == after.get() {
            return Ok(Self::default());
        }
        if TypeId::of::<T>() == TypeId::of::<Value>() {
            return Ok(Self::whole(after));
        }

        // A baseline cannot say which item of a list became which, so such a change is made here.
        if may_list_objects(&before) {
            let old = decode(before.get())?;
            let new = decode(after.get())?;
            if changes_listed_objects(&old, &new) {
                let merged = carry_over::<T>(&decode(sent)?, &old, &new)?;
                return Ok(Self::whole(to_raw_value(&merged)?));
            }
        }
        Ok(Self {
            object: Some(after),
            baseline: Some(before),
        })
    }

    fn whole(object: Box<RawValue>) -> Self {
        Self {
            object: Some(object),
            baseline: None,
        }
    }
}

/// Spares most objects a parse. It holds since serde_json writes no spaces.
fn may_list_objects(json: &RawValue) -> bool {
    json.get().contains("[{")
}

fn changes_listed_objects(old: &Value, new: &Value) -> bool {
    match old {
        Value::Object(fields) => {
            let mut fields = fields.iter();
            fields.any(|(name, field)| changes_listed_objects(field, &new[name]))
        }
        Value::Array(items) => items.iter().any(Value::is_object) && old != new,
        _ => false,
    }
}
