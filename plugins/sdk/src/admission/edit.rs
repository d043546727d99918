//! Tells the host what a mutating hook changed, so that fields which its type lacks are kept.

use serde_json::Value;
use serde_json::value::RawValue;
use std::any::TypeId;

/// The default changes nothing.
#[derive(Default)]
pub(super) struct Edit {
    pub object: Option<Box<RawValue>>,
    pub baseline: Option<Box<RawValue>>,
}

impl Edit {
    /// `before` and `after` are what a `T` serializes to.
    pub(super) fn between<T: 'static>(before: Box<RawValue>, after: Box<RawValue>) -> Self {
        if before.get() == after.get() {
            return Self::default();
        }
        let may_lack_fields = TypeId::of::<T>() != TypeId::of::<Value>();
        Self {
            object: Some(after),
            baseline: may_lack_fields.then_some(before),
        }
    }
}
