//! Which writes an admission hook is asked about.

use crate::{Kind, Operation, Resource};
use oarlock_contract::webhook::{AdmissionHook, HookResource};

/// The writes that an admission hook is asked about: creates and updates, unless [`Hook::on`] says
/// otherwise. It implies the need for them. See [`Module::validating`](crate::Module::validating).
#[derive(Clone, Debug)]
#[must_use]
pub struct Hook(pub(crate) AdmissionHook);

impl Hook {
    /// Writes to objects of a type. Those in another version are converted to it first.
    pub fn of<T: Resource>() -> Self {
        Self::of_kinds([Kind::of::<T>()])
    }

    /// Writes to objects of kinds that are known only at run time. A function can take them all as
    /// a [`PartialObject`](crate::objects::PartialObject), or as a `serde_json::Value`.
    ///
    /// [`Kind::preferred`] with no versions takes each version as it comes.
    pub fn of_kinds(kinds: impl IntoIterator<Item = Kind>) -> Self {
        let resources = kinds.into_iter().map(|kind| HookResource {
            api_version: kind.api_version,
            plural: kind.plural,
        });
        Self(AdmissionHook {
            resources: resources.collect(),
            operations: vec![Operation::Create, Operation::Update],
            ..AdmissionHook::default()
        })
    }

    /// These operations, and no others.
    pub fn on(mut self, operations: impl IntoIterator<Item = Operation>) -> Self {
        self.0.operations = operations.into_iter().collect();
        self
    }

    /// Only writes whose old or new object matches a label selector.
    pub fn labels(mut self, selector: impl Into<String>) -> Self {
        self.0.label_selector = Some(selector.into());
        self
    }

    /// Writes to a subresource, such as `status` or `scale`, and not to the objects themselves.
    pub fn subresource(mut self, name: &str) -> Self {
        for resource in &mut self.0.resources {
            resource.plural = format!("{}/{name}", resource.plural);
        }
        self
    }
}
