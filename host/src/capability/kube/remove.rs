//! Deletes and finalizers.

use super::{Kube, changed};
use crate::cluster::{Object, Request};
use crate::effect::Reply;
use crate::policy::Access;
use http::Method;
use oarlock_contract::grants::Verb;
use oarlock_contract::kube::{DeleteOptions, FinalizerChange};
use oarlock_contract::reconcile::Key;
use oarlock_contract::{Failure, reason};
use serde_json::json;
use std::sync::Arc;

impl Kube<'_> {
    pub async fn delete(&self, key: &Key, options: &DeleteOptions) -> Result<Reply, Failure> {
        let permit = self.policy.permit(self.access(Verb::Delete).on(key))?;
        let resource = &*self.resource().await?;
        let path = &resource.object_path(key, None)?;
        let request = |uid: Option<&str>, version: Option<&str>| {
            let body = json!({
                "preconditions": {"uid": uid, "resourceVersion": version},
                "propagationPolicy": options.propagation,
                "gracePeriodSeconds": options.grace_period_seconds,
            });
            Request::new(Method::DELETE, path.clone()).body("application/json", body.to_string())
        };
        let (uid, version) = (options.uid.as_deref(), options.resource_version.as_deref());
        if permit.is_unconditional() {
            self.mutate(resource, key, &request(uid, version), true).await?;
        } else {
            let attempt = |current: Option<Arc<Object>>| async move {
                let current = current.ok_or_else(|| self.not_found(key))?;
                permit.check(&[&current.meta])?;
                if uid.is_some_and(|uid| *uid != *current.uid)
                    || version.is_some_and(|version| *version != *current.version)
                {
                    return Err(changed(key));
                }
                self.mutate(resource, key, &request(Some(&current.uid), Some(&current.version)), true).await
            };
            self.with_current(resource, key, attempt).await?;
        }
        Ok(Reply::Nothing)
    }

    pub async fn finalize(&self, key: &Key, change: &FinalizerChange) -> Result<Reply, Failure> {
        let FinalizerChange { finalizer, present, uid } = change;
        let permit =
            self.policy.permit(Access { finalizer: Some(finalizer), ..self.access(Verb::Finalize) }.on(key))?;
        let resource = &*self.resource().await?;
        let path = &resource.object_path(key, None)?;
        let attempt = |current: Option<Arc<Object>>| async move {
            let current = current.filter(|current| uid.as_deref().is_none_or(|uid| *uid == *current.uid));
            let current = current.ok_or_else(|| self.not_found(key))?;
            permit.check(&[&current.meta])?;
            if current.meta.finalizers.contains(finalizer) == *present {
                return Ok(());
            }
            let others = current.meta.finalizers.iter().filter(|other| *other != finalizer);
            let finalizers: Vec<&String> = others.chain(present.then_some(finalizer)).collect();
            let patch = json!({"metadata": {"resourceVersion": current.version, "finalizers": finalizers}});
            let request = Request::new(Method::PATCH, path.clone())
                .query("fieldManager", self.field_manager(None))
                .body("application/merge-patch+json", patch.to_string());
            self.mutate(resource, key, &request, false).await.map(drop)
        };
        match self.with_current(resource, key, attempt).await {
            Err(gone) if gone.is(reason::NOT_FOUND) && !present => Ok(Reply::Nothing),
            result => result.map(|()| Reply::Nothing),
        }
    }
}
