//! Makes a revision ready to run: checks that it fits its grants, and brings its watches in step
//! with the server.

use super::hooks::Hooks;
use super::invoker::{Invoker, Platform};
use super::reconciler::Reconciler;
use super::revision::Revision;
use super::survey;
use super::watch_set::{PRIMARY, WatchSet};
use super::watched::Watched;
use crate::capability::CAPABILITIES;
use crate::cluster::{self, WatchError};
use crate::plugin::{PluginState, QueueId, QueueKey};
use oarlock_api::Limits;
use oarlock_contract::discovery::is_version_choice;
use oarlock_contract::grants::Grants;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Why a revision cannot run.
#[derive(Debug, thiserror::Error)]
pub enum NotReady {
    #[error("the plugin needs more than it is granted; add to spec.grants: {}", serde_json::json!(.0))]
    MissingGrants(Box<Grants>),
    #[error(transparent)]
    Discovery(#[from] cluster::Error),
    #[error(transparent)]
    Watch(#[from] WatchError),
    #[error(transparent)]
    Account(cluster::Error),
    #[error(
        "the plugin needs {needed} watches, one for each kind in each namespace, and \
         limits.watches is {most}: raise that, or serve fewer namespaces or all"
    )]
    TooManyWatches { needed: usize, most: usize },
    #[error("{0}")]
    Invalid(String),
}

impl NotReady {
    /// What went wrong at the API server, if that is the cause.
    pub fn cluster_error(&self) -> Option<&cluster::Error> {
        match self {
            Self::Discovery(error) | Self::Account(error) => Some(error),
            Self::Watch(error) => Some(&error.cause),
            Self::MissingGrants(_) | Self::TooManyWatches { .. } | Self::Invalid(_) => None,
        }
    }

    /// Whether it may go away with no change to the Plugin.
    pub fn is_transient(&self) -> bool {
        self.cluster_error()
            .is_some_and(|error| !matches!(error, cluster::Error::Invalid(_)))
    }
}

/// How a revision's watches are doing.
pub struct Health {
    /// Why it no longer hears of all changes to some kind.
    pub problem: Option<NotReady>,
    /// Why some namespaces are not served while others are, by name.
    pub unserved: BTreeMap<String, String>,
}

/// A revision that is ready to run.
pub struct Active {
    pub revision: Arc<Revision>,
    pub(super) plugin: Arc<PluginState>,
    pub(super) watches: Arc<WatchSet>,
    /// One for each controller, then one for each timer.
    pub reconcilers: Vec<Arc<Reconciler>>,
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
        plugin.namespaces().synced().await?;
        plugin.apply_selection();
        let policy = plugin.policy(&revision.needs, None);
        let watches = Arc::new(WatchSet::open(&revision, plugin, &policy, &limits).await?);

        let invoker_for = |queue: QueueId| Invoker {
            client: Arc::new((plugin.client).for_revision(&revision.guest.id, queue.token())),
            queue,
            revision: revision.clone(),
            plugin: plugin.clone(),
            views: watches.views.clone(),
            platform: platform.clone(),
            limits,
        };
        let mut reconcilers = Vec::new();
        for declared in &revision.controllers {
            let invoker = invoker_for(declared.queue.clone());
            let watched = Watched {
                revision: revision.clone(),
                declared: declared.clone(),
                watches: watches.clone(),
                plugin: plugin.clone(),
                client: invoker.client.clone(),
            };
            reconcilers.push(Reconciler::of_controller(invoker, watched).into());
        }
        for timer in &revision.description.timers {
            let invoker = invoker_for(QueueId::Timer(timer.name.as_str().into()));
            let period = Duration::from_millis(timer.period_ms);
            reconcilers.push(Reconciler::of_timer(invoker, period).into());
        }
        Ok(Self {
            revision,
            plugin: plugin.clone(),
            watches,
            reconcilers,
        })
    }

    pub fn revision_id(&self) -> &str {
        &self.revision.guest.id
    }

    pub fn plugin(&self) -> &PluginState {
        &self.plugin
    }

    pub fn reconciler(&self, queue: &QueueId) -> Option<&Arc<Reconciler>> {
        let mut reconcilers = self.reconcilers.iter();
        reconcilers.find(|reconciler| reconciler.queue() == queue)
    }

    /// What takes the place here of another revision's controller or timer.
    pub fn counterpart(&self, other: &Reconciler) -> Option<&Arc<Reconciler>> {
        match other.watched() {
            Some(watched) => self.controller_for(watched),
            None => self.reconciler(other.queue()),
        }
    }

    pub(super) fn hooks_for(&self, other: &Watched) -> Option<&Arc<Hooks>> {
        self.controller_for(other)?.hooks()
    }

    /// The controller with the same name, or else one of the same kind that the other revision
    /// lacks, as after a renaming. Of several such, one with the same primary watch is preferred.
    fn controller_for(&self, other: &Watched) -> Option<&Arc<Reconciler>> {
        self.reconciler(other.queue()).or_else(|| {
            let renamed = self.watched().filter(|own| {
                let kind = own.primary_resource();
                kind.is_same_kind(other.primary_resource())
                    && !other.revision.has_queue(own.queue())
            });
            let nearest = renamed.min_by_key(|own| own.watch(PRIMARY) != other.watch(PRIMARY))?;
            self.reconciler(nearest.queue())
        })
    }

    /// What each of its controllers watches.
    pub fn watched(&self) -> impl Iterator<Item = &Arc<Watched>> {
        (self.reconcilers.iter()).filter_map(|reconciler| reconciler.watched())
    }

    /// Whether it has that timer, or that object in that controller's watch.
    pub fn has(&self, key: &QueueKey) -> bool {
        self.reconciler(&key.queue).is_some_and(|reconciler| {
            let watched = reconciler.watched();
            watched.is_none_or(|watched| watched.object(&key.object).is_some())
        })
    }

    /// Whether any controller has an object to reconcile.
    pub fn has_objects(&self) -> bool {
        (self.reconcilers.iter()).any(|reconciler| reconciler.has_objects())
    }

    /// Keeps [`Self::has_objects`] true to the filters, for a revision that may get no changes.
    pub fn survey_filters(&self) {
        let all = self.reconcilers.iter().filter_map(|each| each.hooks());
        all.for_each(survey::start_if_due);
    }

    /// When any primary object, or what a filter makes of those, may last have changed.
    pub fn heard_at(&self) -> Option<Instant> {
        let all = self.reconcilers.iter().filter_map(|each| each.hooks());
        let times =
            |hooks: &Arc<Hooks>| [hooks.watched.heard_at(), hooks.survey.lock().finished_at()];
        all.flat_map(times).flatten().max()
    }

    /// Brings the watches in step with the namespaces that are served now, and looks at them.
    pub fn review(&self) -> Health {
        let policy = self.plugin.policy(&self.revision.needs, None);
        let rescoped = self.watches.rescope(&self.revision, &policy);
        let blindness = self.watches.blindness();
        let namespaces = self.plugin.namespaces();
        let broken = namespaces.failure().or(blindness.broken);

        let failing = blindness.namespaces.into_iter();
        let mut unserved =
            BTreeMap::from_iter(failing.map(|(name, error)| (name, error.to_string())));
        for name in namespaces.missing() {
            unserved.insert(name.clone(), "the namespace does not exist".into());
        }
        let refused = self.plugin.client.account_refusal().map(NotReady::Account);
        Health {
            problem: refused.or(rescoped.err()).or(broken.map(NotReady::Watch)),
            unserved,
        }
    }

    /// Whether another version, of those that the watches leave to the host, may mend a problem.
    pub fn must_choose_again(&self, problem: &NotReady) -> bool {
        let is_unserved = matches!(
            problem.cluster_error(),
            Some(cluster::Error::UnknownKind(_))
        );
        let mut watches = self.revision.description.all_watches();
        is_unserved && watches.any(|watch| is_version_choice(&watch.api_version))
    }

    /// Whether the grants, as they are now, still cover the revision's needs.
    pub fn check_grants(&self) -> Result<(), NotReady> {
        check_grants(&self.revision, &self.plugin)
    }
}

pub fn check_grants(revision: &Revision, plugin: &PluginState) -> Result<(), NotReady> {
    let policy = plugin.policy(&revision.needs, None);
    let missing = CAPABILITIES.missing_grants(&policy);
    if missing != Grants::default() {
        return Err(NotReady::MissingGrants(missing.into()));
    }
    Ok(())
}
