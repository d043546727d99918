//! Makes a revision ready to run: checks that it fits its grants, and brings its watches in step
//! with the server.

use super::invoker::{Invoker, Platform};
use super::mapper::Mapper;
use super::reconciler::Reconciler;
use super::revision::{Revision, selector, watch_access};
use super::watched::Watched;
use crate::capability::CAPABILITIES;
use crate::cluster::{self, Query, Views, WatchError};
use crate::plugin::PluginState;
use oarlock_api::Limits;
use oarlock_contract::grants::Grants;
use oarlock_policy::{Policy, Scope};
use std::sync::Arc;
use tokio::sync::Semaphore;

/// Why a revision cannot run.
#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error("the plugin needs more than it is granted; add to spec.grants: {}", serde_json::json!(.0))]
    MissingGrants(Box<Grants>),
    #[error(transparent)]
    Discovery(#[from] cluster::Error),
    #[error(transparent)]
    Watch(#[from] WatchError),
    #[error("{0}")]
    Invalid(String),
}

impl NotReady {
    /// What went wrong at the API server, if that is the cause.
    pub fn cluster_error(&self) -> Option<&cluster::Error> {
        match self {
            Self::Discovery(error) => Some(error),
            Self::Watch(error) => Some(&error.cause),
            Self::MissingGrants(_) | Self::Invalid(_) => None,
        }
    }

    /// Whether it may go away with no change to the Plugin.
    pub fn is_transient(&self) -> bool {
        self.cluster_error()
            .is_some_and(|error| !matches!(error, cluster::Error::Invalid(_)))
    }
}

/// A revision that is ready to run, with a part for each of its jobs.
pub struct Active {
    pub watched: Arc<Watched>,
    pub reconciler: Reconciler,
    pub(super) mapper: Arc<Mapper>,
    /// How many of its invocations may run at once.
    pub(super) concurrency: usize,
    /// Holds it to that while it shares the loop with a revision that may run more.
    pub(super) slots: Semaphore,
}

impl Active {
    pub async fn prepare(
        platform: &Platform,
        plugin: &Arc<PluginState>,
        revision: Arc<Revision>,
        limits: Limits,
    ) -> Result<Self, NotReady> {
        let policy = fitting_policy(&revision, plugin)?;
        let concurrency = platform
            .sandbox
            .share(limits.memory.0)
            .min(limits.concurrency.get() as usize);
        if concurrency == 0 {
            return Err(NotReady::Invalid(
                "limits.memory is more than one plugin may take of the host's --guest-memory"
                    .into(),
            ));
        }
        let views = open_views(&revision, plugin, &policy).await?;
        let watched = Arc::new(Watched {
            revision,
            views: Arc::new(views),
            plugin: plugin.clone(),
        });
        let invoker = Invoker {
            watched: watched.clone(),
            platform: platform.clone(),
            limits,
        };
        Ok(Self {
            watched,
            reconciler: Reconciler::new(invoker.clone()),
            mapper: Arc::new(Mapper::new(invoker)),
            concurrency,
            slots: Semaphore::new(concurrency),
        })
    }

    /// Whether the grants, as they are now, still cover the revision's needs.
    pub fn check_grants(&self) -> Result<(), NotReady> {
        fitting_policy(&self.watched.revision, &self.watched.plugin)?;
        Ok(())
    }
}

fn fitting_policy(revision: &Revision, plugin: &PluginState) -> Result<Policy, NotReady> {
    let policy = plugin.policy(&revision.needs, None);
    let missing = CAPABILITIES.missing_grants(&policy);
    if missing != Grants::default() {
        return Err(NotReady::MissingGrants(missing.into()));
    }
    Ok(policy)
}

/// Plans every watch before it starts any, so that a faulty description starts none.
async fn open_views(
    revision: &Revision,
    plugin: &PluginState,
    policy: &Policy,
) -> Result<Views, NotReady> {
    let mut planned = Vec::new();
    for watch in revision.description.all_watches() {
        let query = Query {
            resource: plugin
                .client
                .resolve(&watch.api_version, &watch.plural)
                .await?,
            namespace: None,
            labels: selector(watch).map_err(NotReady::Invalid)?,
            fields: watch.field_selector.clone().unwrap_or_default(),
            metadata_only: watch.metadata_only,
        };
        query.resource.collection_path(watch.namespace.as_deref())?;
        // A watch that is optional, or narrowed to nothing, stays empty.
        let scope = policy
            .permit(watch_access(watch))
            .map_or(Scope::Only([].into()), |permit| permit.scope());
        planned.push((query, scope));
    }
    let primary = &planned[0].0.resource;
    if !primary.namespaced && !primary.is_namespace() && policy.uses_namespace_placeholder() {
        return Err(NotReady::Invalid(format!(
            "a rule has {{namespace}}, but {} are cluster-scoped",
            primary.plural
        )));
    }

    let views: Vec<_> = planned
        .into_iter()
        .map(|(query, scope)| plugin.client.watch(query, &scope))
        .collect();
    for (view, watch) in views.iter().zip(revision.description.all_watches()) {
        view.synced().await?;
        for path in &watch.indexes {
            view.add_index(path);
        }
    }
    Ok(Views(views))
}
