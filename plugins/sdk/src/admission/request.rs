//! What an admission hook is told besides the object.

use crate::json::decode;
use crate::{Error, Kind, Operation, Result, ResultExt, User};
use oarlock_contract::webhook::AdmissionRequest;
use serde::de::DeserializeOwned;
use std::marker::PhantomData;

/// A write to an object of type `T`, which the API server has yet to carry out.
pub struct Admission<'a, T> {
    request: &'a AdmissionRequest<'a>,
    object: PhantomData<fn() -> T>,
}

impl<'a, T> Admission<'a, T> {
    pub(super) fn new(request: &'a AdmissionRequest<'a>) -> Self {
        Self {
            request,
            object: PhantomData,
        }
    }

    /// The object that the hook's function gets. A delete has only the stored one.
    pub(super) fn subject(&self) -> Result<&'a str> {
        let object = self.request.object.or(self.request.old_object);
        let object = object.ok_or_else(|| Error::new("the request has no object"))?;
        Ok(object.get())
    }

    /// What the write does.
    pub fn operation(&self) -> Operation {
        self.request.operation
    }

    /// The kind that is written. Its plural ends in the subresource, if there is one.
    pub fn kind(&self) -> Kind {
        Kind::new(&self.request.api_version, &self.request.plural)
    }

    /// The object's namespace; empty for a cluster-scoped object.
    pub fn namespace(&self) -> &str {
        self.request.namespace.as_deref().unwrap_or_default()
    }

    /// The object's name; empty while the server has yet to generate it.
    pub fn name(&self) -> &str {
        &self.request.name
    }

    /// Who writes.
    pub fn user(&self) -> &User {
        &self.request.user
    }

    /// Whether nothing will be stored.
    pub fn is_dry_run(&self) -> bool {
        self.request.dry_run
    }
}

impl<T: DeserializeOwned> Admission<'_, T> {
    /// The object as it is stored, or none for a create. Each call parses it.
    pub fn old(&self) -> Result<Option<T>> {
        let old = self.request.old_object.map(|old| decode(old.get()));
        old.transpose().context("cannot read the stored object")
    }
}
