//! A revision that fits its grants and whose watches are in step with the server.

use super::revision::{selector, watch_access};
use super::{Platform, Revision};
use crate::api::Limits;
use crate::capability::Tenant;
use crate::cluster::{Object, Query, View, Views};
use crate::policy::{Policy, Scope};
use oarlock_contract::describe::Watch;
use oarlock_contract::grants::Grants;
use oarlock_contract::reconcile::Key;
use oarlock_contract::{Failure, reason};
use std::sync::Arc;

#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error("the plugin needs more than it is granted; add to spec.grants: {}", serde_json::to_string(.0).unwrap_or_default())]
    MissingGrants(Box<Grants>),
    #[error("{}", .0.message)]
    Cluster(#[from] Failure),
    #[error("{0}")]
    Invalid(String),
}

impl NotReady {
    /// Whether it may go away with no change to the Plugin.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Cluster(failure) if !failure.is(reason::INVALID))
    }
}

pub struct Active {
    pub revision: Arc<Revision>,
    pub limits: Limits,
    pub(super) concurrency: usize,
    /// One for each of the description's watches, in order.
    pub(super) views: Arc<Views>,
    pub(super) tenant: Arc<Tenant>,
    pub(super) platform: Platform,
}

impl Revision {
    pub fn fit(&self, tenant: &Tenant) -> Result<Policy, NotReady> {
        let policy = tenant.policy(&self.needs, None);
        let missing = policy.missing();
        if missing == Grants::default() { Ok(policy) } else { Err(NotReady::MissingGrants(missing.into())) }
    }
}

impl Active {
    pub async fn prepare(
        platform: &Platform,
        tenant: &Arc<Tenant>,
        revision: Arc<Revision>,
        limits: Limits,
    ) -> Result<Self, NotReady> {
        let policy = revision.fit(tenant)?;
        let concurrency = platform.sandbox.share(limits.memory.0).min(limits.concurrency.get() as usize);
        if concurrency == 0 {
            return Err(NotReady::Invalid(
                "limits.memory is more than one plugin may take of the host's --guest-memory".into(),
            ));
        }
        let cluster = &platform.services.cluster;
        let mut planned = Vec::new();
        for watch in revision.description.all_watches() {
            let query = Query {
                resource: cluster.discovery.resolve(&watch.api_version, &watch.plural).await?,
                namespace: None,
                labels: selector(watch).map_err(NotReady::Invalid)?,
                fields: watch.field_selector.clone().unwrap_or_default(),
                metadata_only: watch.metadata_only,
            };
            query.resource.collection_path(watch.namespace.as_deref())?;
            // A watch that is optional, or narrowed to nothing, stays empty.
            let scope = policy.permit(watch_access(watch)).map_or(Scope::Only([].into()), |permit| permit.scope());
            planned.push((query, scope));
        }
        let primary = &planned[0].0.resource;
        if !primary.namespaced && !primary.is_namespace() && policy.uses_namespace_placeholder() {
            return Err(NotReady::Invalid(format!(
                "a rule has {{namespace}}, but {} are cluster-scoped",
                primary.plural
            )));
        }

        let views =
            Views(planned.into_iter().map(|(query, scope)| View::open(&cluster.watches, query, &scope)).collect());
        for (view, watch) in views.0.iter().zip(revision.description.all_watches()) {
            view.synced().await?;
            watch.indexes.iter().for_each(|path| view.add_index(path));
        }
        Ok(Self {
            revision,
            limits,
            concurrency,
            views: views.into(),
            tenant: tenant.clone(),
            platform: platform.clone(),
        })
    }

    /// The primary objects.
    pub fn keys(&self) -> impl Iterator<Item = Arc<Key>> {
        let sees = self.sight(&self.revision.description.primary);
        self.views.primary().objects().filter(move |object| sees(object)).map(|object| object.key.clone())
    }

    /// Whether the rules let this plugin see an object of a watch, which other plugins may share.
    pub(super) fn sight(&self, watch: &Watch) -> impl Fn(&Object) -> bool {
        let (policy, access) = (self.tenant.policy(&self.revision.needs, None), watch_access(watch));
        move |object| policy.allows(access.on(&object.key), &object.meta)
    }
}
