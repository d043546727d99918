//! Runs a clean-up before an object goes.

use crate::{Action, Api, Resource, Result, ResultExt};
use serde::de::DeserializeOwned;

/// A resource that shows how far its deletion is. [`resource!`](crate::resource!) implements it.
pub trait Finalizable: Resource {
    /// `metadata.finalizers`.
    fn finalizer_names(&self) -> &[String];

    /// Whether it has a `metadata.deletionTimestamp`.
    fn has_deletion_timestamp(&self) -> bool;
}

#[cfg(feature = "k8s-openapi-0_29")]
impl<T> Finalizable for T
where
    T: k8s_openapi::Metadata<Ty = k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta>,
{
    fn finalizer_names(&self) -> &[String] {
        self.metadata().finalizers.as_deref().unwrap_or_default()
    }

    fn has_deletion_timestamp(&self) -> bool {
        self.metadata().deletion_timestamp.is_some()
    }
}

impl<T: Finalizable + DeserializeOwned, Reply> Api<T, Reply> {
    /// Reconciles an object under a finalizer, so that `cleanup` runs before it goes. It needs
    /// `finalize` for that finalizer, and `get`.
    ///
    /// A live object gets the finalizer first, and then `apply` gets its latest version. One that
    /// is being deleted goes to `cleanup`. The finalizer is removed when that returns
    /// [`Action::await_change`], and stays after an error or a requeue. `cleanup` may run more than
    /// once, and also if `apply` never did.
    ///
    /// ```
    /// # use oarlock_sdk::objects::ConfigMap;
    /// # use oarlock_sdk::prelude::*;
    /// # fn publish(_: &ConfigMap) -> Result<Action> { Ok(Action::await_change()) }
    /// # fn withdraw(_: &ConfigMap) -> Result<Action> { Ok(Action::await_change()) }
    /// fn reconcile(page: ConfigMap, cx: &Context<()>) -> Result<Action> {
    ///     let pages = cx.api::<ConfigMap>(page.namespace());
    ///     pages.with_finalizer(&page, "example.com/withdraw", publish, withdraw)
    /// }
    /// ```
    pub fn with_finalizer(
        &self,
        object: &T,
        finalizer: &str,
        apply: impl FnOnce(&T) -> Result<Action>,
        cleanup: impl FnOnce(&T) -> Result<Action>,
    ) -> Result<Action> {
        let is_held = |object: &T| {
            object
                .finalizer_names()
                .iter()
                .any(|name| name == finalizer)
        };
        let latest;
        let object = if is_held(object) || object.has_deletion_timestamp() {
            object
        } else {
            let Some(held) = self.hold(object, finalizer)? else {
                return Ok(Action::await_change());
            };
            latest = held;
            &latest
        };

        match (is_held(object), object.has_deletion_timestamp()) {
            (true, false) => apply(object),
            (true, true) => {
                let action = cleanup(object)?;
                if action == Action::await_change() {
                    self.remove_finalizer(object, finalizer)
                        .context("cannot remove the finalizer")?;
                }
                Ok(action)
            }
            (false, true) => Ok(Action::await_change()),
            // A watch's filter may hide that change, so it is no use waiting for one.
            (false, false) => Err(crate::Error::new(format!(
                "someone removed the finalizer {finalizer} as soon as it was added"
            ))),
        }
    }

    /// The object with the finalizer and its new resource version, unless it is gone.
    fn hold(&self, object: &T, finalizer: &str) -> Result<Option<T>> {
        let added = self.add_finalizer(object, finalizer).found();
        if added.context("cannot add the finalizer")?.is_none() {
            return Ok(None);
        }
        let latest = self.get(object.name()).found()?;
        Ok(latest.filter(|latest| latest.uid() == object.uid()))
    }
}
