//! Objects that a server-side apply has taken fields out of.
//!
//! When an object's field managers use different versions, the API server converts parts of it, to
//! see which fields those have in the other version. Nothing tells a part from a stored object.

use crate::Result;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

const COMMON_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata", "status"];

/// An object that does not fit its type, without its nulls: an emptied map or list becomes one.
pub(super) struct Partial(Value);

impl Partial {
    pub(super) fn of(object: &RawValue) -> Result<Self> {
        let mut object = serde_json::from_str(object.get())?;
        drop_nulls(&mut object);
        Ok(Self(object))
    }

    /// With an empty spec if it needs one, so that the module's function converts the rest.
    pub(super) fn read<T: DeserializeOwned>(&self) -> Option<T> {
        T::deserialize(&self.0).ok().or_else(|| {
            let mut fields = self.0.as_object()?.clone();
            fields.entry("spec").or_insert(json!({}));
            serde_json::from_value(fields.into()).ok()
        })
    }

    /// Whether it is the same in both versions: it has no more than metadata and a status, and both
    /// types can read those.
    pub(super) fn may_pass<A: DeserializeOwned, B: DeserializeOwned>(&self) -> bool {
        let is_common = |name: &String| COMMON_FIELDS.contains(&name.as_str());
        let fields = self.0.as_object();
        fields.is_some_and(|fields| fields.keys().all(is_common))
            && self.has_fields_that_fit::<A>()
            && self.has_fields_that_fit::<B>()
    }

    /// A field is found missing only after those that are there have been read.
    fn has_fields_that_fit<T: DeserializeOwned>(&self) -> bool {
        let error = serde_path_to_error::deserialize::<_, T>(&self.0).err();
        error.is_none_or(|error| error.path().iter().next().is_none())
    }
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}
