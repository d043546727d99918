//! Makes a revision ready to run: checks that it fits its grants, and brings its watches in step
//! with the server.

use super::invoker::{Invoker, Platform};
use super::mapper::Mapper;
use super::reconciler::Reconciler;
use super::revision::Revision;
use super::watch_set::WatchSet;
use super::watched::Watched;
use crate::capability::CAPABILITIES;
use crate::cluster::{self, WatchError};
use crate::plugin::PluginState;
use oarlock_api::Limits;
use oarlock_contract::discovery::is_version_choice;
use oarlock_contract::grants::Grants;
use std::sync::Arc;
use tokio::sync::Semaphore;

/// Whatever `limits.concurrency` says, so that one plugin cannot take all of the extra slots.
const MOST_CONCURRENCY: usize = 64;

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
        check_grants(&revision, plugin)?;
        if limits.memory.0 > platform.sandbox.largest_memory_limit() {
            return Err(NotReady::Invalid(
                "limits.memory is more than one plugin may take of the host's --guest-memory, \
                 which is half"
                    .into(),
            ));
        }
        let concurrency = MOST_CONCURRENCY.min(limits.concurrency.get() as usize);
        plugin.namespaces().synced().await?;
        plugin.apply_selection();
        let policy = plugin.policy(&revision.needs, None);
        let watches = WatchSet::open(&revision, plugin, &policy, &limits).await?;
        let watched = Arc::new(Watched {
            client: plugin.client.for_revision(&revision.guest.id).into(),
            revision,
            watches,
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

    /// Whether another version, of those that the watches leave to the host, may mend a problem.
    pub fn must_choose_again(&self, problem: &NotReady) -> bool {
        let mut watches = self.watched.revision.description.all_watches();
        matches!(
            problem.cluster_error(),
            Some(cluster::Error::UnknownKind(_))
        ) && watches.any(|watch| is_version_choice(&watch.api_version))
    }

    /// Whether the grants, as they are now, still cover the revision's needs.
    pub fn check_grants(&self) -> Result<(), NotReady> {
        check_grants(&self.watched.revision, &self.watched.plugin)
    }
}

fn check_grants(revision: &Revision, plugin: &PluginState) -> Result<(), NotReady> {
    let policy = plugin.policy(&revision.needs, None);
    let missing = CAPABILITIES.missing_grants(&policy);
    if missing != Grants::default() {
        return Err(NotReady::MissingGrants(missing.into()));
    }
    Ok(())
}
